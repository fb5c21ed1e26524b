docs_python = find_program('python3')
if get_option('b_sanitize') != 'none'
  test('docs', docs_python, protocol: 'tap',
    args: ['-B', files('../host/skip.py'), 'docs', 'the library needs the runtime of a sanitizer'])
  subdir_done()
endif

docs_environment = {'PYTHONPATH': meson.current_source_dir() / '../host'}
docs_arguments = [meson.project_source_root(), meson.project_build_root(), cxx.cmd_array()]
foreach name, script : {'docs': 'docs_test.py', 'docs checker': 'checker_test.py'}
  test(name, docs_python, args: ['-B', files(script), docs_arguments], env: docs_environment,
    depends: [program, linker_scripts[0]], protocol: 'tap', timeout: 900)
endforeach
