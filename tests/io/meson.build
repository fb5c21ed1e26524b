io_test_sources = files(
  'archive_test.cpp',
  'bits_test.cpp',
  'heat_world_test.cpp',
  'html_test.cpp',
  'mutation_test.cpp',
  'npy_test.cpp',
  'number_test.cpp',
  'printed_test.cpp',
  'saved_test.cpp',
  'table_test.cpp',
  'write_test.cpp',
)
