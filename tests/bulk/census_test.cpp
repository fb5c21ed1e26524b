#include "bulk/census.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <limits>

#include <errbound/analysis/analyze.hpp>

#include "property/random.hpp"

namespace errbound::test::census {
namespace {

Output random_output(property::Random& random, std::size_t size) {
  constexpr double inf = std::numeric_limits<double>::infinity();
  const double unit = random.pick({1.0, 1.0, 1e-200, 1e200, 1e-320});
  const double width = unit * random.pick({0.01, 0.13, 0.16, 0.17, 0.2, 3.0});
  const double odd = random.pick({0.0, 0.05, 0.7, 1.0});
  Output output;
  output.shape = {size};
  for (std::size_t i = 0; i < size; ++i) {
    const double x = unit * random.fraction() * random.sign();
    output.bounds.push_back({x, x - width * random.fraction(), x + width * random.fraction()});
    if (!random.chance(odd)) continue;
    output.bounds.back() = random.pick<Bound>(
        {{x, x, x}, {x, x, x, true}, {x, -inf, inf}, {NAN, inf, -inf, true}, {inf, 0, width}});
  }
  return output;
}

TEST_CASE("a census finds what the template's passes find") {
  property::Random random(700);
  for (std::size_t trial = 0; trial < 200 * property::scale(); ++trial) {
    CAPTURE(trial);
    Tolerance tolerance;
    tolerance.unordered_sum.terms = 1000;
    tolerance.outputs = {random_output(random, trial % 100 == 0 ? 140'000 : 1 + random.below(300))};
    const Output& output = tolerance.outputs.front();
    const bulk::Census census(output);
    const auto exact = std::count_if(output.bounds.begin(), output.bounds.end(), detail::is_exact);
    CHECK(census.inexact() == output.size() - exact);
    CHECK(census.misses(Need()) == detail::wants_order_advice(tolerance, Need()));
    detail::add_order_advice(tolerance, tolerance);
    CHECK(census.tolerance_of_most() == tolerance.unordered_sum.tolerances_as_tree.front());
  }
}

}  // namespace
}  // namespace errbound::test::census
