test_programs += executable('front-end-test', 'front_end_test.cpp',
  dependencies: [test_dep, errbound_dep],
  override_options: ['optimization=0'],
  build_by_default: false)
test('front end', test_programs[-1], protocol: 'tap')
