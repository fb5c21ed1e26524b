# The Python package. pyproject.toml builds it for pip, and the tests use it from the build folder.

python = import('python').find_installation(get_option('python'), pure: false)
nanobind = run_command(python, '-c', 'import nanobind; print(nanobind.__path__[0])',
  check: true).stdout().strip()

nanobind_args = ['-isystem', nanobind / 'include', '-isystem', nanobind / 'ext/robin_map/include',
                 '-DNB_COMPACT_ASSERTIONS', '-fno-strict-aliasing']

python_dep = python.dependency().as_system()
nanobind_library = static_library('nanobind', nanobind / 'src/nb_combined.cpp',
  cpp_args: [nanobind_args, '-w'],
  dependencies: python_dep,
  gnu_symbol_visibility: 'hidden',
  pic: true,
  override_options: lightly_optimized)

subdir('errbound')
