if not (has_bulk_paths and cblas.name() == 'openblas')
  subdir_done()
endif

# Sources for Highway include themselves, so they cannot share a translation unit.
bench_sources = files(
  'bench.cpp',
  'main.cpp',
  'sums.cpp',
  'gemm.cpp',
  'grid_loops.cpp',
  'grids.cpp',
  'softmax.cpp',
  'check.cpp',
  'compile.cpp',
)

# The peers of a user's template.
mpfi = cxx.find_library('mpfi', has_headers: 'mpfi.h', required: false)
arb = cxx.find_library('flint-arb', has_headers: 'arb.h', required: false)
bench_peers = []
if mpfi.found() and arb.found()
  bench_sources += files('templates.cpp')
  bench_peers = [mpfi, arb, cxx.find_library('flint')]
else
  message('Without MPFI and Arb, the benchmark leaves out the templates')
endif

bench_program = executable('errbound-bench', bench_sources,
  include_directories: include_directories('..'),
  cpp_args: '-DERRBOUND_COMPILE="@0@ -I\'@1@\'"'.format(' '.join(cxx.cmd_array()),
                                                      meson.project_source_root() / 'include'),
  link_with: built_in_kernels,
  dependencies: [internals_dep, bulk_dep, json, boost, highway, cblas, openmp, bench_peers],
  override_options: ['unity=off'],
  build_by_default: false)
alias_target('bench', bench_program)
benchmark('speed', bench_program, timeout: 1800, verbose: true)
