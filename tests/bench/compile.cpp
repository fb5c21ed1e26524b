// The time to compile a user's file at -O2, beside one with standard headers alone.

#include <cstdio>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "bench/bench.hpp"

namespace errbound::bench::compiling {
namespace {

constexpr const char* standard_only = R"(
#include <algorithm>
#include <cmath>
#include <iostream>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <variant>
#include <vector>

int main() {
  const std::vector<float> result{1, 2};
  std::cout << std::all_of(result.begin(), result.end(), [](float x) { return std::fabs(x) < 2; });
}
)";

constexpr const char* verify_only = R"(
#include <errbound/verify/check.hpp>
#include <iostream>

int main() {
  errbound::Tolerance tolerance;
  tolerance.outputs.push_back({"x", {2}, errbound::Format::f32, {{1, 0.5, 1.5}}, {}});
  const std::vector<float> result{1, 2};
  std::cout << errbound::check(tolerance, result);
}
)";

/// The README's example.
constexpr const char* one_kernel = R"(
#include <errbound/errbound.hpp>
#include <numeric>

template <class T> T dot(std::span<const T> a, std::span<const T> b) {
  T s = 0;
  for (std::size_t i = 0; i < a.size(); ++i) s += a[i] * b[i];
  return s;
}

int main() {
  std::vector<float> a(1000), b(1000, 0.1f);
  std::iota(a.begin(), a.end(), 1.0f);
  const auto tolerance = errbound::analyze<float>(
      errbound::profile("cuda"), [](auto x, auto y) { return dot(x, y); }, a, b);
  const float right = std::inner_product(a.rbegin(), a.rend(), b.rbegin(), 0.0f);
  const float wrong = std::inner_product(a.rbegin() + 1, a.rend(), b.rbegin(), 0.0f);
  std::cout << errbound::check(tolerance, right) << errbound::check(tolerance, wrong);
}
)";

/// From standard input, which no compiler cache answers for.
std::function<void()> compiling(const char* source) {
  return [source] {
    std::FILE* compiler = popen(ERRBOUND_COMPILE " -std=c++20 -O2 -xc++ -c - -o /dev/null", "w");
    if (compiler == nullptr) throw std::runtime_error("the compiler did not start");
    std::fputs(source, compiler);
    if (pclose(compiler) != 0) throw std::runtime_error("the compiler failed");
  };
}

void run(const Bench&) {
  const std::vector<double> seconds = Bench::best_seconds(
      {compiling(standard_only), compiling(verify_only), compiling(one_kernel)});
  const auto print = [&](const std::string& file, double own) {
    Bench::print("Compiling " + file, "errbound", own, "standard headers alone", seconds[0]);
  };
  print("a check with `verify/` alone", seconds[1]);
  print("the analysis and check of one kernel", seconds[2]);
}

const bool added = add_suite("compile", run);

}  // namespace
}  // namespace errbound::bench::compiling
