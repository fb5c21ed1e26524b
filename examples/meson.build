opencl = dependency('OpenCL', required: get_option('examples'))
example_highway = dependency('libhwy', include_type: 'system', required: get_option('examples'))
openblas = dependency('openblas', include_type: 'system', required: get_option('examples'))
clblast = dependency('clblast', required: get_option('examples'))
if not (opencl.found() and example_highway.found() and openblas.found() and clblast.found()
        and cxx.has_header('CL/opencl.hpp', dependencies: opencl, required: get_option('examples')))
  subdir_done()
endif

# The folder of each example with kernels of its own holds example.cpp, simd.cpp and cuda.cu. These
# are its OpenCL files.
example_kernels = {
  'dot': files('common/group_sum.cl', 'dot/kernels.cl'),
  'heat': files('heat/kernels.cl'),
  'gradient': files('common/group_sum.cl', 'gradient/kernels.cl'),
}

example_headers = include_directories('.')
example_sources = files('main.cpp', 'common/cuda_runner.cpp', 'common/reporter.cpp',
                        'gemm/example.cpp')
opencl_sources = files('common/opencl_device.cpp')
simd_sources = []
embed = [import('python').find_installation(), files('common/embed.py')]
foreach example, kernels : example_kernels
  simd_sources += files(example / 'simd.cpp')
  example_sources += files(example / 'example.cpp')
  opencl_sources += custom_target(input: kernels, output: example + '_source.hpp',
    command: [embed, example, '@OUTPUT@', '@INPUT@'])
endforeach

opencl = declare_dependency(dependencies: opencl, compile_args: opencl_version)

# Every target costs a compilation, and SSE4 has the same vectors as SSSE3.
example_highway = declare_dependency(dependencies: example_highway,
  compile_args: '-DHWY_DISABLED_TARGETS=HWY_SSSE3')

# These sources include themselves, so they cannot share a translation unit.
simd_kernels = static_library('simd-kernels', simd_sources,
  dependencies: example_highway,
  override_options: ['unity=off'],
  build_by_default: false)

# The rest only drives the kernels and the library, and is not worth the time to optimise.
examples_program = executable('errbound-examples', example_sources, opencl_sources,
  link_with: simd_kernels,
  dependencies: [errbound_dep, opencl, example_highway, openblas, clblast, fmt],
  cpp_args: [
    '-DEXAMPLES_DATA="@0@"'.format(meson.project_source_root() / 'tests/data'),
    '-DEXAMPLES_CUDA_PROGRAMS="@0@"'.format(meson.current_build_dir()),
  ],
  override_options: in_batches + ['optimization=0'],
  build_by_default: false)
example_programs = [examples_program]

if reads_sources
  energy_kernel = files('ranges/energy.cl')
  energy_tolerances = custom_target(output: 'energy_tolerances.h',
    depend_files: energy_kernel,
    command: [program, 'table', meson.current_source_dir() / 'ranges/energy.cl:energy',
              '--launch', '1x1', 'energies=out:1', 'n=n', '--range', 'distances=0.9:2.5',
              '--sizes', '8,64', '-o', '@OUTPUT@'],
    depends: toolchain)
  ranges_example = executable('ranges-example', 'ranges/test.cpp', 'common/opencl_device.cpp',
    energy_tolerances,
    custom_target(input: energy_kernel, output: 'energy_source.hpp',
      command: [embed, 'energy', '@OUTPUT@', '@INPUT@']),
    dependencies: [opencl, fmt],
    override_options: ['optimization=0'],
    build_by_default: false)
endif

# C++20 came with nvcc 12. -arch=sm_75 also embeds PTX, which every later GPU can run.
if nvcc.found() and nvcc.version().version_compare('>= 12')
  nvcc_flags = ['-std=c++20', '-arch=sm_75']
  if get_option('werror')
    nvcc_flags += ['-Werror', 'all-warnings']
  endif
  foreach example : example_kernels.keys()
    foreach profile, flags : {'cuda': [], 'cuda-fast': ['-use_fast_math']}
      example_programs += custom_target(input: example / 'cuda.cu', output: example + '-' + profile,
        depfile: example + '-' + profile + '.d',
        command: [nvcc, nvcc_flags, flags, '-MMD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@'])
    endforeach
  endforeach

  # A toolkit may come without cuBLAS, and the loader may not know where the toolkit is.
  cublas_source = files('gemm/cublas.cu')
  if run_command(nvcc, '-std=c++20', '-x', 'c++', '-M', cublas_source, check: false).returncode() == 0
    toolkit = import('fs').parent(import('fs').parent(nvcc.full_path()))
    example_programs += custom_target(input: cublas_source, output: 'gemm-cublas',
      depfile: 'gemm-cublas.d',
      command: [nvcc, nvcc_flags, '-MMD', '-MF', '@DEPFILE@', '@INPUT@', '-lcublas',
                '-Xlinker', '-rpath=' + toolkit / 'lib64', '-o', '@OUTPUT@'])
  endif
endif

alias_target('examples', example_programs)
