scoreboard_openmp = dependency('openmp', required: false)
if not (is_variable('examples_program') and scoreboard_openmp.found())
  test('scoreboard', find_program('python3'), protocol: 'tap',
    args: ['-B', files('../host/skip.py'), 'scoreboard', 'it needs the examples and OpenMP'])
  subdir_done()
endif

scoreboard_dep = declare_dependency(
  include_directories: [example_headers, include_directories('..')],
  link_with: [built_in_kernels, simd_kernels],
  dependencies: [internals_dep, json, example_highway, openblas, scoreboard_openmp])

scoreboard_core = static_library('scoreboard',
  files(
    'causes.cpp',
    'contest.cpp',
    'judge.cpp',
    'kernels/attention.cpp',
    'kernels/dot.cpp',
    'kernels/gemm.cpp',
    'kernels/gradient.cpp',
    'kernels/heat.cpp',
    'kernels/layernorm.cpp',
    'kernels/scan.cpp',
    'kernels/softmax.cpp',
    'kernels/stencil.cpp',
    'kernels/stream.cpp',
    'kernels/sum.cpp',
    'libraries/highway.cpp',
    'libraries/openblas.cpp',
    'libraries/openmp.cpp',
    'machine.cpp',
    'peers.cpp',
    'plan.cpp',
    'source.cpp',
    'tables.cpp',
  ),
  dependencies: scoreboard_dep,
  override_options: in_batches + ['optimization=1'],
  build_by_default: false)

test_programs += executable('scoreboard-test', 'slice_test.cpp',
  link_with: scoreboard_core,
  dependencies: [test_dep, scoreboard_dep],
  override_options: ['optimization=0'],
  build_by_default: false)
test('scoreboard', test_programs[-1], protocol: 'tap', timeout: 300,
  env: {'OPENBLAS_NUM_THREADS': '1', 'OMP_WAIT_POLICY': 'passive'})

# Only tests/scoreboard/run builds this. Eigen uses this CPU's vectors even without optimisation.
if eigen.found()
  alias_target('scoreboard', executable('errbound-scoreboard',
    files('main.cpp', 'libraries/eigen.cpp', 'libraries/opencl.cpp'), opencl_sources,
    link_with: scoreboard_core,
    dependencies: [scoreboard_dep, eigen, opencl, clblast],
    cpp_args: [
      cxx.get_supported_arguments('-march=native'),
      '-DSCOREBOARD_EIGEN_PROFILE="@0@"'.format(
        meson.current_source_dir() / 'libraries/eigen-profile.json'),
    ],
    override_options: in_batches + ['optimization=0'],
    build_by_default: false))
endif
