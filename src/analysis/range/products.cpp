// Products and quotients over a box.

#include "analysis/range/rules.hpp"

namespace errbound::detail::range {
namespace {

bool is_power_of_two(const Value& x) {
  return x.is_constant() && std::isnormal(x.real.lo) && binade(x.real.lo) == std::fabs(x.real.lo);
}

/// Claim: with errors d and e, a product errs by at most |a| e + |b| d + d e.
Value real_product(const Value& a, const Value& b, bool is_square) {
  const auto crossed = [](double x_size, double x_error, double y_size, double y_error) {
    return sum_up(sum_up(product_up(x_size, y_error), product_up(y_size, x_error)),
                  product_up(x_error, y_error));
  };
  const auto product = [is_square](const Range& x, const Range& y) {
    return is_square ? Range{exact_product(exact_abs(x), exact_abs(x)).with(x.flags)}
                     : exact_product(x, y);
  };
  const auto size = [](const Value& x) {
    return product_up(most(x.real), sum_up(1, x.error.relative));
  };
  return {.real = product(a.real, b.real),
          .computed = product(a.computed, b.computed),
          .error = {crossed(most(a.real), a.error.largest, most(b.real), b.error.largest),
                    crossed(1, a.error.relative, 1, b.error.relative),
                    crossed(size(a), a.error.absolute, size(b), b.error.absolute)}};
}

/// Claim: a power of two changes no digit, so the other factor's error covers a later rounding of
/// the product. Nor is a digit lost if the format has room for those of two stored factors.
Step rounded_product(const Model& model, const Value& a, const Value& b, bool is_square) {
  Value exact = real_product(a, b, is_square);
  if (is_power_of_two(a) && !is_power_of_two(b)) {
    Step swapped = rounded_product(model, b, a, false);
    if (swapped.dependences) std::swap(swapped.dependences->front(), swapped.dependences->back());
    return swapped;
  }
  if (is_power_of_two(b)) {
    exact.unshared = product_up(a.unshared, most(b.real));
    return {scaled(model, exact), {{passed_on(a, b.real.lo), {}}}};
  }
  const bool fits = a.is_stored && b.is_stored &&
                    info(a.held).precision + info(b.held).precision <= model.format.precision;
  const Value result = fits ? scaled(model, exact) : rounded(model, exact);
  if (!a.span().is_finite() || !b.span().is_finite()) return {result};
  return {result, {{absorbed(a, to_boost(b.span())), absorbed(b, to_boost(a.span()))}}};
}

/// Tensor cores take no f32. As in Bounded, such a factor becomes TF32, or takes the format of its
/// partner. Returns the size to which they lift it.
double as_block_factor(const Context& context, Value& x, Format partner) {
  Format taken_in = x.held;
  double normal = std::max(info(x.held).smallest_normal, info(context.operand()).smallest_normal);
  if (x.held == Format::f32 && context.operand() == Format::f32) {
    x = one_of(context, cut(context, Format::tf32, x), cut(context, partner, x));
    taken_in = partner;
    normal = info(partner).smallest_normal;
  } else {
    x = cut(context, context.operand(), x);
  }
  x = flushed(context.core_flush(taken_in), x);
  return std::max(normal, info(Format::f32).smallest_normal);
}

/// Claim: with q the real quotient, the computed one errs by (d - q e) / b for the computed b. If b
/// is within a share s of the real one, the relative errors are divided by at least 1 - s.
Value real_quotient(const Value& a, const Value& b) {
  Value x{exact_quotient(a.real, b.real), exact_quotient(a.computed, b.computed),
          Deviation::within(infinity)};
  const double divisor = least(b.computed);
  if (!x.real.is_finite() || divisor == 0 || b.error.largest == infinity) return x;
  x.error = Deviation::within(
      quotient_up(sum_up(a.error.largest, product_up(most(x.real), b.error.largest)), divisor));
  if (const double share = relative_error(b); share < 1) {
    x.error.relative = quotient_up(sum_up(a.error.relative, share), sum_down(1.0, -share));
    x.error.absolute = quotient_up(a.error.absolute, divisor);
  }
  return x;
}

/// Claim: unless it is near a tie, a known number has one nearest value in the format, and what a
/// wider format makes of it is no farther away.
Value reciprocal_of(const Model& model, const Range& x) {
  const Range inverses = exact_quotient(Range::point(1), x);
  Value inverse = approximated(model, Operation::reciprocal, {inverses, inverses}, exact_abs(x));
  const bool is_nearest =
      model.functions[Operation::reciprocal].kind == Accuracy::Kind::correctly_rounded &&
      !model.directed;
  if (!is_nearest || !x.is(x.lo) || !inverse.computed.is_finite() || inverse.error.absolute > 0)
    return inverse;
  const double own = round_to(model.format.format, nearest_quotient(1, x.lo), Rounding::nearest);
  const double share = next_up(std::fabs(std::fma(own, x.lo, -1)));
  const double error = product_up(share, most(inverses));
  if (error < 0.99 * inverse.error.largest) inverse.error = {error, share, 0};
  return inverse;
}

}  // namespace

Step multiplied(const Context& context, const Value& a, const Value& b, bool is_square) {
  const Format operand = context.operand();
  return rounded_product(context.model, cut(context, operand, a), cut(context, operand, b),
                         is_square);
}

Step product_on_cores(const Context& context, const Value& a, const Value& b) {
  Value x = a;
  Value y = b;
  const double x_normal = as_block_factor(context, x, b.held);
  const double y_normal = as_block_factor(context, y, a.held);
  const double x_size = std::max(most(x.computed), x_normal);
  const double y_size = std::max(most(y.computed), y_normal);
  Step step = rounded_product(context.model, x, y, false);
  step.value.sum.blocks.lifted = float_up(product_up(x_size, y_size));
  step.value.sum.lift = std::max(product_up(x_normal, y_size), product_up(x_size, y_normal));
  return step;
}

/// Claim: a device either divides, or multiplies by a reciprocal that has its own error, overflow
/// and flush. That product errs by |a| times the reciprocal's error, and is then rounded.
Step divided(const Context& context, const Value& a, const Value& b) {
  const Model& model = context.model;
  const Range divisors = exact_abs(b.computed);
  const Value inverse = reciprocal_of(model, b.computed);
  const bool is_correct =
      model.functions[Operation::divide].kind == Accuracy::Kind::correctly_rounded;
  if (is_correct && is_power_of_two(b) && is_power_of_two(inverse))
    return rounded_product(model, a, inverse, false);

  const Value exact = real_quotient(a, b);
  const Value direct =
      approximated(model, Operation::divide, exact, hull(exact_abs(a.computed), divisors));
  const double size = most(a.computed);
  Value product = perturbed(exact, {product_up(size, inverse.error.largest), inverse.error.relative,
                                    product_up(size, inverse.error.absolute)});
  product.computed = exact_product(a.computed, inverse.computed);
  const Value result = one_of(
      context, direct, is_power_of_two(a) ? scaled(model, product) : rounded(model, product));
  if (!a.span().is_finite() || !b.span().is_finite() || b.span().has(0) || !exact.real.is_finite())
    return {result};
  const BoostInterval divisor = to_boost(b.span());
  return {result, {{absorbed(a, 1.0 / divisor), absorbed(b, -to_boost(exact.real) / divisor)}}};
}

}  // namespace errbound::detail::range
