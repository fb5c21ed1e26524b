// The formulas that a platform may use in place of a function (OpenCL C, 7.4; Vulkan's precision of
// SPIR-V instructions). Each step is bounded by its own rule, so that the whole is too.

#include <algorithm>
#include <numbers>

#include "rules/operations.hpp"

namespace errbound::detail {

/// Holds the real number whose nearest double this is, and that number's roundings.
template <EndType End>
Set<End> irrational(const Model& model, double value) {
  const Set<double> real = near(value);
  return rounded(model, Set<End>{real.lo, real.hi});
}

/// The part of x that sinh, tanh and atanh may return as it is.
template <EndType End>
Set<End> small_part(const Set<End>& x) {
  const Set<End> small{std::max<End>(x.lo, -0x1p-10), std::min<End>(x.hi, 0x1p-10)};
  return small.has_no_number() ? Set<End>{} : small;
}

template <EndType End>
Set<End> derived(const Model& model, Operation operation, const Set<End>& x) {
  using enum Operation;
  using Values = Set<End>;
  const auto of = [&](Operation function, const Values& y) {
    return evaluated(model, function, y);
  };
  const auto halved = [&](const Values& y) { return multiplied(model, Values::point(0.5), y); };
  const Values one = Values::point(1);
  constexpr double log2_10 = 3.321928094887362348;
  constexpr double log10_2 = 0.301029995663981195;
  switch (operation) {
    case expm1:
      return added(model, of(exp, x), -one);
    case log1p:
      return of(log, added(model, one, x));
    case exp10:
      return of(exp2, multiplied(model, x, irrational<End>(model, log2_10)));
    case log10:
      return multiplied(model, of(log2, x), irrational<End>(model, log10_2));
    case tan:
      return divided(model, of(sin, x), of(cos, x));
    case sinh:
      return hull(halved(added(model, of(exp, x), -of(exp, -x))), small_part(x));
    case cosh:
      return halved(added(model, of(exp, x), of(exp, -x)));
    case tanh: {
      const Values small = small_part(x);
      if (small.lo == x.lo && small.hi == x.hi) return x;
      const Values rising = of(exp, x);
      const Values falling = of(exp, -x);
      return hull(divided(model, added(model, rising, -falling), added(model, rising, falling)),
                  small);
    }
    case asinh:
    case acosh: {
      const Values square = added(model, squared(model, x), operation == asinh ? one : -one);
      return of(log, added(model, x, of(sqrt, square)));
    }
    case atanh:
      return hull(halved(of(log, divided(model, added(model, one, x), added(model, one, -x)))),
                  small_part(x));
    case cbrt: {
      if (x.is(0)) return x;
      const Values size = of(exp2, divided(model, of(log2, exact_abs(x)), Values::point(3)));
      return x.lo > 0 ? size : x.hi < 0 ? -size : hull(size, -size);
    }
    default:
      return {};
  }
}

/// atan(y / x), and left of the origin, pi more or less.
template <EndType End>
Set<End> derived_angle(const Model& model, const Set<End>& y, const Set<End>& x) {
  const Set<End> angle = evaluated(model, Operation::atan, divided(model, y, x));
  if (x.lo > 0) return angle;
  const Set<End> pi = irrational<End>(model, std::numbers::pi);
  Set<End> result = x.hi >= 0 ? angle : Set<End>{.flags = angle.flags};
  if (y.hi >= 0) result = hull(result, added(model, angle, pi));
  return y.lo <= 0 ? hull(result, added(model, angle, -pi)) : result;
}

#define ERRBOUND_FOR(End)                                              \
  template Set<End> derived(const Model&, Operation, const Set<End>&); \
  template Set<End> derived_angle(const Model&, const Set<End>&, const Set<End>&);
ERRBOUND_FOR(double)
ERRBOUND_FOR(Wide)
#undef ERRBOUND_FOR

}  // namespace errbound::detail
