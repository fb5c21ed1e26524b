#pragma once

// The numbers of a report as they are defined: element by element, with every size held and sorted.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <errbound/verify/observations.hpp>
#include <errbound/verify/typicality.hpp>

namespace errbound::test {

/// Numbers that must match exactly are held as their ranks.
struct PlainReport {
  PlainReport(const Output& output, const Result& result) {
    const detail::DefaultEnvironment environment;
    const detail::Observations got(result);
    for (std::size_t i = 0; i < got.size(); ++i) {
      add_proven(output, i, got[i]);
      if (detail::is_exact(output[i])) continue;
      add_power(output, i, got[i]);
      add_typical(output, i, got[i]);
    }
    std::sort(tighter.begin(), tighter.end());
    std::sort(proven.begin(), proven.end());
    if (references > 0) rms = static_cast<double>(std::sqrt(squares / references));
    whole_used = whole.used(output.typical);
  }

  static std::int64_t for_most(const std::vector<std::int64_t>& sorted) {
    return sorted.empty() ? 0 : sorted[sorted.size() - 1 - sorted.size() / 10];
  }

  void add_proven(const Output& output, std::size_t index, const detail::Observed& got) {
    const bool is_outside = detail::is_outside(got, output[index]);
    const std::int64_t width = detail::reach_of(output[index]).rank();
    const std::array<std::int64_t, 3> own{
        is_outside ? 1 : 0, detail::share_used(got, output[index], is_outside).rank(), width};
    if (index == 0 || own > badness) {
      badness = own;
      worst = index;
    }
    widest = std::max(widest, width);
    if (is_outside) outside.push_back(index);
    if (is_outside || detail::is_atypical(got, output, index)) bad.push_back(index);
    if (!holds(output.format, Format::f32) && got.value.is_finite()) {
      const detail::Layout layout(output.format);
      const auto code = encode(layout, __builtin_bit_cast(std::uint64_t, got.value.value()));
      const detail::Bits held(__builtin_bit_cast(float, decode(layout, code)));
      too_wide = too_wide || held.rank() != got.value.rank();
    }
  }

  void add_power(const Output& output, std::size_t index, const detail::Observed& got) {
    tighter.push_back(blind_spot(got, detail::tighter_reach(output, index)).rank());
    proven.push_back(blind_spot(got, detail::reach_of(output[index])).rank());
    if (!detail::Bits(output[index].reference).is_finite()) return;
    const long double reference = output[index].reference;
    squares += reference * reference;
    ++references;
  }

  void add_typical(const Output& output, std::size_t index, const detail::Observed& got) {
    const detail::Bits reach = detail::typical_reach(output, index);
    if (!reach.is_finite()) return;
    const std::int64_t used = detail::typical_share(got, output, index).rank();
    if (used > most_of_band) {
      most_of_band = used;
      least_typical = index;
    }
    if (detail::is_atypical(got, output, index)) ++beyond;
    widest_band = std::max(widest_band, reach.rank());
    whole.add(distance(got, detail::Bits(output[index].reference)), output.typical[index]);
  }

  std::vector<std::size_t> outside;
  std::vector<std::size_t> bad;
  std::size_t worst = 0;
  std::array<std::int64_t, 3> badness{};
  std::int64_t widest = 0;
  bool too_wide = false;

  std::vector<std::int64_t> tighter;
  std::vector<std::int64_t> proven;
  long double squares = 0;
  long double references = 0;
  double rms = 0;

  std::size_t beyond = 0;
  std::size_t least_typical = 0;
  std::int64_t most_of_band = -1;
  std::int64_t widest_band = 0;
  detail::WholeOutput whole;
  double whole_used = 0;
};

}  // namespace errbound::test
