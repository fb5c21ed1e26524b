io_test_sources = files(
  'heat_world_test.cpp',
  'npy_test.cpp',
  'number_test.cpp',
  'printed_test.cpp',
  'table_test.cpp',
  'write_test.cpp',
)
