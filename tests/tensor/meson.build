if not has_bulk_paths
  test('bulk', find_program('python3'), protocol: 'tap',
    args: ['-B', files('../host/skip.py'), 'bulk', 'it needs Highway, OpenMP and a CBLAS'])
  subdir_done()
endif

bulk_test_sources = files(
  'sums_test.cpp',
  'gemm_test.cpp',
  '../property/device.cpp',
  '../property/device_functions.cpp',
  '../property/summation.cpp',
  'grid_cases.cpp',
  'grids_test.cpp',
  'memory_test.cpp',
  'softmax_test.cpp',
  'regrouping_test.cpp',
)

test_programs += executable('bulk-test', bulk_test_sources,
  link_with: built_in_kernels,
  dependencies: [test_dep, internals_dep, bulk_dep, json, highway, cblas, openmp],
  override_options: in_batches + ['optimization=0'],
  build_by_default: false)
test('bulk', test_programs[-1], protocol: 'tap', timeout: 300,
  env: {'OMP_WAIT_POLICY': 'passive'})
