# The headers under the compilers, flags and floating-point modes that users bring.

test_programs += executable('front-end-test', 'front_end_test.cpp',
  dependencies: [test_dep, errbound_dep],
  override_options: ['optimization=0'],
  build_by_default: false)
test('front end', test_programs[-1], protocol: 'tap')

test_programs += executable('standalone', 'standalone.cpp',
  include_directories: public_headers,
  override_options: ['optimization=0'],
  build_by_default: false)
test('standalone', test_programs[-1], protocol: 'tap')

judge = static_library('judge', 'environment.cpp', 'judge.cpp', 'truth.cpp',
  include_directories: public_headers,
  dependencies: mpfr,
  cpp_args: strict_arithmetic,
  override_options: ['optimization=0'],
  build_by_default: false)

# Nothing builds this. It puts the sources that the commands below compile before the linter.
static_library('host-lint', 'cell.cpp', 'mistakes.cpp',
  include_directories: public_headers,
  cpp_args: '-fopenmp',
  build_by_default: false)

host_python = find_program('python3')
host_flags = ['-std=c++20', '-I' + meson.project_source_root() / 'include']
host_warnings = ['-Wall', '-Wextra', '-Wshadow', '-Wconversion', '-Wno-sign-conversion']
if get_option('werror')
  host_warnings += '-Werror'
endif
host_library = core.get_shared_lib()
host_rpath = '-rpath=' + meson.project_build_root()
host_sanitized = get_option('b_sanitize') != 'none'

host_levels = {
  'O0': ['-O0'],
  'O2': ['-O2'],
  'O3-native': ['-O3', '-march=native'],
  'Ofast': ['-Ofast'],
}
host_cells = []
host_skips = {}

foreach name : ['g++', 'clang++']
  compiler = find_program(name, required: false)
  if not compiler.found()
    host_skips += {name + ' matrix and errors': name + ' is not installed'}
    continue
  endif
  command = [compiler.full_path(), host_flags, host_warnings, '-Wpedantic']

  test(name + ' errors', host_python,
    args: ['-B', files('compile_errors.py'), name, command, '-fopenmp-simd', '-fsyntax-only',
           files('mistakes.cpp')],
    protocol: 'tap', timeout: 300)

  if host_sanitized
    host_skips += {name + ' matrix': 'the library needs the runtime of a sanitizer'}
  elif run_command(compiler, '-fopenmp', '-shared', '-xc++', '/dev/null', '-o',
                   meson.current_build_dir() / 'openmp-probe', check: false).returncode() != 0
    host_skips += {name + ' matrix': name + ' has no OpenMP'}
  else
    foreach level, flags : host_levels
      cell = '@0@-@1@'.format(name, level)
      test_programs += custom_target(cell,
        input: ['cell.cpp', judge, host_library],
        output: cell,
        depfile: cell + '.d',
        command: [command, flags, '-fopenmp', '-MD', '-MF', '@DEPFILE@', '@INPUT@', '-lmpfr',
                  '-Wl,' + host_rpath, '-o', '@OUTPUT@'])
      host_cells += [' '.join([name] + flags), test_programs[-1]]
    endforeach
  endif
endforeach

if host_cells.length() > 0
  test('host matrix', host_python, args: ['-B', files('matrix.py'), host_cells],
    protocol: 'tap', timeout: 300)
endif

if not nvcc.found()
  host_skips += {'nvcc': 'nvcc is not installed, or the cuda option is off'}
elif host_sanitized
  host_skips += {'nvcc': 'the library needs the runtime of a sanitizer'}
else
  command = [nvcc, host_flags, '-Xcompiler=' + ','.join(host_warnings), '-MD', '-MF', '@DEPFILE@',
             get_option('werror') ? ['-Werror', 'all-warnings'] : [], '-o', '@OUTPUT@']

  test_programs += custom_target('nvcc-device',
    input: 'device.cu',
    output: 'nvcc-device',
    depfile: 'nvcc-device.d',
    # Its double instance calls expf and the like on purpose.
    command: [command, '-Xcompiler=-Wno-float-conversion', '@INPUT@', '-Xlinker', host_library,
              '-Xlinker', host_rpath])
  test('nvcc device', find_program('env'), args: test_programs[-1], protocol: 'tap')

  test_programs += custom_target('nvcc-standalone',
    input: 'standalone.cpp',
    output: 'nvcc-standalone',
    depfile: 'nvcc-standalone.d',
    command: [command, '-x', 'cu', '@INPUT@'])
  test('nvcc standalone', find_program('env'), args: test_programs[-1], protocol: 'tap')

  test('nvcc errors', host_python,
    args: ['-B', files('device_error.py'), nvcc.full_path(), host_flags, '-cubin', '-o',
           meson.current_build_dir() / 'device_mistake.cubin', files('device_mistake.cu')],
    protocol: 'tap', timeout: 300)
endif

foreach name, reason : host_skips
  test(name, host_python, args: ['-B', files('skip.py'), name, reason], protocol: 'tap')
endforeach
