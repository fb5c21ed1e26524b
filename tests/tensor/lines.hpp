#pragma once

// Rows of numbers of many kinds, and Highway's targets, for the tests of tuned operations.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <vector>

#include <hwy/targets.h>

#include "property/random.hpp"
#include "rules/nearest.hpp"

namespace errbound::test::lines {

using property::Random;

/// Puts one of the instruction sets that this machine has in force.
class OnTarget {
 public:
  explicit OnTarget(std::size_t turn) {
    const std::array<std::int64_t, 3> chosen{-1, HWY_AVX2, 0};
    hwy::SetSupportedTargetsForTest((chosen[turn % chosen.size()] & hwy::SupportedTargets()) |
                                    HWY_SCALAR | HWY_EMU128);
  }
  ~OnTarget() { hwy::SetSupportedTargetsForTest(0); }
  OnTarget(const OnTarget&) = delete;
  OnTarget& operator=(const OnTarget&) = delete;
};

enum class Data {
  normal,
  positive,
  constant,
  offset,
  sorted,
  wide,
  periodic,
  alternating,
  small_tail,
  sparse,
  integers,
  // The rest go to the edges of the format.
  very_sparse,
  with_subnormals,
  tiny,
  huge,
  any_exponent,
  special,
};
inline constexpr int usual_kinds = static_cast<int>(Data::very_sparse);
inline constexpr int all_kinds = static_cast<int>(Data::special) + 1;

inline double normal(Random& random) {
  const double size = std::sqrt(-2 * std::log(1 - random.fraction()));
  return size * std::cos(2 * std::numbers::pi * random.fraction());
}

inline std::vector<double> line_of(Data data, std::size_t k, Format format, Random& random) {
  const FormatInfo& own = info(format);
  const double level = 0.1 + 0.9 * random.fraction();
  const std::size_t period = random.between(2, 17);
  const auto value = [&](std::size_t i) -> double {
    const double x = normal(random);
    switch (data) {
      case Data::positive:
        return random.fraction();
      case Data::constant:
        return level;
      case Data::offset:
        return 10 + x;
      case Data::wide:
        return random.sign() * std::pow(10, 4 * random.fraction() - 2);
      case Data::periodic:
        return 0.1 * static_cast<double>(1 + i % period);
      case Data::alternating:
        return (i % 2 == 0 ? 1 : -1) * (level + x / 100);
      case Data::small_tail:
        return i == 0 ? level : std::sqrt(own.epsilon) * random.fraction() / 4;
      case Data::sparse:
        return std::max(x, 0.0);
      case Data::integers:
        return random.between(-8, 8) * (period == 2 ? 37 : 0.25);
      case Data::very_sparse:
        return random.chance(period < 6 ? 0 : 0.1) ? x : 0;
      case Data::with_subnormals:
        return random.chance(0.1) ? x * own.smallest_normal : x;
      case Data::tiny:
        return x * (period % 2 == 0 ? own.smallest_normal : std::sqrt(own.smallest_normal));
      case Data::huge:
        return x * std::sqrt(own.largest) / static_cast<double>(period);
      case Data::any_exponent:
        return x * std::pow(own.largest, 1.5 * random.fraction() - 1);
      default:
        return x;
    }
  };
  std::vector<double> line(k);
  for (std::size_t i = 0; i < k; ++i) {
    const double x = std::clamp(value(i), -own.largest, own.largest);
    line[i] = detail::round_to(format, {x, 0}, Rounding::nearest);
  }
  if (data == Data::sorted) std::sort(line.begin(), line.end());
  if (data == Data::special && random.coin()) {
    line[random.below(k)] =
        own.has_infinity && random.coin() ? random.sign() * detail::infinity : detail::not_a_number;
  }
  return line;
}

}  // namespace errbound::test::lines
