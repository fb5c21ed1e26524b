# Every test program speaks the Test Anything Protocol; tests/run counts its lines.

test_main = static_library('test-main', 'support/main.cpp',
  dependencies: doctest,
  override_options: ['optimization=0'],
  build_by_default: false)

test_dep = declare_dependency(
  include_directories: include_directories('.'),
  link_with: test_main,
  dependencies: doctest,
  compile_args: [
    '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS',
    '-DERRBOUND_TEST_DATA="@0@"'.format(meson.current_source_dir() / 'data'),
    '-DERRBOUND_OUTSIDE_DATA="@0@"'.format(meson.project_source_root() / get_option('outside_data')),
  ])

subdir('io')

test_programs += executable('io-test', io_test_sources,
  dependencies: [test_dep, internals_dep],
  override_options: ['optimization=0'],
  build_by_default: false)
test('io', test_programs[-1], protocol: 'tap', timeout: 300)

foreach folder : ['property', 'host', 'examples']
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
