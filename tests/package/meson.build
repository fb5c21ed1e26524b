# It builds the library again, so it starts first.
test('package', find_program('python3'),
  args: ['-B', files('package_test.py'), meson.project_source_root(), meson.project_build_root(),
         cxx.cmd_array()],
  env: {'PYTHONPATH': meson.current_source_dir() / '../host'},
  protocol: 'tap', priority: 1, timeout: 1800)

test('help', find_program('python3'), args: ['-B', files('help_test.py'), program],
  env: {'PYTHONPATH': meson.current_source_dir() / '../host'},
  protocol: 'tap')

# Nothing builds this. It puts the outside project's sources before the linter.
static_library('package-lint', 'outside/analysis.cpp',
  include_directories: public_headers,
  build_by_default: false)
