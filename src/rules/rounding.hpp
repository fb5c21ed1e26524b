#pragma once

// What rounding and flushing may do to a set. docs/proofs/rules.md has the proofs in full.
//
// Every rule keeps one invariant: a set holds the value in each allowed execution, and whatever
// that value becomes if it is kept in a wider format and rounded later.

#include <algorithm>
#include <limits>

#include "rules/model.hpp"
#include "rules/set.hpp"

namespace errbound::detail {

/// Claim: flushing replaces a subnormal by zero and changes nothing else (OpenCL C, 7.5.3).
template <EndType End>
Set<End> flushed_below(double least, Set<End> x) {
  if (x.lo > 0 && x.lo < least) x.lo = 0;
  if (-least < x.hi && 0 > x.hi) x.hi = 0;
  return x;
}

template <EndType End>
Set<End> flushed(const Model& model, const Set<End>& x) {
  return flushed_below(model.flush_below, x);
}

/// Keeps the reasons only where they explain something. Where the compiler assumes finite values,
/// one that is not makes the behaviour undefined.
template <EndType End>
Set<End> explained(const Model& model, const Set<End>& x) {
  if (x.is_finite()) return {x.lo, x.hi, 0};
  const Flags flags = (x.flags & ~flag::nan) != 0 ? x.flags : x.flags | flag::overflow;
  if (model.assumes_finite) return Set<End>::anything(flags | flag::finite_assumed);
  return {x.lo, x.hi, flags};
}

/// An infinity, exact or not, may instead be the largest number if the device saturates, and NaN if
/// the format has none. Where it has no NaN either, that may become any number: CUDA gives the
/// largest, and ml_dtypes a zero.
template <EndType End>
Set<End> overflowed(const Model& model, Set<End> x) {
  if (x.may_be_nan() && model.format.specials == Specials::none) {
    x = hull(x, {-model.format.largest, model.format.largest});
  }
  if (!x.has_infinity()) return x;
  if (model.overflow != Overflow::infinite) {
    x.lo = std::min<End>(x.lo, model.format.largest);
    x.hi = std::max<End>(x.hi, -model.format.largest);
  }
  return x.with(model.format.has_infinity ? 0 : flag::nan);
}

/// A result.
template <EndType End>
Set<End> settled(const Model& model, const Set<End>& x) {
  return explained(model, overflowed(model, x));
}

/// An operand, as an operation may see it.
template <EndType End>
Set<End> read(const Model& model, const Set<End>& x) {
  return explained(model, flushed(model, x));
}

/// Claim: no x <= hi rounds to more than this, in the format, in a wider one, or not at all.
/// Each rounding is monotone, so only hi matters. It passes no value of the format, and it moves by
/// at most the error of model.cpp, where the gap at hi is set by its binade.
template <EndType End>
End highest_rounding(const Model& model, const End& hi) {
  const double outer = double_up(hi);
  const double next = format_up(model.format, outer);
  if (model.directed || (model.may_truncate && outer < 0) || next == infinity || next == hi)
    return next;
  const double error =
      std::max(product_up(binade(outer), model.operation.unit), model.operation.tiny);
  const End within_doubles = std::max<End>(hi, std::numeric_limits<double>::lowest());
  return std::min<End>(next, sum_up(within_doubles, End(error)));
}

/// The results of a correctly rounded operation whose real results are `exact`.
/// A device may flush a result that is subnormal before rounding.
template <EndType End>
Set<End> rounded(const Model& model, const Set<End>& exact) {
  const Set<End> x = flushed(model, exact);
  return settled<End>(
      model, {-highest_rounding<End>(model, -x.lo), highest_rounding(model, x.hi), x.flags});
}

/// A number in memory, which a conversion may have to round.
template <EndType End>
Set<End> input_set(const Model& model, double stored) {
  if (std::isnan(stored)) return Set<End>::only_nan(flag::input_not_finite);
  const Set<End> x = Set<End>::point(stored);
  if (std::isinf(stored)) return x.with(flag::input_not_finite);
  return format_up(model.format, stored) == stored ? x : rounded(model, x);
}

/// A constant stands for its written value, and for that value rounded to the format, directly or
/// by way of a wider one.
template <EndType End>
Set<End> literal_set(const Model& model, Nearest written) {
  const bool is_held =
      written.side == 0 &&
      (!std::isfinite(written.value) || format_up(model.format, written.value) == written.value);
  if (is_held) return overflowed(model, input_set<End>(model, written.value));
  Set<double> x{below(written), above(written)};
  const auto admit = [&x](double value) { x = hull(x, Set<double>::point(value)); };
  const Format own = model.format.format;
  for (const FormatInfo& wider : formats) {
    if (!holds(wider.format, own)) continue;
    const double first = round_to(wider.format, written, Rounding::nearest);
    admit(first);
    admit(round_to(own, nearest(first), Rounding::nearest));
  }
  if (model.directed) {
    admit(round_to(own, written, Rounding::down));
    admit(round_to(own, written, Rounding::up));
  }
  return settled(model, flushed<End>(model, {x.lo, x.hi}));
}

/// Claim: a set that holds every rounding to `held` holds those to `format` too, and whatever a
/// later rounding to `held` makes of them. Only f32 and f64 are wider by the 11 bits that model.cpp
/// assumes. By way of another narrow format, a value that was kept wide is rounded twice.
constexpr bool covers(Format held, Format format) {
  return format == held || (holds(format, Format::f32) && holds(format, held));
}

/// A conversion to a format whose roundings the set covers. It may still flush or saturate.
template <EndType End>
Set<End> carried(const Model& to, const Model& from, const Set<End>& x) {
  return settled(to, flushed(to, read(from, x)));
}

/// A change of format, between two conversion models. One that rounds leaves no infinity where the
/// device or the format has none.
template <EndType End>
Set<End> converted(const Model& to, const Model& from, const Set<End>& x) {
  if (to.format.format == from.format.format) return overflowed(to, x);
  if (covers(from.format.format, to.format.format)) return carried(to, from, x);
  const Set<End> operand = read(from, x);
  const Set<End> result = rounded(to, operand);
  const bool saturates = to.overflow == Overflow::saturate;
  if (!result.has_infinity() || to.assumes_finite || (to.format.has_infinity && !saturates))
    return result;
  const double largest = to.format.largest;
  const Set<End> held{std::max<End>(result.lo, -largest), std::min<End>(result.hi, largest),
                      saturates ? operand.flags : result.flags};
  return held.has_no_number() ? Set<End>::only_nan(held.flags) : explained(to, held);
}

}  // namespace errbound::detail
