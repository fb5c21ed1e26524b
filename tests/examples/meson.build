if not is_variable('examples_program')
  subdir_done()
endif

test_programs += example_programs
foreach example : example_kernels.keys() + ['gemm']
  test('example-' + example, examples_program, args: ['--tap', example], protocol: 'tap',
    depends: example_programs, timeout: 300)
endforeach

stand_ins = []
foreach name, source : {'cuda': 'stand_in.cpp', 'cublas': 'cublas_stand_in.cpp'}
  stand_ins += executable(name + '-stand-in', source,
    include_directories: [public_headers, example_headers, include_directories('fake_cuda')],
    override_options: ['optimization=0'],
    build_by_default: false)
endforeach
test_programs += stand_ins
test('example-commands', files('commands_test.sh'), args: [examples_program, stand_ins],
  protocol: 'tap', timeout: 300)
