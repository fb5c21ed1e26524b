if not is_variable('examples_program')
  subdir_done()
endif

test_programs += example_programs
foreach example : example_kernels.keys()
  test('example-' + example, examples_program, args: ['--tap', example], protocol: 'tap',
    depends: example_programs, timeout: 300)
endforeach

stand_in = executable('cuda-stand-in', 'stand_in.cpp',
  include_directories: [public_headers, example_headers],
  override_options: ['optimization=0'],
  build_by_default: false)
test_programs += stand_in
test('example-commands', files('commands_test.sh'), args: [examples_program, stand_in],
  protocol: 'tap', timeout: 300)
