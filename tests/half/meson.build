# ERRBOUND_TEST_SEED sets the seed of these tests, and ERRBOUND_TEST_SCALE multiplies their cases.

# Only compiled with the flag: linking with it would make the whole program flush.
fast_powers = static_library('fast-powers', 'fast_powers.cpp',
  include_directories: include_directories('..'),
  cpp_args: '-ffast-math',
  override_options: ['optimization=3'],
  build_by_default: false)

test_programs += executable('half-test',
  files(
    'attention_test.cpp',
    'bounds.cpp',
    'gemm_test.cpp',
    'norm_test.cpp',
    'platforms_test.cpp',
    'pytorch_test.cpp',
    'recordings_test.cpp',
    'rows_test.cpp',
    'softmax_test.cpp',
    'tensor_test.cpp',
    'tiles_test.cpp',
  ),
  dependencies: [test_dep, internals_dep, json],
  link_with: fast_powers,
  cpp_args: '-DERRBOUND_PROGRAM="@0@"'.format(program.full_path()),
  override_options: in_batches + ['optimization=0'],
  build_by_default: false)
test('half', test_programs[-1], protocol: 'tap', depends: program, timeout: 600)
