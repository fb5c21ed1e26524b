// The rules that gather a sum's terms, in lanes; see rules/sums.hpp.

#include "rules/sums.hpp"
#include "tensor/limits-inl.hpp"
#include "tensor/operations.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

/// As in Terms. Each end is in two parts.
struct Addends {
  Pair lo;
  Pair hi;
  Lanes positive;
  Lanes negative;
  Lanes count;
  Lanes resolution;
};

HWY_INLINE Addends addends_at(const Block& x, std::size_t i, bool is_open, double flush) {
  if (is_open) {
    return {{load(x.lo + i), load(x.lo_rest + i)},
            {load(x.hi + i), load(x.hi_rest + i)},
            load(x.positive + i),
            load(x.negative + i),
            load(x.count + i),
            load(x.resolution + i)};
  }
  const Ends term = flushed_below(flush, ends_at(x, i));
  const Mask is_known = term.lo == term.hi;
  return {{term.lo, 0},
          {term.hi, 0},
          max(term.hi, 0),
          max(-term.lo, 0),
          where(!is(term, 0), 1),
          any(is_known) ? where(is_known, 1 / step_of(term.lo), infinity) : Lanes(infinity)};
}

HWY_INLINE Addends operator-(const Addends& x) {
  return {-x.hi, -x.lo, x.negative, x.positive, x.count, x.resolution};
}

HWY_INLINE Addends where(Mask mask, const Addends& a, const Addends& b) {
  return {where(mask, a.lo, b.lo),
          where(mask, a.hi, b.hi),
          where(mask, a.positive, b.positive),
          where(mask, a.negative, b.negative),
          where(mask, a.count, b.count),
          where(mask, a.resolution, b.resolution)};
}

/// The last term covers the host's roundings of the rests.
HWY_INLINE Pair tally_up(Pair a, Pair b) {
  const Pair total = exact_sum(a.high, b.high);
  return {total.high,
          a.low + b.low + total.low + (abs(a.low) + abs(b.low) + abs(total.low)) * 0x1p-50};
}

HWY_INLINE Addends merged(const Addends& a, const Addends& b) {
  const Lanes resolution = max(a.resolution, b.resolution);
  // The host adds so few steps exactly.
  const auto total = [resolution](Lanes sum) HWY_ATTR {
    return where(sum * resolution < 0x1p53, sum, sum * (1 + 0x1p-51));
  };
  return {-tally_up(-a.lo, -b.lo),        tally_up(a.hi, b.hi), total(a.positive + b.positive),
          total(a.negative + b.negative), a.count + b.count,    resolution};
}

/// Otherwise the host has overflowed, or met a number that is not finite.
HWY_INLINE Mask is_ordinary(const Addends& x) {
  return x.positive + x.negative + abs(x.lo.high) + abs(x.hi.high) < 0x1p1000;
}

HWY_INLINE void put(const Planes<double*>& out, std::size_t i, const Addends& x, Pair reference) {
  put(out, i, Ends{x.lo.high, x.hi.high}, reference);
  store(x.lo.low, out.lo_rest + i);
  store(x.hi.low, out.hi_rest + i);
  store(x.positive, out.positive + i);
  store(x.negative, out.negative + i);
  store(x.count, out.count + i);
  store(x.resolution, out.resolution + i);
}

HWY_INLINE DoubleDouble total_of(Pair x) {
  DoubleDouble total;
  for (std::size_t j = 0; j < lanes; ++j)
    total = total + detail::exact_sum(each_of(x.high)[j], each_of(x.low)[j]);
  return total;
}

/// Terms whose real sum differs from `total` by one of the offsets.
inline Terms<double> terms_around(DoubleDouble total, Set<double> offsets, double positive,
                                  double negative, std::uint64_t count, std::int32_t grain) {
  return folded({total.high, total.high, detail::sum_down(total.low, offsets.lo),
                 detail::sum_up(total.low, offsets.hi), positive, negative, count, 0, grain});
}

/// The scalar rule for any two addends.
inline Terms<double> scalar_sum(const Model& model, const Terms<double>& a,
                                const Terms<double>& b) {
  const Terms<double> first = as_addend(model, a);
  const Terms<double> second = as_addend(model, b);
  return as_addend(model, always_cancel_infinities(model, first, second)
                              ? closed_terms(Set<double>::only_nan(first.flags | second.flags))
                              : detail::merged(first, second));
}

/// At least any product that tensor cores lift, from each factor's least size but 0 and its
/// largest. The other products are within the totals. A zero counts as the smallest normal f32.
HWY_INLINE Lanes lifted_product(const Factors& factors, std::array<double, 2> least,
                                const std::array<Lanes, 2>& largest) {
  const auto lift = [](double own, const Factor& factor) {
    return own < factor.lift ? factor.lift : info(Format::f32).smallest_normal;
  };
  return padded(max(lift(least[0], factors.a) * max(largest[1], factors.b.lift),
                    lift(least[1], factors.b) * max(largest[0], factors.a.lift)));
}

/// Kahan's loop rounds each corrected term, and the total once.
HWY_INLINE Moments kahans_errors(const Model& model, Lanes total, Lanes squares) {
  return rounding_of(model, total) +
         noise_of(rounding_noise(model, 1) * (abs(total) + sqrt(squares)));
}

/// What the additions of a sum typically add to its terms' errors. `reach` is its largest partial
/// sum, and `drift` is in gaps of that.
HWY_INLINE Moments additions_of(const Model& model, Lanes total, Lanes count, Lanes reach,
                                Lanes drift, double depth) {
  const ChainErrors errors = chain_errors(model, count, drift, depth, false);
  const Lanes gap = gap_at(model.format, reach);
  // The scalars' runs carry out a short chain, besides the noise of other orders.
  const Lanes times = where(count > short_chain, 1, 2);
  Moments own = shared(errors.drift * drift_share * gap) + rounding_of(model, total);
  own.variance += own_variance(errors) * times * gap * gap;
  if (model.directed) own = own + lean_of(model, total, errors.lean * times * gap);
  if (any(reach < 0x1p60 * model.flush_below)) {
    own = own + noise_of(flush_noise(model, count, max(reach, model.flush_below)));
  }
  return own;
}

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
