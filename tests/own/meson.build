# A user's program with kernels of its own. It sees only what the shared library exports.

test_programs += executable('own-kernels', 'kernels.cpp',
  dependencies: errbound_dep,
  override_options: ['optimization=0'],
  build_by_default: false)
test('own', find_program('python3'), args: ['-B', files('commands_test.py'), test_programs[-1], program],
  env: {'PYTHONPATH': meson.current_source_dir() / '../host'},
  protocol: 'tap', timeout: 300)
