enum { free_cell, fixed_cell, insulator };

// One work-item for each cell. No free cell is on the border, so its four neighbours exist.
kernel void heat_step(global const float* restrict state, global float* restrict next,
                      global const uchar* restrict flags, ulong size, ulong width, float inner,
                      float outer) {
  const size_t i = get_global_id(0);
  if (i >= size) return;
  float value = state[i];
  if (flags[i] == free_cell) {
    const size_t neighbours[4] = {i - width, i + width, i - 1, i + 1};
    float weight = inner;
    float total = inner * value;
    for (int k = 0; k < 4; ++k) {
      if (flags[neighbours[k]] == insulator) continue;
      weight += outer;
      total += outer * state[neighbours[k]];
    }
    value = clamp(total / weight, 0.0f, 1.0f);
  }
  next[i] = value;
}
