// Math functions over a box. By the mean value theorem, an operand's error grows by at most the
// steepest slope between its real and its computed value.

#include <numbers>

#include "analysis/range/rules.hpp"
#include "rules/derived.hpp"

namespace errbound::detail::range {
namespace {

/// The rules of this file, as the formulas of derived.hpp call them.
struct Formulas {
  Value constant(double x) const { return stored_in(context.format(), Range::point(x)); }
  Value irrational(double x) const { return rounded(context.model, {near(x), near(x)}); }
  Value of(Operation operation, const Value& x) const {
    return evaluated(context, operation, read(context, x)).value;
  }
  Value sum(const Value& a, const Value& b) const {
    return closed(context, gathered(context, a, b).value);
  }
  Value product(const Value& a, const Value& b) const {
    return multiplied(context, read(context, a), read(context, b)).value;
  }
  Value square(const Value& x) const { return multiplied(context, x, x, true).value; }
  Value quotient(const Value& a, const Value& b) const {
    return divided(context, read(context, a), read(context, b)).value;
  }

  const Context& context;
};

/// The values that an operation gets, as if they were the real ones.
Value as_given(const Range& x, const Context& context) {
  return {.real = x, .computed = x, .held = context.format()};
}

/// `exact`, or else a formula for it that errs by so much.
Value or_else(const Context& context, const Value& result, const Value& exact,
              const Deviation& error) {
  Value other = perturbed(exact, error);
  other.computed = around(exact.computed, error.largest);
  other.held = context.format();
  return one_of(context, result, tightened(other));
}

Deviation of_derived(const Context& context, Operation operation, const Range& x) {
  const bool by_size = operation == Operation::cbrt;
  const Value given = as_given(by_size ? exact_abs(x) : x, context);
  const std::optional<Value> formula = derived_formula(Formulas{context}, operation, given);
  const Deviation error = formula ? formula->error : Deviation{};
  if (!may_return_argument(operation) || least(x) > small_argument) return error;
  // Claim: there each of these functions is within |x|^3 / 2 of x.
  const double size = std::min(most(x), small_argument);
  return larger_of(error, {product_up(product_up(size, size), size), size * size, 0});
}

/// At least (1 +- share)^exponent - 1 in size, since |log(1 +- s)| <= s / (1 - s).
double share_of_logarithm(const Value& x) {
  const double share = relative_error(x);
  return share < 1 ? quotient_up(share, sum_down(1.0, -share)) : infinity;
}

double relative_error_of_power(const Value& x, double exponent) {
  const double change = product_up(std::fabs(exponent), share_of_logarithm(x));
  return change <= 1 ? growth(change) : infinity;
}

/// The steepest slope says little on a wide range. These functions turn an absolute error into a
/// relative one, or the reverse, or keep it relative.
Deviation across_scales(Operation operation, const Value& x, double largest) {
  using enum Operation;
  const auto relative = [largest](double share) { return Deviation{largest, share, 0}; };
  const auto exponential = [&](double logarithm_of_base) {
    const double change = product_up(logarithm_of_base, x.error.largest);
    return relative(change <= 1 ? growth(change) : infinity);
  };
  const auto logarithm = [&](double factor) {
    return Deviation::within(std::min(largest, product_up(factor, share_of_logarithm(x))));
  };
  // Claim: |sqrt(c) - sqrt(t)| <= r sqrt(t) + sqrt(a), if |c - t| <= r t + a.
  if (operation == sqrt && !(relative_error(x) < 0.5)) {
    return {std::min(largest, above(nearest_sqrt(x.error.largest))), x.error.relative,
            above(nearest_sqrt(x.error.absolute))};
  }
  switch (operation) {
    case sqrt:
    case rsqrt:
      return relative(relative_error_of_power(x, 0.5));
    case exp:
      return exponential(1);
    case exp2:
      return exponential(near(std::numbers::ln2).hi);
    case exp10:
      return exponential(near(std::numbers::ln10).hi);
    case log:
      return logarithm(1);
    case log2:
      return logarithm(near(std::numbers::log2e).hi);
    case log10:
      return logarithm(near(std::numbers::log10e).hi);
    default:
      return Deviation::within(largest);
  }
}

double carried(const Value& x, const Range& slopes) {
  return x.is_exact()         ? 0
         : slopes.is_finite() ? product_up(most(slopes), x.error.largest)
                              : infinity;
}

/// Claim: the maximum moves no further than its operands do. A comparison may see a subnormal as
/// zero while the copy that follows keeps it, which moves the result by less than the least normal.
Step larger(const Context& context, const Value& a, const Value& b) {
  const Model& model = context.model;
  const auto is_above = [](const Value& x, const Value& y) {
    return x.span().is_finite() && !y.span().may_be_nan() && y.span().hi < x.span().lo;
  };
  if (is_above(a, b)) return {a, {{passed_on(a), {}}}};
  if (is_above(b, a)) return {b, {{Dependence(), passed_on(b)}}};
  Value x{.real = exact_max(a.real, b.real),
          .computed = detail::larger(model, a.computed, b.computed),
          .error = larger_of(a.error, b.error),
          .held = a.held == b.held ? a.held : context.format(),
          .is_stored = a.held == b.held && a.is_stored && b.is_stored};
  if (std::max(least(a.computed), least(b.computed)) < model.flush_below)
    x = perturbed(x, Deviation::within(model.flush_below));
  return {tightened(x)};
}

using PairSlopes = std::array<Range, 2>;

/// They are not finite across a jump.
PairSlopes slopes_of(Binary operation, const Value& a, const Value& b, const Range& values) {
  const Range x = a.span();
  const Range y = b.span();
  const Range jump = Range::anything(0);
  if (operation == Binary::pow) {
    return {exact_product(y, image(Binary::pow, x, shifted(y, -1))),
            b.is_constant() ? Range::point(0) : exact_product(values, image(Operation::log, x))};
  }
  if (operation == Binary::hypot) return {Range{-1, 1}, Range{-1, 1}};
  if (operation == Binary::ldexp)
    return {image(Operation::exp2, y), b.is_constant() ? Range::point(0) : jump};
  if (operation == Binary::copysign)
    return y.has(0) ? PairSlopes{Range{-1, 1}, jump} : PairSlopes{Range{-1, 1}, Range::point(0)};
  if (operation == Binary::atan2) {
    if (x.has(0) && y.lo <= 0) return {jump, jump};
    const Range length = image(Binary::hypot, x, y);
    return {exact_quotient(exact_quotient(y, length), length),
            exact_quotient(exact_quotient(-x, length), length)};
  }
  const Range whole =
      exact_unary(operation == Binary::fmod ? Unary::trunc : Unary::rint, exact_quotient(x, y));
  return whole.is(whole.lo) ? PairSlopes{Range::point(1), -whole} : PairSlopes{jump, jump};
}

/// By exp(y log |x|) in either base, by products and square roots, or by a cube root. That is for
/// the exponent k / 3 in place of its rounding, which errs by less than the product y log |x| does.
Deviation of_derived_power(const Context& context, const Range& x, const Range& y,
                           const Range& values) {
  using enum Operation;
  const Model& model = context.model;
  const Formulas formulas{context};
  const auto by_logarithm = [&](Operation logarithm, Operation exponential, const Range& bases) {
    const Value argument =
        formulas.product(as_given(y, context), formulas.of(logarithm, as_given(bases, context)));
    return formulas.of(exponential, argument).error;
  };
  Deviation error;
  if (model.functions[pow].may_be_derived) error = by_logarithm(log2, exp2, exact_abs(x));
  if (!model.rewrites_powers) return error;
  if (x.hi > 0) {
    const Range bases{std::max(x.lo, 0.0), x.hi};
    error =
        larger_of(error, larger_of(by_logarithm(log, exp, bases), by_logarithm(log2, exp2, bases)));
  }
  const int roots = std::clamp(-grain_of(y), 0, 5);
  const std::optional<FunctionError> squares = error_of_products(model, x, y, sqrt, roots);
  const std::optional<FunctionError> cubes =
      roots == 0 ? squares : error_of_products(model, x, around(y, 1), pow, 1);
  if (!squares || !cubes) return Deviation::within(infinity);
  const FunctionError limit{std::max(squares->relative, cubes->relative),
                            std::max(squares->absolute, cubes->absolute)};
  const Deviation products = rounded(model, {values, values}, limit).error;
  return roots == 0 ? larger_of(error, products) : perturbed({.error = error}, products).error;
}

/// atan(y / x), and left of the origin, pi more or less.
Deviation of_derived_angle(const Context& context, const Range& y, const Range& x) {
  const Formulas formulas{context};
  const Value angle =
      formulas.of(Operation::atan, formulas.quotient(as_given(y, context), as_given(x, context)));
  if (x.lo > 0) return angle.error;
  const Value pi = formulas.irrational(std::numbers::pi);
  return Deviation::within(
      std::max(formulas.sum(angle, pi).error.largest, formulas.sum(angle, -pi).error.largest));
}

}  // namespace

Step evaluated(const Context& context, Operation operation, const Value& x) {
  const Model& model = context.model;
  const Range values = image(operation, x.span());
  if (lacks_limit(operation, x.computed.lo))
    return {unbounded(values, flag::no_limit(operation), context.format())};
  const Range slopes = function_of(operation).slopes(x.span());
  // Where only one of the two leaves the domain, a branch may still take the other.
  const Value exact = tightened({values.is_finite() ? values : image(operation, x.real),
                                 values.is_finite() ? values : image(operation, x.computed),
                                 across_scales(operation, x, carried(x, slopes))});
  Value result = approximated(model, operation, exact, exact_abs(x.computed));
  if (model.functions[operation].may_be_derived) {
    result = or_else(context, result, exact, of_derived(context, operation, x.computed));
    result.computed = evaluated(model, operation, x.computed, exact.computed);
    result = tightened(result);
  }
  if (!slopes.is_finite()) return {result};
  return {result, {{absorbed(x, to_boost(slopes)), {}}}};
}

Step evaluated(const Context& context, Binary operation, const Value& a, const Value& b) {
  if (operation == Binary::max) return larger(context, a, b);
  if (operation == Binary::min) {
    const Step opposite = larger(context, -a, -b);
    return {-opposite.value, opposite.dependences};
  }
  const Model& model = context.model;
  const Range values = image(operation, a.span(), b.span());
  const PairSlopes slopes = slopes_of(operation, a, b, values);
  Deviation error = Deviation::within(sum_up(carried(a, slopes[0]), carried(b, slopes[1])));
  // A zero has either sign, even if it is exact.
  if ((operation == Binary::atan2 || operation == Binary::copysign) && !slopes[1].is_finite())
    error = Deviation::within(infinity);
  if (operation == Binary::pow && b.is_constant())
    error = {error.largest, relative_error_of_power(a, b.real.lo), 0};
  const Value exact = tightened({values, values, error});
  const std::optional<Operation> limit = function_of(operation).limit;
  const Range arguments =
      hull(exact_abs(a.computed), operation == Binary::pow ? Range{} : exact_abs(b.computed));
  Value result = limit ? approximated(model, *limit, exact, arguments) : rounded(model, exact);
  if (operation == Binary::pow && model.may_derive_pow()) {
    result =
        or_else(context, result, exact, of_derived_power(context, a.computed, b.computed, values));
  } else if (operation == Binary::atan2 && model.functions[*limit].may_be_derived) {
    result = or_else(context, result, exact, of_derived_angle(context, a.computed, b.computed));
  } else if (limit == Operation::fmod && least(b.computed) < 2 * model.flush_below) {
    result = or_else(context, result, exact, Deviation::within(3 * model.flush_below));
  }
  result.computed = evaluated(model, operation, a.computed, b.computed);
  result = tightened(result);
  if (!slopes[0].is_finite() || !slopes[1].is_finite()) return {result};
  return {result, {{absorbed(a, to_boost(slopes[0])), absorbed(b, to_boost(slopes[1]))}}};
}

/// Claim: the whole numbers that two values give are at most their distance and one apart.
Value evaluated(const Context& context, Unary operation, const Value& x) {
  const Model& model = context.model;
  Value result = x;
  result.real = exact_unary(operation, x.real);
  result.computed = exact_unary(operation, x.computed, model.directed);
  if (operation == Unary::abs) return tightened(result);
  const bool is_same = x.is_exact() && !(operation == Unary::rint && model.directed);
  result.error = Deviation::within(is_same ? 0 : std::floor(sum_up(x.error.largest, 1)));
  result.is_stored = false;
  result.sum = {};
  result.held = context.format();
  const bool is_held = most(result.computed) <= std::ldexp(1.0, model.format.precision) &&
                       most(result.computed) <= model.format.largest;
  return is_held ? tightened(result) : rounded(model, result);
}

}  // namespace errbound::detail::range
