configure_file(output: 'writer.hpp',
  configuration: {'ERRBOUND_WRITER': '"errbound @0@"'.format(meson.project_version())})

saved_sources = files(
  'c_text.cpp',
  'checksum.cpp',
  'layout.cpp',
  'load.cpp',
  'save.cpp',
  'save_header.cpp',
)
