io_sources = files(
  'array.cpp',
  'heat_world.cpp',
  'npy.cpp',
  'numeral.cpp',
  'printed_intervals.cpp',
  'table.cpp',
  'text.cpp',
)
