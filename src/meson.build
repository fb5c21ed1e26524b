subdir('io')
subdir('io/html')
subdir('io/saved')
subdir('cli/sweep')

number_sources = files(
  'number/fast.cpp',
  'number/image.cpp',
  'number/interval.cpp',
  'number/meter.cpp',
  'number/model.cpp',
  'number/mp.cpp',
  'number/nearest.cpp',
  'number/precise.cpp',
  'number/replayed.cpp',
  'number/rescales.cpp',
  'number/rounded.cpp',
  'number/sampled.cpp',
  'number/session.cpp',
  'number/setting.cpp',
  'number/wide.cpp',
)

analysis_sources = files(
  'analysis/analyze.cpp',
  'analysis/audit.cpp',
  'analysis/causes.cpp',
  'analysis/certify/certificate.cpp',
  'analysis/certify/certify.cpp',
  'analysis/certify/probes.cpp',
  'analysis/certify/proof.cpp',
  'analysis/certify/search.cpp',
  'analysis/explain.cpp',
  'analysis/faults.cpp',
  'analysis/lost_terms.cpp',
  'analysis/probe.cpp',
  'analysis/probe_terms.cpp',
  'analysis/runs.cpp',
  'analysis/typical.cpp',
  'arithmetic/names.cpp',
  'arithmetic/order.cpp',
  'arithmetic/profile.cpp',
)

command_sources = files(
  'cli/audit.cpp',
  'cli/batch.cpp',
  'cli/bound.cpp',
  'cli/check.cpp',
  'cli/inputs.cpp',
  'cli/kernel.cpp',
  'cli/list.cpp',
  'cli/own/command_line.cpp',
  'cli/own/counts.cpp',
  'cli/own/own_kernel.cpp',
  'cli/own/parameters.cpp',
  'cli/page.cpp',
  'cli/probe.cpp',
  'cli/report.cpp',
  'cli/request.cpp',
  'cli/results.cpp',
  'cli/runs.cpp',
  'cli/terminal/highlight.cpp',
  'cli/terminal/progress.cpp',
  'cli/terminal/terminal.cpp',
  'cli/verify.cpp',
)

kernel_sources = files(
  'cli/certify.cpp',
  'cli/kernels/attention.cpp',
  'cli/kernels/catalog.cpp',
  'cli/kernels/dot.cpp',
  'cli/kernels/gemm.cpp',
  'cli/kernels/gradient.cpp',
  'cli/kernels/heat.cpp',
  'cli/kernels/layernorm.cpp',
  'cli/kernels/softmax.cpp',
  'cli/kernels/stencil.cpp',
  'cli/kernels/stream.cpp',
  'cli/kernels/sums.cpp',
  'cli/kernels/variance_slips.cpp',
)
