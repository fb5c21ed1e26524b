#pragma once

#include <span>

#include "analysis/range/deviation.hpp"
#include "number/setting.hpp"

namespace errbound::detail {

/// One value or the other.
Deviation either_deviation(const Deviation& a, const Deviation& b);

struct AlikeTerms {
  Deviation each;
  std::uint64_t count = 1;
};

/// The operations of one arithmetic. They need the default floating-point environment.
class DeviationRules {
 public:
  DeviationRules(const Arithmetic& arithmetic, Formats declared);

  /// Any value of the storage format in the range, whose ends are first rounded outward.
  Deviation input(InputRange range) const;
  Deviation product(const Deviation& a, const Deviation& b) const;
  /// In the declared order. Throws Error if no sum of that size has it.
  Deviation sum(std::span<const AlikeTerms> terms) const;
  /// It may run on tensor cores.
  Deviation dot(const Deviation& a, const Deviation& b, std::uint64_t terms) const;
  /// Written to memory in the storage format, and loaded again.
  Deviation stored(const Deviation& x) const;
  Deviation output(const Deviation& x) const;

 private:
  Deviation moved(const Deviation& x, Format from, Format to) const;
  Deviation loaded(const Deviation& x) const;
  Deviation factor(const Deviation& x, Format format) const;
  Deviation multiplied(const Deviation& a, const Deviation& b) const;
  double charge(double mass, std::uint64_t count) const;
  double charge_in_blocks(double mass, std::uint64_t count, double lifted) const;

  Context context_;
  Model model_ = context_.model;
  Format output_;
};

}  // namespace errbound::detail
