#include "bulk/softmax/spreads.hpp"

#include <array>
#include <cmath>

#include "number/sample_rounding.hpp"
#include "rules/upper.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bulk/softmax/spreads.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "bulk/softmax/weights-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::bulk::softmax::HWY_NAMESPACE {

/// Half the runs lose a value that may be flushed.
constexpr double flush_variance = 0.27;

HWY_INLINE V squared(V x) { return x * x; }

/// x over a size that is no smaller, or 0 where the square of that would underflow.
HWY_INLINE V share_of(V x, V per_size) {
  const V share = x * per_size;
  return hn::IfThenElseZero(share > all(0x1p-200), share);
}

void weigh_all(const Rules& rules, double top, std::span<const double> values,
               TypicalWeights& weights) {
  const Grid& grid = rules.weights;
  Grid arguments = rules.arguments;
  arguments.smallest_subnormal = std::max(arguments.smallest_subnormal, 0x1p-200);
  for (std::size_t i = 0; i < values.size(); i += lanes()) {
    const Distances distances = distances_of(load(&values[i]), top);
    const Pair distance = distances.near;
    const V weight = hn::IfThenZeroElse(distances.is_far, scaled_exp<false>(-distance).high);
    const V argument_gap = gap_at(arguments, distance.high);
    const Mask is_exact =
        hn::And(distances.is_exact, multiple_up(distance.high, argument_gap) == distance.high);
    const V per_size = all(1) / hn::Max(weight, all(grid.smallest_normal));
    const V share = share_of(weight, per_size);
    const V roundings = squared(hn::IfThenZeroElse(is_exact, argument_gap) * share) +
                        squared(gap_at(grid, weight) * per_size);
    // The quarter of the limit that all calls share cancels, unless the weight is subnormal.
    const V quarters = hn::IfThenElse(weight < all(grid.smallest_normal), all(2), all(1));
    const V limit = exp_error_at(rules, distances, false);
    const V flush = hn::IfThenElseZero(weight < all(grid.flush_below), squared(share));
    const V variance = roundings * all(rounding_variance) + quarters * squared(limit * all(0.25)) +
                       flush * all(flush_variance);
    store(weight, &weights.values[i]);
    store(hn::IfThenZeroElse(distances.is_masked, variance), &weights.variances[i]);
  }
}

/// The error of rounding x to a whole number.
HWY_INLINE V rounding_of(V x) { return hn::Round(x) - x; }

Additions add_all(const Rules& rules, std::span<const double> terms) {
  V total = all(0);
  V count = all(0);
  for (std::size_t i = 0; i < terms.size(); i += lanes()) {
    total = total + load(&terms[i]);
    count = count + hn::IfThenElseZero(load(&terms[i]) > all(0), all(1));
  }
  Additions additions{total_of(total), static_cast<std::size_t>(total_of(count))};
  if (additions.total < 0x1p-100 * scale) return additions;
  const V per_gap = all(1 / (detail::binade(additions.total) * rules.weights.epsilon));
  // The running totals are looked at 32 times.
  const std::size_t stretch = padded(terms.size() / 32 + 1);
  V whole = all(0);
  V halves = all(0);
  V quarters = all(0);
  for (std::size_t first = 0; first < terms.size(); first += stretch) {
    for (std::size_t i = first; i < std::min(first + stretch, terms.size()); i += lanes()) {
      const V gaps = load(&terms[i]) * per_gap;
      whole = whole + rounding_of(gaps);
      halves = halves + rounding_of(gaps * all(2));
      quarters = quarters + rounding_of(gaps * all(4));
    }
    for (const double drift : {total_of(whole), total_of(halves) / 2, total_of(quarters) / 4}) {
      if (std::fabs(drift) > std::fabs(additions.drift)) additions.drift = drift;
    }
  }
  return additions;
}

double write_all(const Rules& rules, const TypicalWeights& weights, const Shared& shared,
                 std::span<Band> bands) {
  const Grid& grid = rules.weights;
  const V per_total = all(1 / shared.total);
  const V least_step = all(detail::least_double * scale);
  // In f64 the reference is itself rounded.
  const bool whole_gap = rules.stored.directed || rules.stored.may_truncate ||
                         rules.stored.format.format == Format::f64;
  V shares = all(0);
  std::array<double, most_lanes> spreads{};
  std::array<double, most_lanes> slacks{};
  for (std::size_t i = 0; i < bands.size(); i += lanes()) {
    const V weight = load(&weights.values[i]);
    const V own = load(&weights.variances[i]);
    const V quotient = weight * per_total;
    const V size = hn::Max(quotient, all(grid.smallest_normal));
    const V per_size = all(1) / size;
    const V share = squared(share_of(quotient, per_size));
    // A weight's own error is in the denominator too, where it cancels.
    const Mask is_one = weight == all(scale);
    const V alike = hn::IfThenElse(is_one, all(shared.tops),
                                   hn::IfThenElse(weight == all(shared.commonest.weight),
                                                  all(shared.commonest.count), all(1)));
    const V kept = hn::NegMulAdd(quotient * alike, all(2 / scale), all(1));
    const V weight_size = hn::Max(weight, all(grid.smallest_normal)) * per_total * per_size;
    const V division =
        hn::MulAdd(all(shared.division.absolute * scale), per_size, all(shared.division.relative));
    const Mask may_flush = quotient < all(grid.flush_below);
    const V common = share * all(shared.variance);
    const V variance = hn::Max(hn::MulAdd(own * kept, squared(weight_size), common), all(0)) +
                       hn::IfThenZeroElse(is_one, squared(gap_at(grid, quotient) * per_size)) *
                           all(rounding_variance) +
                       squared(division * all(0.25)) +
                       hn::IfThenElseZero(may_flush, share * all(flush_variance));
    const Mask is_masked = own == all(0);
    const V spread = hn::IfThenZeroElse(is_masked, hn::Max(hn::Sqrt(variance) * size, least_step));
    V rounding =
        gap_at(rules.outputs, hn::MulAdd(spread, all(12), quotient)) * all(whole_gap ? 1 : 0.5);
    rounding =
        hn::Max(rounding, hn::IfThenElseZero(quotient < all(rules.outputs.flush_below), quotient));
    const V bias = hn::IfThenElse(may_flush, all(0.5), all(std::fabs(shared.bias)));
    shares = shares + hn::IfThenElseZero(hn::AndNot(is_masked, variance > all(0)),
                                         hn::Min(common / variance, all(1)));
    store(spread * all(1 / scale), spreads.data());
    store(hn::MulAdd(quotient, bias + bias, rounding) * all(1 / scale), slacks.data());
    for (std::size_t lane = 0; lane < std::min(lanes(), bands.size() - i); ++lane) {
      bands[i + lane] = {spreads[lane], slacks[lane]};
    }
  }
  return total_of(shares);
}

}  // namespace errbound::bulk::softmax::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::bulk::softmax {

HWY_EXPORT(weigh_all);
HWY_EXPORT(add_all);
HWY_EXPORT(write_all);

void weigh(const Rules& rules, double top, std::span<const double> values,
           TypicalWeights& weights) {
  weights.values.resize(values.size());
  weights.variances.resize(values.size());
  HWY_DYNAMIC_DISPATCH(weigh_all)(rules, top, values, weights);
}

Additions add_up(const Rules& rules, std::span<const double> terms) {
  return HWY_DYNAMIC_DISPATCH(add_all)(rules, terms);
}

double write_bands(const Rules& rules, const TypicalWeights& weights, const Shared& shared,
                   std::span<Band> bands) {
  return HWY_DYNAMIC_DISPATCH(write_all)(rules, weights, shared, bands);
}

}  // namespace errbound::bulk::softmax
#endif
