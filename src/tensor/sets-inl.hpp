// The rules for one rounding, in lanes. For ordinary numbers they give the ends that
// rules/rounding.hpp does; the scalar rules take all others.

#include "rules/band.hpp"
#include "tensor/exp-inl.hpp"
#include "tensor/node.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

using Real = Lanes;
#include "rules/band-inl.hpp"

struct Ends {
  Lanes lo;
  Lanes hi;
};

HWY_INLINE Ends ends_at(const Block& x, std::size_t i) { return {load(x.lo + i), load(x.hi + i)}; }
HWY_INLINE Pair reference_at(const Block& x, std::size_t i) {
  return {load(x.reference + i), load(x.low + i)};
}
HWY_INLINE Ends operator-(Ends x) { return {-x.hi, -x.lo}; }
HWY_INLINE Ends hull(Ends a, Ends b) { return {min(a.lo, b.lo), max(a.hi, b.hi)}; }
HWY_INLINE Ends where(Mask mask, Ends a, Ends b) {
  return {where(mask, a.lo, b.lo), where(mask, a.hi, b.hi)};
}
HWY_INLINE Pair where(Mask mask, Pair a, Pair b) {
  return {where(mask, a.high, b.high), where(mask, a.low, b.low)};
}
HWY_INLINE Lanes size_of(Ends x) { return max(abs(x.lo), abs(x.hi)); }
HWY_INLINE Ends sizes_of(Ends x) { return {max(max(x.lo, -x.hi), 0), size_of(x)}; }
HWY_INLINE Mask is(Ends x, double value) { return x.lo == value && x.hi == value; }

HWY_INLINE void put(const Planes<double*>& out, std::size_t i, Ends x, Pair reference) {
  store(reference.high, out.reference + i);
  store(reference.low, out.low + i);
  store(x.lo, out.lo + i);
  store(x.hi, out.hi + i);
  store(0, out.flags + i);
}

/// The host's products of such numbers neither overflow nor lose their residuals.
inline constexpr double least_ordinary = 0x1p-450;
inline constexpr double largest_ordinary = 0x1p450;

HWY_INLINE Mask is_ordinary(Lanes x) {
  return abs(x) <= largest_ordinary && (abs(x) >= least_ordinary || x == 0);
}
HWY_INLINE Mask is_ordinary(const Block& x, std::size_t i) {
  return is_ordinary(load(x.lo + i)) && is_ordinary(load(x.hi + i)) &&
         abs(load(x.reference + i)) <= largest_ordinary && !has_bits(load(x.flags + i));
}
HWY_INLINE Mask fits(const FormatInfo& format, Ends x) {
  return abs(x.lo) <= format.largest && abs(x.hi) <= format.largest;
}

HWY_INLINE Ends flushed_below(double least, Ends x) {
  if (least == 0) return x;
  return {where(!(x.lo > 0 && x.lo < least), x.lo), where(!(x.hi < 0 && x.hi > -least), x.hi)};
}

/// For a format narrower than the host's.
HWY_INLINE Lanes format_up(const FormatInfo& format, Lanes x) {
  const Lanes gap = gap_at(format, x);
  return ceil(x * inverse_of_power(gap)) * gap;
}

HWY_INLINE Lanes highest_rounding(const Model& model, Lanes hi) {
  const Lanes next = format_up(model.format, hi);
  if (model.directed) return next;
  const Lanes error = max(binade(hi) * model.operation.unit, model.operation.tiny);
  // The product covers the host's rounding of the sum.
  const Lanes within = min(next, mul_add(abs(hi) + error, 0x1p-51, hi + error));
  return model.may_truncate ? where(hi < 0, next, within) : within;
}

/// Unless the result `fits`, it means nothing.
HWY_INLINE Ends rounded(const Model& model, Ends exact) {
  const Ends x = flushed_below(model.flush_below, exact);
  if (model.format.format == Format::f64) return x;
  return {-highest_rounding(model, -x.lo), highest_rounding(model, x.hi)};
}

HWY_INLINE Ends exact_product(Ends a, Ends b) {
  const auto highest = [b](Ends x) HWY_ATTR {
    return max(product_up(x.hi, where(x.hi >= 0, b.hi, b.lo)),
               product_up(x.lo, where(x.lo >= 0, b.hi, b.lo)));
  };
  return {-highest(-a), highest(a)};
}

HWY_INLINE Ends multiplied(const Model& model, Ends a, Ends b) {
  const Ends exact = exact_product(a, b);
  const Mask by_one = (a.lo == a.hi && abs(a.lo) == 1) || (b.lo == b.hi && abs(b.lo) == 1);
  return where(by_one, exact, rounded(model, exact));
}

/// Every value within the error of a member, for `relative` up to 1.
HWY_INLINE Ends widened_by(const Model& model, Ends x, Lanes relative, Lanes absolute) {
  const auto highest = [&](Lanes end) HWY_ATTR {
    // The last term is for the host's own underflow.
    return sum_up(end, padded(relative * max(abs(end), model.format.smallest_normal) + absolute) +
                           std::numeric_limits<double>::denorm_min());
  };
  return {-highest(-x.lo), highest(x.hi)};
}

/// The typical error, as in Planes.
struct Moments {
  Lanes variance;
  Lanes common;
  Lanes bias;
};

HWY_INLINE Moments moments_at(const Block& x, std::size_t i) {
  return {load(x.variance + i), load(x.common + i), load(x.bias + i)};
}
HWY_INLINE void store(Moments x, const Planes<double*>& out, std::size_t i) {
  store(x.variance, out.variance + i);
  store(x.common, out.common + i);
  store(x.bias, out.bias + i);
}
HWY_INLINE Moments operator+(Moments a, Moments b) {
  return {a.variance + b.variance, a.common + b.common, a.bias + b.bias};
}
HWY_INLINE Moments operator*(Moments x, Lanes slope) {
  return {x.variance * slope * slope, x.common * slope, x.bias * abs(slope)};
}
HWY_INLINE Moments where(Mask mask, Moments a, Moments b) {
  return {where(mask, a.variance, b.variance), where(mask, a.common, b.common),
          where(mask, a.bias, b.bias)};
}
HWY_INLINE Moments where(Mask mask, Moments x) { return where(mask, x, {0, 0, 0}); }
HWY_INLINE Moments noise_of(Lanes deviation) { return {deviation * deviation, 0, 0}; }
/// An error that many elements have alike.
HWY_INLINE Moments shared(Lanes deviation) { return {deviation * deviation, deviation, 0}; }
HWY_INLINE Lanes mean_square(Moments x) { return x.variance + x.bias * x.bias; }
HWY_INLINE Lanes plausible_error(Moments x) { return plausible_deviations * sqrt(mean_square(x)); }

/// A mean error of this size, in the direction in which the model rounds x.
HWY_INLINE Moments lean_of(const Model& model, Lanes x, Lanes size) {
  const bool is_inward = model.rounding == Rounding::nearest || model.rounding == Rounding::zero;
  return {0,
          is_inward                          ? copysign(size, -x)
          : model.rounding == Rounding::down ? -size
                                             : size,
          size};
}

/// Of rounding a result x.
HWY_INLINE Moments rounding_of(const Model& model, Lanes x) {
  const Lanes gap = gap_at(model.format, x);
  Moments own{max(gap * gap * (1.0 / 12), least_variance), 0, 0};
  if (model.directed || model.may_truncate) own = own + lean_of(model, x, gap * 0.5);
  const Mask may_flush = abs(x) < model.flush_below;
  if (any(may_flush)) own = own + where(may_flush, Moments{x * x * 0.25, -x * 0.5, abs(x) * 0.5});
  return own;
}

/// Gives results that are in `out` their errors: none if exact, and unknown near overflow.
HWY_INLINE void put(const Planes<double*>& out, std::size_t i, const Model& model, Moments x) {
  const Lanes reference = load(out.reference + i);
  const Lanes room = (model.format.largest - abs(reference)) * (1 / plausible_deviations);
  x.variance = where(room > 0 && mean_square(x) <= room * room, x.variance, not_a_number);
  store(where(!(load(out.lo + i) == reference && load(out.hi + i) == reference), x), out, i);
}

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
