subdir('io')

library_sources = io_sources + files(
  'analysis/analyze.cpp',
  'analysis/explain.cpp',
  'analysis/runs.cpp',
  'arithmetic/names.cpp',
  'arithmetic/order.cpp',
  'arithmetic/profile.cpp',
  'number/fast.cpp',
  'number/image.cpp',
  'number/interval.cpp',
  'number/model.cpp',
  'number/mp.cpp',
  'number/nearest.cpp',
  'number/precise.cpp',
  'number/rounded.cpp',
  'number/session.cpp',
  'number/setting.cpp',
  'number/wide.cpp',
)

program_sources = files(
  'cli/inputs.cpp',
  'cli/kernels/catalog.cpp',
  'cli/kernels/dot.cpp',
  'cli/kernels/gradient.cpp',
  'cli/kernels/heat.cpp',
  'cli/kernels/stream.cpp',
  'cli/list.cpp',
  'cli/main.cpp',
  'cli/request.cpp',
  'cli/runs.cpp',
  'cli/verify.cpp',
)
