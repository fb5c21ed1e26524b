sweep_sources = files(
  '../../analysis/range/deviation.cpp',
  '../../analysis/range/kernels.cpp',
  'command.cpp',
  'draw.cpp',
  'figures.cpp',
  'outward.cpp',
  'plan.cpp',
  'run.cpp',
  'syntax.cpp',
  'write_c_header.cpp',
  'write_data.cpp',
  'write_markdown.cpp',
)
