# ERRBOUND_TEST_SEED sets the seed of these tests, and ERRBOUND_TEST_SCALE multiplies their cases.

test_programs += executable('property-test',
  files(
    'claims.cpp',
    'device.cpp',
    'device_functions.cpp',
    'execution.cpp',
    'generate.cpp',
    'hardware_test.cpp',
    'iteration_test.cpp',
    'maps.cpp',
    'mutation_test.cpp',
    'program.cpp',
    'range_test.cpp',
    'regression_test.cpp',
    'soundness_test.cpp',
    'summation.cpp',
    'trial.cpp',
  ),
  dependencies: [test_dep, internals_dep],
  override_options: in_batches + ['optimization=1'],
  build_by_default: false)
test('property', test_programs[-1], protocol: 'tap', timeout: 900)
