docs_python = find_program('python3')
if get_option('b_sanitize') != 'none'
  test('docs', docs_python, protocol: 'tap',
    args: ['-B', files('../host/skip.py'), 'docs', 'the library needs the runtime of a sanitizer'])
  subdir_done()
endif

docs_environment = environment({'PKG_CONFIG_PATH': meson.project_build_root() / 'meson-uninstalled'})
docs_environment.set('PYTHONPATH', meson.current_source_dir() / '../host',
  meson.project_build_root() / 'src/python')
docs_needs = [program, linker_scripts[0]]
if get_option('python') != ''
  docs_environment.set('PYTHON_FOLDER', import('fs').parent(python.full_path()))
  docs_needs += python_package
endif
docs_arguments = [meson.project_source_root(), meson.project_build_root(), cxx.cmd_array()]
foreach name, script : {'docs': 'docs_test.py', 'docs checker': 'checker_test.py'}
  test(name, docs_python, args: ['-B', files(script), docs_arguments], env: docs_environment,
    depends: docs_needs, protocol: 'tap', timeout: 900)
endforeach
