// A dot product that has been bounded, and its right result.

#include <errbound/errbound.hpp>

const auto kernel = [](auto x, auto y) { return errbound::dot(x, y); };

int main() {
  const std::size_t n = 100;
  const std::vector<float> a(n, 0.1F), b(n, 0.7F);
  const float result = errbound::dot(a, b);
  const float gpu_result = result;
  const errbound::Tolerance tolerance =
      errbound::analyze<float>(errbound::profile("cuda"), kernel, a, b);
  {
    // FRAGMENT
  }
}
