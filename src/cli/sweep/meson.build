sweep_sources = files(
  'command.cpp',
  'draw.cpp',
  'figures.cpp',
  'outward.cpp',
  'plan.cpp',
  'plot.cpp',
  'run.cpp',
  'syntax.cpp',
  'write_c_header.cpp',
  'write_data.cpp',
  'write_markdown.cpp',
)
