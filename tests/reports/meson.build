# What people look at: failed assertions, pages and the terminal.

reports_python = find_program('python3')

gtest = dependency('gtest', required: get_option('tests'), include_type: 'system')
if gtest.found()
  test_programs += executable('assertions', 'assertions.cpp',
    include_directories: public_headers,
    dependencies: [test_dep, gtest],
    override_options: ['optimization=0'],
    build_by_default: false)
  test('assertions', reports_python, args: ['-B', files('assertions_test.py'), test_programs[-1]],
    protocol: 'tap')
endif

foreach name : ['page', 'terminal']
  test(name, reports_python, args: ['-B', files(name + '_test.py'), program],
    protocol: 'tap', timeout: 300)
endforeach
