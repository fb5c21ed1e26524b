#pragma once

// Products, quotients and functions. Operands come as `read` gives them.
// docs/proofs/rules.md has the proofs in full.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "rules/image.hpp"
#include "rules/sums.hpp"

namespace errbound::detail {

/// The error of a function's value f: at most relative max(|f|, smallest normal) + absolute.
struct FunctionError {
  double relative = 0;
  double absolute = 0;
};

/// The limit that holds for all arguments of these magnitudes, if there is one.
///
/// Claim: an ulp of f is at most epsilon max(|f|, smallest normal), which gives the relative error
/// for ulps from the real result. Ulps from the rounded result start half a gap away, or a whole
/// one if rounding is directed, and each may be larger than the last by a factor 1 + epsilon.
inline std::optional<FunctionError> function_error(const Model& model, const Accuracy& accuracy,
                                                   const Set<double>& magnitudes) {
  FunctionError error;
  for (const Limit& limit : accuracy.limits) {
    if (magnitudes.hi < limit.from || magnitudes.lo > limit.to) continue;
    const double ulps = limit.ulps_per_unit == 0
                            ? limit.ulps
                            : sum_up(limit.ulps, product_up(limit.ulps_per_unit,
                                                            std::min(magnitudes.hi, limit.to)));
    const double relative =
        accuracy.kind == Accuracy::Kind::from_exact
            ? product_up(ulps, model.format.epsilon)
            : growth(product_up(sum_up(ulps, model.directed ? 1 : 0.5), model.format.epsilon));
    error = {std::max(error.relative, relative), std::max(error.absolute, limit.absolute)};
    if (limit.from <= magnitudes.lo && magnitudes.hi <= limit.to) return error;
  }
  return std::nullopt;
}

/// Claim: f + error(f) does not decrease with f while relative <= 1, so only the upper end matters.
/// Beyond that, the largest magnitude bounds the error. A result past the largest number is
/// infinite.
template <EndType End>
End highest_value(const Model& model, const Set<End>& exact, FunctionError error) {
  if (magnitude(exact.hi) == infinity) return exact.hi;
  // Directed rounding may stop an overflow at the largest number, and ulps may count from there.
  const End top = model.directed ? std::max<End>(exact.hi, -model.format.largest) : exact.hi;
  const End size = error.relative <= 1 ? magnitude(top) : exact_abs(exact).hi;
  const End scaled =
      product_up(End(error.relative), std::max<End>(size, model.format.smallest_normal));
  const End highest = sum_up(top, sum_up(scaled, End(error.absolute)));
  return highest > model.format.largest ? End(infinity) : highest;
}

/// IEEE 754 and C's Annex F fix the results that are exactly zero or infinite. Every platform
/// follows them, except where it states an absolute limit, or states none and is relaxed or lacks
/// the function in C. `error` is the limit at the argument.
inline bool keeps_special_results(const Model& model, Operation operation,
                                  const std::optional<FunctionError>& error) {
  if (operation == Operation::divide) return true;
  if (error) return error->absolute == 0;
  const std::vector<Limit>& limits = model.functions[operation].limits;
  const bool is_in_c = operation < Operation::exp10 || operation >= Operation::pow;
  if (limits.empty()) return is_in_c && !model.assumes_finite;
  return std::ranges::all_of(limits, [](const Limit& limit) { return limit.absolute == 0; });
}

/// The results of an operation whose real results are `exact`, on `arguments`.
template <EndType End>
Set<End> approximated(const Model& model, Operation operation, const Set<End>& exact,
                      const Set<End>& arguments) {
  const Accuracy& accuracy = model.functions[operation];
  const Set<End> correct = rounded(model, exact);
  if (accuracy.kind == Accuracy::Kind::correctly_rounded || exact.has_no_number()) return correct;
  const std::optional<FunctionError> error = function_error(model, accuracy, in_doubles(arguments));
  const bool special = exact.lo == exact.hi && (exact.lo == 0 || magnitude(exact.lo) == infinity);
  if (special && keeps_special_results(model, operation, error)) return correct;
  if (!model.limits_hold(operation))
    return Set<End>::anything(exact.flags | flag::directed_function);
  if (!error) return Set<End>::anything(exact.flags | flag::no_limit(operation));
  const Set<End> limit{-highest_value(model, -exact, *error), highest_value(model, exact, *error)};
  return settled(model, flushed(model, hull(correct, limit)));
}

template <EndType End>
Set<End> multiplied(const Model& model, const Set<End>& a, const Set<End>& b) {
  // By the invariant, a set already holds the rounding of its own values.
  if (a.is(1) || b.is(1)) return a.is(1) ? b : a;
  if (a.is(-1) || b.is(-1)) return a.is(-1) ? -b : -a;
  return rounded(model, exact_product(a, b));
}

template <EndType End>
Set<End> squared(const Model& model, const Set<End>& x) {
  const Set<End> size = exact_abs(x);
  Set<End> exact = exact_product(size, size);
  exact.flags = x.flags;  // Zero meets only zero, never infinity.
  return rounded(model, exact);
}

/// Claim: the maximum is that of the operands as read, or else a negative subnormal: a comparison
/// may see it as zero and choose it, and the copy that follows does not flush.
template <EndType End>
Set<End> larger(const Model& model, const Set<End>& a, const Set<End>& b) {
  Set<End> result = exact_max(a, b);
  for (const Set<End>* x : {&a, &b}) {
    if (result.lo > 0 || x->hi < 0) continue;
    result.lo = std::min(result.lo, std::max<End>(x->lo, -model.flush_below));
  }
  return settled(model, result);
}

/// Claim: a device either divides, or multiplies by a reciprocal that has its own error, overflow
/// and flush.
template <EndType End>
Set<End> divided(const Model& model, const Set<End>& a, const Set<End>& b) {
  const Set<End> direct = approximated(model, Operation::divide, exact_quotient(a, b),
                                       hull(exact_abs(a), exact_abs(b)));
  const Set<End> reciprocal = approximated(model, Operation::reciprocal,
                                           exact_quotient(Set<End>::point(1), b), exact_abs(b));
  return settled(model, hull(direct, multiplied(model, a, reciprocal)));
}

template <EndType End>
Set<End> added(const Model& model, const Set<End>& a, const Set<End>& b) {
  return closed(model,
                merged(as_addend(model, closed_terms(a)), as_addend(model, closed_terms(b))));
}

// In derived.cpp.
template <EndType End>
Set<End> derived(const Model& model, Operation operation, const Set<End>& x);
template <EndType End>
Set<End> derived_angle(const Model& model, const Set<End>& y, const Set<End>& x);

/// Negative arguments give lgamma zeros at which no library keeps a limit in ulps. CUDA says so.
inline bool lacks_limit(Operation operation, double lowest) {
  return operation == Operation::lgamma && lowest < 0;
}

/// `operation` is one of ERRBOUND_FUNCTIONS, and `exact` holds its image of x.
template <EndType End>
Set<End> evaluated(const Model& model, Operation operation, const Set<End>& x,
                   const Set<End>& exact) {
  if (lacks_limit(operation, double_down(x.lo)))
    return Set<End>::anything(x.flags | flag::no_limit(operation));
  Set<End> result = approximated(model, operation, exact, exact_abs(x));
  if (model.functions[operation].may_be_derived)
    result = hull(result, derived(model, operation, x));
  return settled(model, result);
}

template <EndType End>
Set<End> evaluated(const Model& model, Operation operation, const Set<End>& x) {
  return evaluated(model, operation, x, image(operation, x));
}

/// x^y as a compiler builds it from products and some roots: nested square roots, or a cube root
/// twice. For a negative y it divides by a power of at most ceil(|y|), or else it starts from 1 /
/// x.
///
/// Claim: however the products are chained, a whole power n has n - 1 roundings. A root halves the
/// error of its argument, so each has at most twice that of one, and one product more. The partial
/// products lie between 1 and the last, so only that one can underflow or overflow. Together, the
/// relative errors r of all steps give a factor within e^(sum r / (1 - r)) of 1.
template <EndType End>
std::optional<FunctionError> error_of_products(const Model& model, const Set<End>& x,
                                               const Set<double>& y, Operation root, int roots) {
  const double whole = std::ceil(exact_abs(y).hi);
  double errors = product_up(whole, model.operation.unit);
  FunctionError worst{model.operation.unit, 0};
  const auto charge = [&](Operation operation, const Set<End>& operands, double times) {
    const Accuracy& accuracy = model.functions[operation];
    const std::optional<FunctionError> own =
        accuracy.kind == Accuracy::Kind::correctly_rounded
            ? FunctionError{model.operation.unit, 0}
            : function_error(model, accuracy, hull(in_doubles(operands), Set<double>::point(1)));
    const FunctionError error = own.value_or(FunctionError{infinity, 0});
    errors = sum_up(errors, product_up(times, sum_up(error.relative, model.operation.unit)));
    worst = {std::max(worst.relative, error.relative), std::max(worst.absolute, error.absolute)};
  };
  const double normal = model.format.smallest_normal;
  // The root of zero is exact.
  if (roots > 0 && x.hi > 0) charge(root, {std::max<End>(x.lo, 0), x.hi}, 2 * roots);
  if (y.lo < 0) {
    const Set<End> divisor = image(Binary::pow, exact_abs(x), Set<End>::point(whole));
    // Both it and its reciprocal must stay normal.
    if (!(2 * normal <= divisor.lo && divisor.hi <= 0.5 / normal)) errors = infinity;
    charge(Operation::reciprocal, exact_abs(x), whole);
    charge(Operation::reciprocal, divisor, 1);
    charge(Operation::divide, divisor, 1);
  }
  const double relative = growth(quotient_up(errors, sum_down(1.0, -worst.relative)));
  if (!(worst.relative < 1 && relative < 0.5)) return std::nullopt;
  return FunctionError{relative, worst.absolute};
}

template <EndType End>
Set<End> by_products(const Model& model, const Set<End>& x, const Set<double>& y, Operation root,
                     int roots) {
  if (y.has_no_number() || y.is(0)) return {};
  const std::optional<FunctionError> error = error_of_products(model, x, y, root, roots);
  if (!error) return Set<End>::anything(x.flags | flag::no_limit(Operation::pow));
  const Set<End> exact = image(Binary::pow, x, Set<End>{y.lo, y.hi});
  if (exact.has_no_number() || exact.is(0)) return exact;
  const Set<End> result{-highest_value(model, -exact, *error), highest_value(model, exact, *error),
                        exact.flags};
  return settled(model, flushed(model, result));
}

/// For each y = k / 32 in a range, which takes up to five square roots.
template <EndType End>
Set<End> by_square_roots(const Model& model, const Set<End>& x, const Set<double>& range) {
  // Every double from 2^47 on is such a number.
  const auto up = [](double end) {
    return std::fabs(end) < 0x1p47 ? std::ceil(end * 32) / 32 : end;
  };
  const Set<double> y{up(range.lo), -up(-range.hi)};
  if (y.has_no_number() || y.is(0)) return {};
  return by_products(model, x, y, Operation::sqrt, std::clamp(-grain_of(y), 0, 5));
}

/// For each y = k / 3 that is not whole, and rounds to a value in the range. GCC then computes that
/// power, not the rounded one. Its cbrt is assumed to be as accurate as pow.
template <EndType End>
Set<End> by_cube_root(const Model& model, const Set<End>& x, const Set<double>& range) {
  // Two epsilons cover the format's rounding of k / 3, and that of the products here.
  const auto first = [&](double end) {
    return std::ceil(3 * end - 2 * model.format.epsilon * std::fabs(3 * end));
  };
  const double least = first(range.lo);
  const double most = -first(-range.hi);
  if (!(least <= most) || (least == most && std::fmod(least, 3) == 0)) return {};
  return by_products(model, x, {-quotient_up(-least, 3.0), quotient_up(most, 3.0)}, Operation::pow,
                     1);
}

/// exp(y log x), in either base.
template <EndType End>
Set<End> by_logarithm(const Model& model, Operation log, Operation exp, const Set<End>& x,
                      const Set<End>& y) {
  return evaluated(model, exp, multiplied(model, y, evaluated(model, log, x)));
}

/// A compiler that rewrites formulas does so if the exponent is a constant, or the base a positive
/// one. Where pow may be derived, it is exp2(y log2 |x|) for every x. For negative x that may take
/// either sign, or be NaN, and 0^0 is undefined.
template <EndType End>
Set<End> raised(const Model& model, const Set<End>& x, const Set<End>& y) {
  using enum Operation;
  Set<End> result = approximated(model, pow, image(Binary::pow, x, y), exact_abs(x));
  // An operand that may overflow is still finite in other executions.
  const auto finite = [&](const Set<End>& own) {
    return Set<End>{std::max<End>(own.lo, -model.format.largest),
                    std::min<End>(own.hi, model.format.largest)};
  };
  const Set<End> bases = x.is_finite() ? x : finite(x);
  const Set<End> powers = y.is_finite() ? y : finite(y);
  if (model.rewrites_powers && !bases.has_no_number() && !powers.has_no_number()) {
    if (bases.hi > 0) {
      // The compiler takes the logarithm, so it does not flush a subnormal base.
      const End least = std::min<End>(bases.hi, std::numeric_limits<double>::denorm_min());
      const Set<End> base{std::max(bases.lo, least), bases.hi};
      result = hull(result, by_logarithm(model, log, exp, base, powers));
      result = hull(result, by_logarithm(model, log2, exp2, base, powers));
    }
    result = hull(result, by_square_roots(model, bases, in_doubles(powers)));
    result = hull(result, by_cube_root(model, bases, in_doubles(powers)));
  }
  if (!model.functions[pow].may_be_derived) return settled(model, result);
  if (x.has(0) && y.has(0)) return Set<End>::anything(result.flags | flag::no_limit(pow));
  const Set<End> size = by_logarithm(model, log2, exp2, exact_abs(x), y);
  const Set<End> other = x.lo < 0 ? hull(size, -size).with(flag::nan | flag::domain) : size;
  return settled(model, hull(result, other));
}

/// For the functions of two arguments. Their limits go by the magnitudes of both.
template <EndType End>
Set<End> evaluated(const Model& model, Binary operation, const Set<End>& a, const Set<End>& b) {
  if (operation == Binary::pow) return raised(model, a, b);
  const Set<End> exact = image(operation, a, b);
  const std::optional<Operation> limit = function_of(operation).limit;
  if (!limit) return rounded(model, exact);
  Set<End> result = approximated(model, *limit, exact, hull(exact_abs(a), exact_abs(b)));
  // Claim: a step that sees a subnormal rest as 0 stops there, as glibc's does. That is the right
  // rest unless the divisor is at most twice as large.
  if (*limit == Operation::fmod && exact_abs(b).lo < 2 * model.flush_below) {
    result = hull(result, Set<End>{-model.flush_below, model.flush_below});
  }
  if (operation != Binary::atan2) return settled(model, result);
  if (model.functions[*limit].may_be_derived) result = hull(result, derived_angle(model, a, b));
  // glibc sees by their bits that two subnormals are not 0, and then divides them as flushed.
  const bool may_be_nan = model.flush_below > 0 && a.has(0) && b.has(0) && !a.is(0) && !b.is(0);
  return settled(model, may_be_nan ? result.with(flag::nan | flag::division_by_zero) : result);
}

}  // namespace errbound::detail
