# What `meson install` adds to the libraries and the program. No file names the prefix, so an
# installation can be moved.

install_subdir('../include/errbound', install_dir: get_option('includedir'))
install_data('../LICENSE', install_dir: get_option('datadir') / 'doc/errbound')

if meson.can_run_host_binaries()
  foreach flag, file : {
      'manual': ['errbound.1', get_option('mandir') / 'man1'],
      'completion': ['errbound.bash', get_option('datadir') / 'bash-completion/completions']}
    product += custom_target(flag, command: [program, '--' + flag], capture: true,
      output: file[0],
      install: true,
      install_dir: file[1])
  endforeach
endif

# Flags and not dependencies: with Requires.private, pkg-config would want their development files
# even for the shared library.
import('pkgconfig').generate(
  name: 'errbound',
  description: 'Proven tolerances for OpenCL, CUDA and SIMD kernels',
  libraries: ['${search}', '-lerrbound', '-pthread'],
  libraries_private: ['-lfmt', '-lmpfr', '-lgmp', '-lzip', '-lz', '-lhwy_contrib', '-lhwy',
                      cxx.get_id() == 'gcc' ? '-lgomp' : '-fopenmp'],
  extra_cflags: '-I${headers}',
  # In meson-uninstalled/, prefix is the build directory, and libdir and includedir do not exist.
  unescaped_variables: {'search': '-L${libdir}', 'headers': '${includedir}'},
  unescaped_uninstalled_variables: {'search': '-L${prefix} -Wl,-rpath,${prefix}',
                                    'headers': '${srcdir}/include'})

cmake_dir = get_option('libdir') / 'cmake/errbound'
prefix_in_cmake = get_option('prefix')
if not import('fs').is_absolute(cmake_dir)
  prefix_in_cmake = '${_errbound_here}'
  foreach folder : cmake_dir.split('/')
    prefix_in_cmake += '/..'
  endforeach
endif

foreach name : ['errbound-config.cmake', 'errbound-config-version.cmake']
  configure_file(input: name + '.in', output: name, format: 'cmake@', install_dir: cmake_dir,
    configuration: {
      'INCLUDE_DIR': prefix_in_cmake / get_option('includedir'),
      'LIBRARY': prefix_in_cmake / get_option('libdir') / 'liberrbound.so',
      'PROGRAM': prefix_in_cmake / get_option('bindir') / 'errbound',
      'VERSION': meson.project_version(),
    })
endforeach
