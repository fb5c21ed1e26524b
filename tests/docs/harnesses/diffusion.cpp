// A start, and the right result of the page's `diffuse` after 1000 steps.

#include <errbound/errbound.hpp>

// DEFINITIONS

int main() {
  const std::vector<float> start{0, 0.3F, 1, 0.7F, 0.5F};
  std::vector<float> gpu_result = start;
  for (int i = 0; i < 1000; ++i) gpu_result = diffuse<float>(gpu_result, 0.2F);
  // FRAGMENT
  return report ? 0 : 1;
}
