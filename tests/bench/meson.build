range_bench = executable('range-bench', 'ranges.cpp',
  include_directories: include_directories('..'),
  dependencies: [errbound_dep, fmt],
  override_options: lightly_optimized,
  build_by_default: false)

openblas = dependency('openblas', include_type: 'system', required: false)
if not openblas.found()
  subdir_done()
endif

bench_sources = files('bench.cpp', 'main.cpp', 'kernels.cpp', 'peers.cpp', 'check.cpp', 'compile.cpp')

bench_rows = static_library('bench-rows', 'rows.cpp', 'from_cpp.cpp',
  include_directories: include_directories('..'),
  dependencies: [internals_dep, json],
  override_options: lightly_optimized + ['unity=off'],
  build_by_default: false)

# The peers of a user's template.
arb = cxx.find_library('flint-arb', has_headers: 'arb.h', required: false)
bench_peers = []
if arb.found() and reads_sources
  bench_sources += files('sources.cpp', 'templates.cpp')
  bench_peers = [arb, cxx.find_library('flint'), declare_dependency(link_with: source_parts)]
else
  message('Without Arb and LLVM, the benchmark leaves out the templates')
endif

bench_program = executable('errbound-bench', bench_sources,
  include_directories: include_directories('..'),
  cpp_args: [
    '-DERRBOUND_COMPILE="@0@ -I\'@1@\'"'.format(' '.join(cxx.cmd_array()),
                                              meson.project_source_root() / 'include'),
    '-DERRBOUND_LOOPS="@0@"'.format(meson.current_source_dir() / 'loops.c'),
    vector_targets],
  build_rpath: meson.project_build_root() / 'src/source',
  link_with: [bench_rows, built_in_kernels],
  dependencies: [internals_dep, boost, highway, openblas, openmp, bench_peers],
  # Sources for Highway include themselves, so they cannot share a translation unit.
  override_options: ['unity=off'],
  build_by_default: false)
alias_target('bench', bench_program)
# After a call, OpenBLAS's threads would go on spinning on the cores that errbound needs.
benchmark('speed', bench_program, timeout: 1800, verbose: true,
  env: {'OPENBLAS_THREAD_TIMEOUT': '20'})
