# These cannot share a translation unit: sources for Highway include themselves.
vector_sources = files(
  'elementwise.cpp',
  'functions.cpp',
  'matmul.cpp',
  'norms.cpp',
  'open_sums.cpp',
  'reductions.cpp',
  'scan.cpp',
  'store.cpp',
  'sweep/band.cpp',
  'sweep/bound_step.cpp',
  'weights.cpp',
)

tensor_sources = files(
  'arrangements.cpp',
  'attention.cpp',
  'eager.cpp',
  'inputs.cpp',
  'moves.cpp',
  'node.cpp',
  'shapes.cpp',
  'stencil.cpp',
  'sweep/allowances.cpp',
  'sweep/heat.cpp',
  'sweep/proof.cpp',
  'sweep/stencil.cpp',
  'sweep/sweep.cpp',
  'threads.cpp',
)

# Every target costs a compilation, and vectors of unknown length cannot be members of a struct.
left_out = 'HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV'
vector_targets = '-DHWY_DISABLED_TARGETS=(@0@)'.format(left_out)

# GCC would keep structs and small arrays of vectors in memory.
vectors_in_registers = cxx.get_id() != 'gcc' ? [] : [
  '-fpeel-loops', '-fvect-cost-model=dynamic', '--param=sra-max-scalarization-size-Ospeed=1024']
