if not is_variable('examples_program')
  subdir_done()
endif

test_programs += example_programs
foreach example : example_kernels.keys() + ['gemm', 'train']
  test('example-' + example, examples_program, args: ['--tap', example], protocol: 'tap',
    depends: example_programs, timeout: 300)
endforeach

if is_variable('ranges_example')
  test_programs += ranges_example
  test('example-ranges', ranges_example, protocol: 'tap', timeout: 300)
endif

stand_ins = [
  executable('cuda-stand-in', 'stand_in.cpp',
    dependencies: errbound_dep,
    include_directories: example_headers,
    override_options: ['optimization=0'],
    build_by_default: false),
  # The cuBLAS program itself, on the CPU: its files, its layout of the matrices and its settings.
  custom_target(input: '../../examples/gemm/cublas.cu', output: 'cublas-stand-in',
    depfile: 'cublas-stand-in.d',
    command: [cxx.cmd_array(), '-std=c++20', '-I' + meson.current_source_dir() / 'fake_cuda',
              '-I' + meson.project_source_root() / 'include', '-MMD', '-MF', '@DEPFILE@',
              '-x', 'c++', '@INPUT@', '-o', '@OUTPUT@']),
]
test_programs += stand_ins
test('example-commands', files('commands_test.sh'), args: [examples_program, stand_ins],
  protocol: 'tap', timeout: 300)

test_programs += executable('libraries-test', 'libraries_test.cpp',
  '../../examples/common/opencl_device.cpp',
  dependencies: [test_dep, errbound_dep, opencl, fmt],
  include_directories: example_headers,
  override_options: ['optimization=0'],
  build_by_default: false)
test('libraries', test_programs[-1], protocol: 'tap', timeout: 300)
