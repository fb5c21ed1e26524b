#pragma once

// The images of narrow sets under the math functions, from the host's own library. That is a
// hundred times quicker than MPFR.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <optional>

#include "rules/directed.hpp"
#include "rules/functions.hpp"
#include "rules/model.hpp"

namespace errbound::detail {

/// Assumes that the host's functions err by less than this share of their result: 256 ulps of a
/// double, or 32 of an 80-bit long double. glibc documents at most 5. A test holds them to it.
template <std::floating_point Host>
inline constexpr double library_error = std::same_as<Host, double> ? 0x1p-44 : 0x1p-58;

inline double on_host(Operation operation, double x) { return libm_function(operation, x); }

/// NaN for a function that C lacks. It needs a DefaultEnvironment.
inline long double on_host(Operation operation, long double x) {
  if (std::numeric_limits<long double>::digits < 64) return not_a_number;
  if (operation == Operation::rsqrt) return 1 / std::sqrt(x);
#define ERRBOUND_ROW(name, if_standard) \
  if_standard(if (operation == Operation::name) return std::name(x);)
  ERRBOUND_FUNCTIONS(ERRBOUND_ROW)
#undef ERRBOUND_ROW
  return not_a_number;
}

template <std::floating_point Host>
struct HostImage {
  Host lo;
  Host hi;
  Host first;  ///< The host's value at the lower end.
};

/// Holds the function's values from lo to hi. Nothing at an end of the domain, where a value is 0
/// or may have underflowed, or where it may be exact and a device must then give it.
///
/// Claim: a monotone function has its extremes at the ends. A wave has a curvature of at most
/// pace^2, so it stays within pace^2 / 8 of the squared width of its chord. Twice the host's error
/// covers the roundings here too.
template <std::floating_point Host>
ERRBOUND_INLINE std::optional<HostImage<Host>> host_image(const Model& model, Operation operation,
                                                          Host lo, Host hi) {
  const MathFunction& f = function_of(operation);
  const bool is_monotone_here = f.graph == Graph::rising || f.graph == Graph::falling ||
                                (f.graph == Graph::even && (lo > 0 || hi < 0));
  if (!(is_monotone_here || f.graph == Graph::wave) || !(f.domain.lo < lo && hi < f.domain.hi)) {
    return std::nullopt;
  }
  const Host first = on_host(operation, lo);
  const Host second = lo == hi ? first : on_host(operation, hi);
  const auto is_clear = [](Host y) { return std::fabs(y) > 0x1p-900 && std::fabs(y) < 0x1p900; };
  if (!is_clear(first) || !is_clear(second)) return std::nullopt;
  if (lo == hi && model.functions[operation].kind == Accuracy::Kind::correctly_rounded &&
      format_up(model.format, static_cast<double>(first)) == first) {
    return std::nullopt;
  }
  const Host angle = is_monotone_here ? 0 : (hi - lo) * f.pace;
  const Host bend = angle * angle * (0.125 + 0x1p-40);
  // Otherwise MPFR's image is much narrower.
  if (!(64 * bend <= std::min<Host>(std::fabs(second - first), 1) + model.format.epsilon)) {
    return std::nullopt;
  }
  const auto highest = [bend](Host y) {
    return y + (std::fabs(y) * (2 * library_error<Host>)+bend);
  };
  return HostImage<Host>{-highest(-std::min(first, second)), highest(std::max(first, second)),
                         first};
}

}  // namespace errbound::detail
