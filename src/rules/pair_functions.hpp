#pragma once

// The math functions of two arguments: the members of Binary from `pow` on.

#include <array>
#include <optional>

#include "rules/functions.hpp"

namespace errbound::detail {

using MpfrPairRoutine = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

struct PairFunction {
  Binary operation;
  std::optional<Operation> limit;  ///< Without one, every platform rounds it correctly.
  MpfrPairRoutine exact;
  Set<Wide> (*image)(const Set<Wide>& a, const Set<Wide>& b, Precision precision);
  double (*host)(double a, double b);  ///< For simulations. No proof rests on it.
  std::array<double, 2> (*slopes)(double a, double b, double value);  ///< Likewise.
};

const PairFunction& function_of(Binary operation);

inline Set<Wide> image(Binary operation, const Set<Wide>& a, const Set<Wide>& b,
                       Precision precision = Precision::full) {
  return function_of(operation).image(a, b, precision);
}
Set<double> image(Binary operation, const Set<double>& a, const Set<double>& b);

}  // namespace errbound::detail
