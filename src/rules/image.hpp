#pragma once

// The exact images of sets under the math functions, from MPFR's correctly rounded values.

#include "rules/pair_functions.hpp"

namespace errbound::detail {

Set<Wide> image(const MathFunction& f, const Set<Wide>& x, Precision precision);
inline Set<Wide> image(Operation operation, const Set<Wide>& x,
                       Precision precision = Precision::full) {
  return image(function_of(operation), x, precision);
}

Set<double> image(Operation operation, const Set<double>& x);

inline Set<Wide> widened(const Set<double>& x) { return {x.lo, x.hi, x.flags}; }

template <EndType End>
bool has_gamma_pole(const Set<End>& x) {
  return integral(Unary::ceil, x.lo) <= std::min<End>(x.hi, 0);
}

template <EndType End>
Set<double> in_doubles(const Set<End>& x) {
  return {double_down(x.lo), double_up(x.hi), x.flags};
}

}  // namespace errbound::detail
