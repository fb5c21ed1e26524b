// Adds one value from each work-item by a tree. The group's size must be a power of two, and
// `scratch` must hold a float for each work-item.
float group_sum(float value, local float* scratch) {
  const size_t id = get_local_id(0);
  scratch[id] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (size_t offset = get_local_size(0) / 2; offset > 0; offset /= 2) {
    if (id < offset) scratch[id] += scratch[id + offset];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return scratch[0];
}
