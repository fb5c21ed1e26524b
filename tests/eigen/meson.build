eigen_python = find_program('python3')
eigen = dependency('eigen3', version: ['>= 3.4', '< 3.4.90'], include_type: 'system',
  required: false)
if not eigen.found()
  test('eigen', eigen_python,
    args: ['-B', files('../host/skip.py'), 'eigen', 'Eigen 3.4 is not installed'], protocol: 'tap')
  subdir_done()
endif

# Eigen uses this CPU's vectors and fused operations even without optimisation.
test_programs += executable('eigen-test', 'eigen_test.cpp',
  dependencies: [test_dep, errbound_dep, eigen],
  cpp_args: cxx.get_supported_arguments('-march=native'),
  override_options: ['optimization=0'],
  build_by_default: false)
test('eigen', test_programs[-1], protocol: 'tap', timeout: 300)

test('eigen errors', eigen_python,
  args: ['-B', files('compile_errors.py'), cxx.cmd_array(), '-std=c++20', '-fsyntax-only',
         '-I' + meson.project_source_root() / 'include',
         '-isystem', eigen.get_variable(pkgconfig: 'prefix', default_value: '/usr') / 'include/eigen3',
         files('mistakes.cpp')],
  env: {'PYTHONPATH': meson.current_source_dir() / '../host'},
  protocol: 'tap', timeout: 300)
