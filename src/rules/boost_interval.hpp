#pragma once

// Boost.Interval, with a rounding policy that is safe under any flags.

#include <boost/numeric/interval/arith.hpp>
#include <boost/numeric/interval/arith2.hpp>
#include <boost/numeric/interval/checking.hpp>
#include <boost/numeric/interval/interval.hpp>
#include <boost/numeric/interval/policies.hpp>
#include <boost/numeric/interval/utility.hpp>

#include "rules/set.hpp"

namespace errbound::detail {

/// Rounds by exact residuals. Boost's own policies switch the rounding mode, which optimisers
/// ignore.
struct ResidualRounding {
  using unprotected_rounding = ResidualRounding;

  static double conv_down(double x) { return x; }
  static double conv_up(double x) { return x; }
  static double add_down(double a, double b) { return below(nearest_sum(a, b)); }
  static double add_up(double a, double b) { return above(nearest_sum(a, b)); }
  static double sub_down(double a, double b) { return add_down(a, -b); }
  static double sub_up(double a, double b) { return add_up(a, -b); }
  static double mul_down(double a, double b) { return -product_up(-a, b); }
  static double mul_up(double a, double b) { return product_up(a, b); }
  static double div_down(double a, double b) { return -quotient_up(-a, b); }
  static double div_up(double a, double b) { return quotient_up(a, b); }
  static double sqrt_down(double x) { return below(nearest_sqrt(x)); }
  static double sqrt_up(double x) { return above(nearest_sqrt(x)); }
};

namespace interval_lib = boost::numeric::interval_lib;
using BoostInterval = boost::numeric::interval<
    double, interval_lib::policies<ResidualRounding, interval_lib::checking_base<double>>>;

inline BoostInterval to_boost(const Set<double>& x) { return {x.lo, x.hi}; }

}  // namespace errbound::detail
