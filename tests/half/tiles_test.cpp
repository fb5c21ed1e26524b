// A user's loop over tiles, whose running total is the unit's accumulator.

#include <algorithm>
#include <span>

#include <errbound/analysis/analyze.hpp>
#include <errbound/number/dot.hpp>

#include "half/device.hpp"
#include "half/tally.hpp"

namespace half {
namespace {

Bounds tiled_bounds(const Setup& setup, const Values& a, const Values& b, double start,
                    std::size_t tile) {
  const auto kernel = [tile](auto x, auto y, auto first) {
    auto total = first[0];
    for (std::size_t i = 0; i < x.size(); i += tile) {
      const std::size_t size = std::min(tile, x.size() - i);
      total += errbound::dot(x.subspan(i, size), y.subspan(i, size));
    }
    return total;
  };
  return errbound::detail::analyze_for<errbound::detail::Declared, errbound::Fast>(
             errbound::Need(), setup.arithmetic, {setup.compute, setup.storage}, kernel, a, b,
             Values{start})
      .outputs[0]
      .bounds;
}

double tiled_result(const Unit& unit, const Values& a, const Values& b, double total,
                    std::size_t tile) {
  const Products products = paired(a, b);
  for (std::size_t i = 0; i < products.size(); i += tile) {
    const std::size_t size = std::min(tile, products.size() - i);
    total = chain(unit, Format::f32, std::span(products).subspan(i, size), total);
  }
  return total;
}

TEST_CASE("a total that dots are added to may be the accumulator of their blocks") {
  Random random(900);
  Tally tally;
  for (const Unit& unit : units) {
    const Setup setup(is_fp8(unit.input) ? "tensor-core-fp8" : "tensor-core", unit.input);
    for (std::size_t trial = 0; trial < trials(40); ++trial) {
      // Each product is just too small to survive beside the start value, or is zero.
      const double below_one = random.chance(0.1) ? 0 : 1 - info(unit.input).epsilon / 2;
      const Values a(1 + random.below(100), random.sign() * below_one);
      const Values b(a.size(), 1);
      const double odd_bits = random.coin() ? 1 : 2 - 0x1p-23;
      const double start = random.sign() * std::ldexp(odd_bits, unit.fraction_bits);
      const std::size_t tile = 1 + random.below(40);
      tally.add(tiled_bounds(setup, a, b, start, tile), {tiled_result(unit, a, b, start, tile)});
    }
  }
  tally.check_sound("dots added to a total");
  CHECK(tally.worst > 0.4);
}

}  // namespace
}  // namespace half
