#include <iostream>
#include <numeric>
#include <vector>

int main() {
  std::vector<float> a(1000);
  const std::vector<float> b(1000, 0.1f);
  std::iota(a.begin(), a.end(), 1.0f);
  const float gpu_result = std::inner_product(a.rbegin(), a.rend(), b.rbegin(), 0.0f);
  // FRAGMENT
  return report ? 0 : 1;
}
