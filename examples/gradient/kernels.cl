// One work-item for each sample: the softmax of its scores, less 1 for its own class.
// `residuals` is classes by samples, so that neighbouring work-items write side by side.
kernel void find_residuals(global const float* restrict x, global const int* restrict y,
                           global const float* restrict w, ulong samples, ulong features,
                           ulong classes, global float* restrict residuals) {
  const size_t i = get_global_id(0);
  if (i >= samples) return;
  global float* own = residuals + i;
  float largest = -INFINITY;
  for (size_t k = 0; k < classes; ++k) {
    float score = 0;
    for (size_t j = 0; j < features; ++j) score += x[i * features + j] * w[k * features + j];
    own[k * samples] = score;
    largest = fmax(largest, score);
  }
  float total = 0;
  for (size_t k = 0; k < classes; ++k) {
    own[k * samples] = exp(own[k * samples] - largest);
    total += own[k * samples];
  }
  for (size_t k = 0; k < classes; ++k) {
    own[k * samples] = own[k * samples] / total - (k == y[i] ? 1.0f : 0.0f);
  }
}

// One work-group for each weight: a strided loop over the first `summed` samples, then a tree.
kernel void sum_gradient(global const float* restrict x, global const float* restrict residuals,
                         global const float* restrict w, ulong samples, ulong summed,
                         ulong features, float lambda, global float* restrict gradient,
                         local float* scratch) {
  const size_t weight = get_group_id(0);
  const size_t k = weight / features;
  const size_t j = weight % features;
  float sum = 0;
  for (size_t i = get_local_id(0); i < summed; i += get_local_size(0)) {
    sum += residuals[k * samples + i] * x[i * features + j];
  }
  sum = group_sum(sum, scratch);
  if (get_local_id(0) == 0) gradient[weight] = sum / (float)samples + lambda * w[weight];
}
