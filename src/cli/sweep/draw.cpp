#include "cli/sweep/plan.hpp"

#include <algorithm>

#include "rules/nearest.hpp"

namespace errbound::cli {
namespace {

/// Output number `index`, from 0, of SplitMix64 (Steele, Lea and Flood) in this state.
std::uint64_t split_mix(std::uint64_t state, std::uint64_t index) {
  std::uint64_t z = state + (index + 1) * 0x9e37'79b9'7f4a'7c15;
  z = (z ^ (z >> 30)) * 0xbf58'476d'1ce4'e5b9;
  z = (z ^ (z >> 27)) * 0x94d0'49bb'1331'11eb;
  return z ^ (z >> 31);
}

}  // namespace

std::vector<double> draw_input(const OpenInput& input, std::uint64_t seed, std::size_t count,
                               Format format) {
  std::uint64_t state = seed;
  for (const char letter : input.name) state = split_mix(state, static_cast<unsigned char>(letter));
  const double lo = input.range.lo;
  const double hi = input.range.hi;
  std::vector<double> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t bits = split_mix(state, i);
    if (input.is_whole) {
      values[i] = lo + static_cast<double>(bits % static_cast<std::uint64_t>(hi - lo + 1));
    } else {
      const double share = static_cast<double>(bits >> 11) * 0x1p-53;
      const double value = std::clamp(lo * (1 - share) + hi * share, lo, hi);
      values[i] = detail::round_to(format, {value}, Rounding::nearest);
    }
  }
  return values;
}

}  // namespace errbound::cli
