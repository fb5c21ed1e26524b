#pragma once

// All that the rules know of a math function is its row in functions.cpp.

#define MPFR_USE_NO_MACRO
#include <mpfr.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "rules/double_double.hpp"
#include "rules/set.hpp"

namespace errbound::detail {

/// How a function runs over its domain. Its image rests on this claim.
enum class Graph : std::uint8_t {
  rising,
  falling,
  even,      ///< It depends only on |x|, and rises with it, as cosh does.
  wave,      ///< It turns at 1 and -1, at arguments that are pi / pace apart.
  branches,  ///< It has the period pi, and rises from one pole to the next, as tan does.
  valleys,   ///< Between its poles at 0, -1, -2, ..., it or its negative is convex, as gamma is.
};

using MpfrRoutine = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);

struct MathFunction {
  Operation operation;
  Graph graph;
  Set<double> domain;  ///< Its ends may be poles. Beyond them the value is NaN.
  MpfrRoutine exact;
  double (*host)(double x);                 ///< host_image.hpp says what proofs assume of it.
  double (*slope)(double x, double value);  ///< For simulations; `value` is the function's at x.
  /// Holds the derivative on all of x. It is not finite unless the function is smooth there.
  Set<double> (*slopes)(const Set<double>& x);
  MpfrRoutine slope_sign = nullptr;  ///< Of a wave: it has the sign of the derivative.
  double pace = 1;
  bool only_bounds = false;  ///< `exact` is one of error_functions.hpp.
};

/// `operation` is one of ERRBOUND_FUNCTIONS, here and below.
const MathFunction& function_of(Operation operation);

Bracket bracket(MpfrRoutine routine, const Wide& x, Precision precision);
Bracket bracket_outward(MpfrRoutine routine, const Wide& x, Precision precision);
Bracket bracket(const MathFunction& function, const Wide& x, Precision precision);

inline Bracket digamma(const Wide& x) { return bracket(mpfr_digamma, x, Precision::beyond_double); }

/// Over its whole domain, in either direction. rsqrt is so but for -0, where it is -infinity.
inline bool is_monotone(Operation operation) {
  const Graph graph = function_of(operation).graph;
  return graph == Graph::rising || graph == Graph::falling;
}

inline double libm_function(Operation operation, double x) {
  return function_of(operation).host(x);
}

inline double slope_of(Operation operation, double x, double value) {
  return function_of(operation).slope(x, value);
}

/// About how far from x the slope stays alike: less near 0, a pole or an end of the domain.
inline double straight_stretch(Operation operation, double x, double value) {
  const MathFunction& f = function_of(operation);
  const double to_pole = f.graph == Graph::branches           ? 1 / std::fabs(value)
                         : f.graph == Graph::valleys && x < 0 ? std::fabs(x - std::round(x))
                                                              : 1;
  return std::min({1.0, std::fabs(x), to_pole, x - f.domain.lo, f.domain.hi - x});
}

inline DoubleDouble libm_function(Operation operation, DoubleDouble x) {
  const double value = libm_function(operation, x.high);
  const double rest = x.low == 0 ? 0 : slope_of(operation, x.high, value) * x.low;
  return exact_sum(value, std::isfinite(rest) ? rest : 0);
}

}  // namespace errbound::detail
