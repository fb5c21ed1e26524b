// The formulas of derived.hpp, on sets.

#include "rules/derived.hpp"

#include <algorithm>
#include <numbers>

#include "rules/operations.hpp"

namespace errbound::detail {

template <EndType End>
struct SetFormulas {
  using Values = Set<End>;

  static Values constant(double value) { return Values::point(value); }
  /// Holds the real number whose nearest double this is, and that number's roundings.
  Values irrational(double value) const {
    const Set<double> real = near(value);
    return rounded(model, Values{real.lo, real.hi});
  }
  Values of(Operation function, const Values& x) const { return evaluated(model, function, x); }
  Values sum(const Values& a, const Values& b) const { return added(model, a, b); }
  Values product(const Values& a, const Values& b) const { return multiplied(model, a, b); }
  Values square(const Values& x) const { return squared(model, x); }
  Values quotient(const Values& a, const Values& b) const { return divided(model, a, b); }

  const Model& model;
};

template <EndType End>
Set<End> derived(const Model& model, Operation operation, const Set<End>& x) {
  const auto formula = [&](const Set<End>& argument) {
    return derived_formula(SetFormulas<End>{model}, operation, argument).value_or(Set<End>{});
  };
  if (operation == Operation::cbrt) {
    if (x.is(0)) return x;
    const Set<End> size = formula(exact_abs(x));
    return x.lo > 0 ? size : x.hi < 0 ? -size : hull(size, -size);
  }
  const Set<End> small{std::max<End>(x.lo, -small_argument), std::min<End>(x.hi, small_argument)};
  if (!may_return_argument(operation) || small.has_no_number()) return formula(x);
  const bool is_small = small.lo == x.lo && small.hi == x.hi;
  return operation == Operation::tanh && is_small ? x : hull(formula(x), small);
}

/// atan(y / x), and left of the origin, pi more or less.
template <EndType End>
Set<End> derived_angle(const Model& model, const Set<End>& y, const Set<End>& x) {
  const Set<End> angle = evaluated(model, Operation::atan, divided(model, y, x));
  if (x.lo > 0) return angle;
  const Set<End> pi = SetFormulas<End>{model}.irrational(std::numbers::pi);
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
