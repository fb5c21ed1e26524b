project('errbound', 'cpp',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 1.0.1',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'optimization=2', 'warning_level=3',
                    'b_ndebug=if-release', 'pkgconfig.relocatable=true'])

cxx = meson.get_compiler('cpp')
add_project_arguments('-Wshadow', '-Wconversion', '-Wno-sign-conversion', language: 'cpp')

public_headers = include_directories('include')
private_headers = include_directories('src')

boost = dependency('boost', version: '>= 1.74', include_type: 'system')
fmt = dependency('fmt')
mpfr = [dependency('mpfr', version: '>=4.2'), dependency('gmp')]
threads = dependency('threads')
json = dependency('nlohmann_json')
zip = [dependency('libzip'), dependency('zlib')]
highway = dependency('libhwy', include_type: 'system')
highway_contrib = dependency('libhwy-contrib', include_type: 'system')
openmp = dependency('openmp')

# Only the tuned code is compiled with these, but the whole core is linked with them.
tuned_links = []
foreach library : [highway_contrib, highway, openmp]
  tuned_links += library.partial_dependency(link_args: true, links: true)
endforeach

# The proofs need each operation as written, whatever flags the builder adds.
strict_arithmetic = ['-fno-fast-math', '-ffp-contract=off']

# For the operations of single numbers. GCC would copy the larger ones with string instructions,
# which are slow to start, loop over their runs, and call a function for each thread's variable.
quick_numbers = cxx.get_supported_arguments('-mstringop-strategy=vector_loop', '-mmove-max=256',
  '-mstore-max=256', '-fpeel-loops', '-ftls-model=initial-exec')

# For sources whose headers take most of the time to compile.
in_batches = ['unity=on', 'unity_size=40']

# For sources that mostly call the rest, and are not worth the time to optimise fully.
lightly_optimized = get_option('optimization') == '0' ? [] : ['optimization=1']

# The headers' templates call the library's internals, which any minor version may change.
version_parts = meson.project_version().split('.')
abi_version = '@0@.@1@'.format(version_parts[0], version_parts[1])

# A parent project gets only the targets that it uses, and installs only the libraries.
on_its_own = not meson.is_subproject()

subdir('src')

library_options = {
  'include_directories': [public_headers, private_headers],
  'dependencies': [boost, fmt, json, mpfr, threads, zip, tuned_links],
  'cpp_args': [strict_arithmetic, '-fno-math-errno', '-fopenmp-simd', quick_numbers],
  'gnu_symbol_visibility': 'hidden',
  'pic': true,
}

library_parts = []
foreach name, sources : {'analysis': analysis_sources, 'io': io_sources, 'range': range_sources,
                         'saved': saved_sources}
  library_parts += static_library(name, sources, override_options: in_batches,
    kwargs: library_options)
endforeach

foreach name, sources : {'operations': operation_sources, 'tensor': tensor_sources,
                         'vector': vector_sources}
  library_parts += static_library(name, sources,
    override_options: name == 'vector' ? ['unity=off'] : in_batches,
    kwargs: library_options + {
      'dependencies': [fmt, mpfr, highway, highway_contrib, openmp],
      'cpp_args': [strict_arithmetic, '-fno-math-errno', vector_targets, vectors_in_registers]})
endforeach

versioned = {'version': meson.project_version(), 'soversion': abi_version}

core = both_libraries('errbound-core', number_sources,
  link_whole: library_parts,
  install: true,
  kwargs: library_options + versioned)

# The subcommands are a library too, so that a user's own kernel can have them. What they call in
# the core must be marked ERRBOUND_API.
html = static_library('html', html_sources, override_options: in_batches + lightly_optimized,
  kwargs: library_options)
cli_parts = [html]
foreach name, sources : {'commands': command_sources, 'sweep': sweep_sources}
  cli_parts += static_library(name, sources, override_options: in_batches + lightly_optimized,
    kwargs: library_options)
endforeach
cli_parts += static_library('parser',
  'src/cli/parser.cpp', 'src/cli/help/completion.cpp', 'src/cli/help/manual_page.cpp',
  include_directories: [public_headers, private_headers],
  dependencies: [dependency('CLI11'), fmt],
  cpp_args: '-DERRBOUND_VERSION="@0@"'.format(meson.project_version()),
  gnu_symbol_visibility: 'hidden',
  pic: true,
  override_options: in_batches + ['optimization=0'])

cli_static = static_library('errbound-cli', link_whole: cli_parts, install: true)
cli_shared = shared_library('errbound-cli',
  link_whole: cli_parts,
  link_with: core.get_shared_lib(),
  install: true,
  install_rpath: '$ORIGIN',
  kwargs: versioned)

shared_libraries = [cli_shared, core.get_shared_lib()]
static_libraries = [cli_static, core.get_static_lib()]

# -lerrbound finds a linker script that names both, as -lc does.
linker_scripts = []
foreach name, parts : {'liberrbound.so': shared_libraries, 'liberrbound.a': static_libraries}
  linker_scripts += custom_target(name, input: 'packaging' / name + '.in', output: name,
    command: ['install', '-m', '644', '@INPUT@', '@OUTPUT@'],
    depends: parts,
    install: true,
    install_dir: get_option('libdir'))
endforeach

errbound_dep = declare_dependency(
  include_directories: public_headers,
  link_with: shared_libraries,
  dependencies: threads)
meson.override_dependency('errbound', errbound_dep)

# For the program, and for tests of what the shared libraries hide.
internals_dep = declare_dependency(
  include_directories: [public_headers, private_headers],
  link_with: static_libraries,
  compile_args: strict_arithmetic,
  dependencies: [fmt, mpfr, threads, zip, tuned_links])

built_in_kernels = static_library('kernels', kernel_sources,
  dependencies: [internals_dep, json],
  override_options: in_batches + lightly_optimized,
  build_by_default: false)

llvm = dependency('llvm', version: ['>= 14', '< 15'], include_type: 'system', method: 'config-tool',
  required: get_option('source'))
opencl = dependency('OpenCL', required: get_option('source'))
opencl_version = ['-DCL_HPP_TARGET_OPENCL_VERSION=120', '-DCL_HPP_MINIMUM_OPENCL_VERSION=120',
                  '-DCL_HPP_ENABLE_EXCEPTIONS']
clang = find_program('clang-14', required: get_option('source'))
reads_sources = (llvm.found() and opencl.found() and clang.found() and
                 cxx.has_header('CL/opencl.hpp', required: get_option('source')))

program_options = {'link_with': [built_in_kernels], 'cpp_args': []}
if reads_sources
  subdir('src/source')
  program_options = {
    'link_with': [source_parts, built_in_kernels],
    'link_depends': toolchain,
    'cpp_args': ['-DERRBOUND_READS_SOURCES'],
    'build_rpath': '$ORIGIN/src/source',
    'install_rpath': '$ORIGIN/..' / toolchain_directory,
  }
endif
if get_option('b_sanitize') != 'none'
  program_options += {'cpp_args': program_options['cpp_args'] + ['-DERRBOUND_SANITIZED']}
endif

program = executable('errbound', 'src/cli/main.cpp',
  dependencies: internals_dep,
  override_options: ['optimization=0'],
  build_by_default: on_its_own,
  install: on_its_own,
  install_tag: 'bin',  # By this, a wheel takes it without the libraries.
  kwargs: program_options)
meson.override_find_program('errbound', program)

product = [program, linker_scripts]
if on_its_own
  subdir('packaging')
endif
alias_target('product', product)

if get_option('python') != ''
  subdir('src/python')
endif

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))

# tests/run and examples/run turn these on, and build the targets test-programs and examples.
test_programs = []
subdir('examples')

# Debian's doctest has no pkg-config file.
if cxx.has_header('doctest/doctest.h', required: get_option('tests'))
  subdir('tests')
  alias_target('test-programs', test_programs)
endif
