// Quotients and functions, element by element, and the choice of each operation's rule.

#include <algorithm>
#include <cmath>

#include "number/sample_functions.hpp"
#include "rules/host_image.hpp"
#include "tensor/operations.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/functions.cpp"
#include <hwy/foreach_target.h>

#include "tensor/limits-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

/// The divisor is positive.
HWY_INLINE Ends exact_quotient(Ends a, Ends b) {
  const auto highest = [b](Lanes x) HWY_ATTR { return quotient_up(x, where(x >= 0, b.lo, b.hi)); };
  return {-highest(-a.lo), highest(a.hi)};
}

void divide(const Step& step) {
  const Model& model = step.node.model();
  const Block& a = step.in[0];
  const Block& b = step.in[1];
  for (std::size_t i = 0; i < step.count; i += lanes) {
    const Ends dividend = flushed_below(model.flush_below, ends_at(a, i));
    const Ends divisor = flushed_below(model.flush_below, ends_at(b, i));
    const Mask is_negative = divisor.hi < 0;
    const Ends x = where(is_negative, -dividend, dividend);
    const Ends y = where(is_negative, -divisor, divisor);
    const Allowance of_quotient = allowance_of(model, Operation::divide, hull(sizes_of(x), y));
    const Allowance of_inverse = allowance_of(model, Operation::reciprocal, y);
    const Ends inverse =
        approximated(model, Operation::reciprocal, exact_quotient({1, 1}, y), of_inverse);
    const Ends result =
        hull(approximated(model, Operation::divide, exact_quotient(x, y), of_quotient),
             multiplied(model, x, inverse));
    const Pair reference = reference_at(a, i) / reference_at(b, i);
    put(step.out, i, result, reference);
    const Mask is_done = is_ordinary(a, i) && is_ordinary(b, i) && y.lo > 0 &&
                         of_quotient.is_known && of_inverse.is_known &&
                         fits(model.format, inverse) && is_ordinary(inverse.lo) &&
                         fits(model.format, result) && abs(reference.high) < infinity;
    for_each_in(!is_done, i, step.count, [&](std::size_t j) {
      put(step.out, j, step.node.target,
          ScalarRules::apply(step.node.target, Binary::divide, step.operand(0, j),
                             step.operand(1, j)));
    });
    if (!step.with_band) continue;
    const Lanes first = load(a.reference + i);
    const Lanes second = load(b.reference + i);
    const Lanes over = 1 / second;
    const Lanes quotient = first * over;
    const Moments of_second = moments_at(b, i);
    Moments errors =
        (moments_at(a, i) + of_second * -quotient) * over + rounding_of(model, quotient) +
        approximation_of(model, over, limit_at(model, Operation::reciprocal, second, over)) *
            first +
        noise_of(limit_share * limit_at(model, Operation::divide, second, quotient));
    // Beside a pole, errors have no typical size.
    errors.variance =
        where(plausible_error(of_second) < abs(second) && abs(over) <= model.format.largest,
              errors.variance, not_a_number);
    put(step.out, i, model, errors);
  }
}

/// The slope of a function as far as a device may be from x, where it may be steeper.
double steepest_slope(Operation operation, double x, double value, double variance) {
  if (variance == 0) return 0;
  const double slope = slope_of(operation, x, value);
  const double further = 4 * std::sqrt(variance);
  if (further <= 0x1p-10 * straight_stretch(operation, x, value)) return slope;
  const double up = libm_function(operation, x + further) - value;
  const double down = libm_function(operation, x - further) - value;
  return std::copysign((std::fabs(up) < std::fabs(down) ? down : up + 0 * down) / further, slope);
}

/// `host_image` in vectors, with its assumption and its claim. f64 goes through MPFR.
void evaluate(const Step& step, Operation operation) {
  const Model& model = step.node.model();
  const Accuracy& accuracy = model.functions[operation];
  const bool is_wave = function_of(operation).graph == Graph::wave;
  const bool by_host =
      !step.node.is_wide() && !accuracy.may_be_derived && (is_wave || is_monotone(operation));
  const Block& x = step.in[0];
  for (std::size_t i = 0; i < step.count; i += lanes) {
    const Ends read = flushed_below(model.flush_below, ends_at(x, i));
    Mask is_done = is_ordinary(x, i) && all_lanes(by_host);
    if (any(is_done)) {
      std::array<double, lanes> at_reference = each_of(load(x.reference + i));
      std::array<double, lanes> at_lo = each_of(read.lo);
      std::array<double, lanes> at_hi = each_of(read.hi);
      for (std::size_t j = 0; j < lanes; ++j) {
        const double reference = at_reference[j];
        at_reference[j] = libm_function(operation, reference);
        for (double* end : {&at_lo[j], &at_hi[j]}) {
          *end = *end == reference ? at_reference[j] : libm_function(operation, *end);
        }
      }
      const Lanes first = load(at_lo.data());
      const Lanes second = load(at_hi.data());
      const Lanes angle = (read.hi - read.lo) * function_of(operation).pace;
      const Lanes bend = is_wave ? padded(angle * angle * 0.125) : 0;
      const auto highest = [&](Lanes end) HWY_ATTR {
        return end + (abs(end) * (2 * library_error<double>)+bend);
      };
      const Ends image{-highest(-min(first, second)), highest(max(first, second))};
      const Allowance allowance = allowance_of(model, operation, sizes_of(read));
      const Ends result = approximated(model, operation, image, allowance);
      put(step.out, i, result, {load(at_reference.data()), 0});
      // The host's own underflow is no exact 0, nor can it tell other exact results.
      const auto is_clear = [&](Lanes argument, Lanes value) HWY_ATTR {
        const Mask may_be_exact = format_up(model.format, value) == value &&
                                  all_lanes(accuracy.kind == Accuracy::Kind::correctly_rounded);
        return (abs(value) >= least_ordinary && abs(value) < infinity && !may_be_exact) ||
               (value == 0 && argument == 0);
      };
      is_done = is_done && is_clear(read.lo, first) && is_clear(read.hi, second) &&
                bend < 0x1p-30 && allowance.is_known && fits(model.format, result);
    }
    for_each_in(!is_done, i, step.count, [&](std::size_t j) {
      put(step.out, j, step.node.target,
          ScalarRules::apply(step.node.target, operation, step.operand(0, j)));
    });
    if (!step.with_band) continue;
    const Lanes value = load(step.out.reference + i);
    const Moments of_argument = moments_at(x, i);
    std::array<double, lanes> slopes = each_of(mean_square(of_argument));
    std::array<double, lanes> limits =
        each_of(limit_at(model, operation, load(x.reference + i), value));
    for (std::size_t j = 0; j < lanes && i + j < step.count; ++j) {
      const double argument = x.reference[i + j];
      const double own = step.out.reference[i + j];
      slopes[j] = steepest_slope(operation, argument, own, slopes[j]);
      if (accuracy.may_be_derived) {
        limits[j] = derived_limit(model, operation, argument, own);
      }
    }
    put(step.out, i, model,
        of_argument * load(slopes.data()) + approximation_of(model, value, load(limits.data())));
  }
}

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::detail::tuned {
namespace {

HWY_EXPORT(divide);
HWY_EXPORT(evaluate);

/// For the operations that have no vector rule. Their band comes from sampled numbers.
/// `Which` are the operands' places.
template <std::size_t... Which, class Kind>
requires std::is_enum_v<Kind> Handle by_scalars(Kind operation, std::vector<Handle> operands) {
  const auto rule = [operation](const Step& step) {
    const Target target = step.node.target;
    for (std::size_t i = 0; i < step.count; ++i) {
      put(step.out, i, target, ScalarRules::apply(target, operation, step.operand(Which, i)...));
      if (!step.with_band) continue;
      put(step.out, i,
          Rules<Sample>::apply(target, operation,
                               sample_at(*step.node.operands[Which], step.in[Which], i)...)
              .value);
    }
  };
  return finished(mapped(std::move(operands), rule));
}

}  // namespace

void divide(const Step& step) { HWY_DYNAMIC_DISPATCH(divide)(step); }

Handle apply(Unary operation, const Handle& x) {
  if (operation == Unary::negate) return opposite(x);
  if (operation == Unary::abs) return extreme_of(Binary::max, x, nullptr);
  if (!is_store(operation)) return by_scalars<0>(operation, {closed(x)});
  return convert(x->target, convert({x->context().memory(operation), false, Rounding::nearest}, x));
}

Handle apply(Operation operation, const Handle& x) {
  const Handle node = mapped({closed(x)}, [operation](const Step& step) {
    HWY_DYNAMIC_DISPATCH(evaluate)(step, operation);
  });
  node->terms_each = terms_of_a_function;
  return finished(node);
}

Handle apply(Binary operation, const Handle& a, const Handle& b) {
  if (operation == Binary::add || operation == Binary::subtract) {
    return gathered(a, b, operation == Binary::subtract);
  }
  if (operation == Binary::multiply) return products_of(factors_of(a, b, false));
  if (operation >= Binary::pow) return by_scalars<0, 1>(operation, {closed(a), closed(b)});
  if (operation != Binary::divide) return extreme_of(operation, a, b);
  return finished(mapped({closed(a), closed(b)}, divide));
}

}  // namespace errbound::detail::tuned
#endif
