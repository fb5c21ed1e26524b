// A grid-stride loop, then a tree in each group. The host adds the groups' sums.
kernel void dot_groups(global const float* restrict a, global const float* restrict b, ulong size,
                       global float* restrict sums, local float* scratch) {
  float sum = 0;
  for (size_t i = get_global_id(0); i < size; i += get_global_size(0)) sum += a[i] * b[i];
  sum = group_sum(sum, scratch);
  if (get_local_id(0) == 0) sums[get_group_id(0)] = sum;
}
