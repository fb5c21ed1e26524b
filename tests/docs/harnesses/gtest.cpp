#include <errbound/errbound.hpp>
#include <errbound/verify/gtest.hpp>

const std::size_t n = 100;
const std::vector<float> a(n, 0.1F), b(n, 0.7F);
const float gpu_result = errbound::dot(a, b);
errbound::Tolerance tolerance;

// FRAGMENT

int main(int argc, char** argv) {
  tolerance = errbound::analyze<float>(
      errbound::profile("cuda"), [](auto x, auto y) { return errbound::dot(x, y); }, a, b);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
