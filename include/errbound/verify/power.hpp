#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>

#include <errbound/verify/compare.hpp>
#include <errbound/verify/need.hpp>
#include <errbound/verify/text.hpp>

namespace errbound::detail {

/// Whether the check of one output could see an error of the needed size. It could if that holds
/// for 90% of the elements that are not exact.
class Power {
 public:
  Power(const Output& output, Need need)
      : need_(need),
        threshold_(need.is_percent() ? need.amount() / 100 * inexact_rms(output) : need.amount()) {}

  void add(const Observed& got, const Bound& bound) {
    if (is_exact(bound)) return;
    ++inexact_;
    if (blind_spot(got, bound).rank() < Bits(threshold_).rank()) return;
    ++blind_;
    if (got.value.is_finite() && reach_of(bound).rank() < Bits(threshold_).rank()) ++by_printing_;
  }

  bool is_enough() const { return enough_with(blind_); }
  bool lost_by_printing() const { return enough_with(blind_ - by_printing_); }

  std::string explain(const std::string& output) const {
    std::string text = output + ": the check has no power: ";
    if (need_.is_percent() && Bits(threshold_).rank() == 0) {
      return text +
             "no inexact element has a finite, non-zero reference, so declare an absolute need";
    }
    text += "an error of " + number_text(threshold_, 3);
    if (need_.is_percent()) text += " (" + number_text(need_.amount()) + "% of the RMS)";
    text += " could go unseen";
    if (inexact_ > 1) {
      text += " in " + std::to_string(blind_) + " of " + count_text(inexact_, "inexact element");
    }
    return text + (lost_by_printing() ? "; print the result with more digits" : "");
  }

 private:
  bool enough_with(std::size_t blind) const { return blind * 10 <= inexact_; }

  static double inexact_rms(const Output& output) {
    const auto counts = [](const Bound& bound) {
      return !is_exact(bound) && Bits(bound.reference).is_finite();
    };
    double largest = 0;
    std::size_t count = 0;
    for (const Bound& bound : output.bounds) {
      if (!counts(bound)) continue;
      largest = std::max(largest, std::fabs(bound.reference));
      ++count;
    }
    if (Bits(largest).rank() == 0) return 0;
    // Scaled by the largest, no square overflows.
    int exponent = 0;
    std::frexp(largest, &exponent);
    double squares = 0;
    for (const Bound& bound : output.bounds) {
      if (!counts(bound)) continue;
      const double scaled = std::ldexp(bound.reference, -exponent);
      squares += scaled * scaled;
    }
    return std::ldexp(std::sqrt(squares / static_cast<double>(count)), exponent);
  }

  Need need_;
  double threshold_;
  std::size_t inexact_ = 0;
  std::size_t blind_ = 0;
  std::size_t by_printing_ = 0;
};

}  // namespace errbound::detail
