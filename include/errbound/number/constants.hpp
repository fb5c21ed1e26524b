#pragma once

// `std::numbers::pi_v<T>` and its kin. Each is a literal, written to a double's precision.

#include <numbers>

#include <errbound/number/number.hpp>

#define ERRBOUND_CONSTANT(name)                                                              \
  template <errbound::detail::Engine E, errbound::detail::FormatTag F>                       \
  inline constexpr errbound::number::Number<E, F> name##_v<errbound::number::Number<E, F>> = \
      name##_v<double>

namespace std::numbers {
ERRBOUND_CONSTANT(e);
ERRBOUND_CONSTANT(log2e);
ERRBOUND_CONSTANT(log10e);
ERRBOUND_CONSTANT(pi);
ERRBOUND_CONSTANT(inv_pi);
ERRBOUND_CONSTANT(inv_sqrtpi);
ERRBOUND_CONSTANT(ln2);
ERRBOUND_CONSTANT(ln10);
ERRBOUND_CONSTANT(sqrt2);
ERRBOUND_CONSTANT(sqrt3);
ERRBOUND_CONSTANT(inv_sqrt3);
ERRBOUND_CONSTANT(egamma);
ERRBOUND_CONSTANT(phi);
}  // namespace std::numbers

#undef ERRBOUND_CONSTANT
