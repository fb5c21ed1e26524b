#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include <errbound/verify/need.hpp>
#include <errbound/verify/text.hpp>
#include <errbound/verify/typicality.hpp>

namespace errbound::detail {

/// Of the references of the elements that are not exact.
inline double inexact_rms(const Output& output) {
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

inline double needed_size(Need need, double rms) {
  return need.is_percent() ? need.amount() / 100 * rms : need.amount();
}

/// The size that 90% of them do not exceed; 0 if there are none. It reorders them.
inline Bits for_most(std::vector<Bits>& sizes) {
  if (sizes.empty()) return Bits(0.0);
  const auto place = sizes.end() - 1 - static_cast<std::ptrdiff_t>(sizes.size() / 10);
  std::nth_element(sizes.begin(), place, sizes.end(),
                   [](Bits a, Bits b) { return a.rank() < b.rank(); });
  return *place;
}

/// The smallest error that the check of one output sees in 90% of the elements that are not exact.
class Power {
 public:
  Power(const Output& output, Need need)
      : output_(output), need_(need), rms_(inexact_rms(output)), needed_(needed_size(need, rms_)) {}

  void add(const Observed& got, std::size_t index) {
    if (is_exact(output_[index])) return;
    const Bits reach = tighter_reach(output_, index);
    tighter_.push_back(blind_spot(got, reach));
    proven_.push_back(blind_spot(got, reach_of(output_[index])));
    if (sees(tighter_.back())) return;
    ++blind_;
    if (got.value.is_finite() && sees(reach)) ++by_printing_;
  }

  Bits smallest_seen() { return for_most(tighter_); }
  Bits smallest_proven() { return for_most(proven_); }
  double rms() const { return rms_; }

  bool sees(Bits blind_spot) const { return blind_spot.rank() < Bits(needed_).rank(); }
  bool is_enough() const { return enough_with(blind_); }
  bool lost_by_printing() const { return enough_with(blind_ - by_printing_); }

  std::string explain() const {
    std::string text = output_.name + ": the check has no power: ";
    if (need_.is_percent() && Bits(needed_).rank() == 0) {
      return text +
             "no inexact element has a finite, non-zero reference, so declare an absolute need";
    }
    text += "an error of " + number_text(needed_, 3);
    if (need_.is_percent()) text += " (" + number_text(need_.amount()) + "% of the RMS)";
    text += " could go unseen";
    if (tighter_.size() > 1) {
      text +=
          " in " + std::to_string(blind_) + " of " + count_text(tighter_.size(), "inexact element");
    }
    return text + (lost_by_printing() ? "; print the result with more digits" : "");
  }

 private:
  bool enough_with(std::size_t blind) const { return blind * 10 <= tighter_.size(); }

  const Output& output_;
  Need need_;
  double rms_;
  double needed_;
  std::vector<Bits> tighter_;
  std::vector<Bits> proven_;
  std::size_t blind_ = 0;
  std::size_t by_printing_ = 0;
};

}  // namespace errbound::detail
