python_sources = [
  '__init__.py',
  '_core.pyi',
  'analysis.py',
  'arrays.py',
  'aten.py',
  'aten_attention.py',
  'aten_backward.py',
  'aten_layers.py',
  'aten_rules.py',
  'contraction.py',
  'declaration.py',
  'formulas.py',
  'fourier.py',
  'graph.py',
  'memory.py',
  'numpy_array.py',
  'numpy_complex.py',
  'numpy_names.py',
  'numpy_rules.py',
  'numpy_sparse.py',
  'numpy_trace.py',
  'ordering.py',
  'pooling.py',
  'progress.py',
  'ranges.py',
  'report.py',
  'solve.py',
  'sparse.py',
  'tolerance.py',
  'torch_complex.py',
  'torch_dispatch.py',
  'torch_memory.py',
  'torch_moves.py',
  'torch_operation.py',
  'torch_state.py',
  'torch_trace.py',
  'trace.py',
  'trees.py',
]
python.install_sources(python_sources, subdir: 'errbound')

python_package = [python.extension_module('_core', '../module.cpp', '../program.cpp',
  include_directories: [public_headers, private_headers],
  cpp_args: [nanobind_args, strict_arithmetic,
             '-DERRBOUND_VERSION="@0@"'.format(meson.project_version())],
  link_with: [nanobind_library, html, core.get_static_lib()],
  # Its copy of the library must not meet another one in the same process.
  link_args: '-Wl,--exclude-libs,ALL',
  dependencies: [python_dep, fmt, mpfr, threads, zip, tuned_links],
  override_options: lightly_optimized,
  subdir: 'errbound',
  install: true,
  install_tag: 'python-runtime')]

foreach name : python_sources
  python_package += import('fs').copyfile(name)
endforeach
alias_target('python-package', python_package)
