// The machine with the GPU may have no liberrbound. This links without it, under nvcc too.

#include <array>
#include <cstdio>

#include <errbound/verify/check.hpp>
#include <errbound/verify/complex.hpp>

#include "kernel.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): an exception rightly ends the test
int main() {
  const std::array<float, 4> x{1, 2, 3, 4};
  std::array<float, host::kernel_outputs> result{};
  host::kernel(x.data(), x.data(), 1.F, result.data(), 4);

  errbound::Tolerance tolerance;
  tolerance.outputs.push_back({"dot", {}, errbound::Format::f32, {{30, 29.9, 30.1}}, {}});
  const bool right = errbound::check(tolerance, result[0]) &&
                     to_string(errbound::check(tolerance, result[1])).starts_with("fail");
  std::printf("%s 1 check, math, sum and dot need nothing to link\n1..1\n",
              right ? "ok" : "not ok");
}
