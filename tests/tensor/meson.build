tuned_test_sources = files(
  '../property/device.cpp',
  '../property/device_functions.cpp',
  '../property/summation.cpp',
  'corners_test.cpp',
  'gemm_test.cpp',
  'graph_test.cpp',
  'grid_cases.cpp',
  'grids_test.cpp',
  'pages_test.cpp',
  'regrouping_test.cpp',
  'softmax_test.cpp',
  'sums_test.cpp',
  'tuned_cases.cpp',
  'tuned_test.cpp',
)

# A source for Highway includes itself, so it cannot share a translation unit.
exp_on_each_target = static_library('exp-on-each-target', 'exponentiate.cpp',
  dependencies: [internals_dep, highway],
  include_directories: include_directories('..'),
  cpp_args: vector_targets,
  override_options: ['unity=off', 'optimization=0'],
  build_by_default: false)

test_programs += executable('tuned-test', tuned_test_sources,
  link_with: [built_in_kernels, exp_on_each_target],
  dependencies: [test_dep, internals_dep, json, highway, openmp,
                 dependency('openblas', include_type: 'system')],
  override_options: in_batches + ['optimization=0'],
  build_by_default: false)
test('tuned', test_programs[-1], protocol: 'tap', timeout: 400,
  env: {'OMP_WAIT_POLICY': 'passive'})
