python_tests = {'PYTHONPATH': meson.project_build_root() / 'src/python',
                'PYTHONDONTWRITEBYTECODE': '1',
                'ERRBOUND_PROGRAM': program.full_path(),
                'OMP_WAIT_POLICY': 'passive'}

test('python', python,
  args: ['-m', 'pytest', '-p', 'no:terminal', '-p', 'no:cacheprovider', meson.current_source_dir()],
  env: python_tests,
  depends: [python_package, program],
  protocol: 'tap',
  priority: 1,
  timeout: 900)
