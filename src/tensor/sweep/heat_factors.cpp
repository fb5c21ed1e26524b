// These are few, so they take the rules of the precise engine.

#include "tensor/sweep/heat_factors.hpp"

#include <algorithm>
#include <array>

#include "rules/operations.hpp"

namespace errbound::detail::sweep {
namespace {

using Values = Set<Wide>;

/// Far from the subnormals and from overflow, and known to within a small share.
bool is_tame(const Values& values) {
  const Set<double> x = in_doubles(values);
  return x.is_finite() && 0x1p-100 <= x.lo && x.hi <= 0x1p20 && x.hi <= 1.125 * x.lo;
}

Factor factor_of(const Values& values, DoubleDouble centre, bool is_wide) {
  const double low = is_wide ? centre.low : 0;
  const Wide up = sum_up(sum_up(values.hi, Wide(-centre.high)), Wide(-low));
  const Wide down = sum_up(sum_up(-values.lo, Wide(centre.high)), Wide(low));
  return {centre.high, low, std::max(double_up(up), 0.0), std::max(double_up(down), 0.0)};
}

/// The sums of 1, of `second` and of each number of `others`.
///
/// Claim: any grouping ends in one addition of two parts, and this tries every split. That is
/// tighter than the charge of an open sum, which limits it too.
std::array<Values, heat_kinds> divisors_of(const Model& model, const Values& second,
                                           const Values& others) {
  // A part has 1 if bit 0 of its index is set, `second` if bit 1 is, and index / 4 others.
  std::array<Values, 4 * heat_kinds> parts{{{}, Values::point(1), second, {}, others}};
  for (std::size_t whole = 3; whole < parts.size(); ++whole) {
    for (std::size_t first = 1; 2 * first <= whole; ++first) {
      if ((first & ~whole & 3) != 0 || whole == 4) continue;
      parts[whole] = hull(parts[whole], added(model, parts[first], parts[whole - first]));
    }
  }
  const auto term = [&](const Values& x) { return as_addend(model, closed_terms(x)); };
  auto open = merged(term(Values::point(1)), term(second));
  std::array<Values, heat_kinds> divisors;
  for (std::size_t k = 0; k < heat_kinds; ++k) {
    const Values charged = closed(model, open);
    divisors[k] = {std::max(charged.lo, parts[4 * k + 3].lo),
                   std::min(charged.hi, parts[4 * k + 3].hi), charged.flags};
    open = merged(open, term(others));
  }
  return divisors;
}

/// The error of dividing by some divisors, and the dividends for which it holds.
struct DivisionLimit {
  FunctionError error{};
  Set<double> dividends{0, infinity};
};

std::optional<DivisionLimit> division_limit(const Model& model, const Set<double>& divisors) {
  const Accuracy& accuracy = model.functions[Operation::divide];
  if (accuracy.kind == Accuracy::Kind::correctly_rounded) return DivisionLimit();
  for (const Limit& limit : accuracy.limits) {
    if (divisors.lo < limit.from || limit.to < divisors.hi) continue;
    const Set<double> dividends{limit.from, std::min(limit.to, model.format.largest)};
    const FunctionError error = function_error(model, accuracy, dividends).value();
    // A limit that depends on the dividend would be too wide for most.
    if (error.relative != function_error(model, accuracy, divisors).value().relative ||
        error.relative > 0x1p-4) {
      break;
    }
    return DivisionLimit{error, dividends};
  }
  return std::nullopt;
}

}  // namespace

DoubleDouble real_outer_weight(const Model& model, double alpha, double dt) {
  const auto held = [&](double x) {
    return DoubleDouble{round_to(model.format.format, {x}, Rounding::nearest)};
  };
  return held(alpha) * held(dt);
}

std::optional<HeatFactors> heat_factors(const Model& model, const Allowances& allowed,
                                        std::size_t width, double alpha, double dt) {
  const auto scalar = [&](double x) { return read(model, literal_set<Wide>(model, {x})); };
  const Values outer = multiplied(model, scalar(alpha), scalar(dt));
  if (!is_tame(outer)) return std::nullopt;
  const auto divisors = divisors_of(model, -divided(model, outer, Values::point(4)), outer);
  const Values& inner = divisors.front();
  if (!is_tame(inner)) return std::nullopt;

  const DoubleDouble real_outer = real_outer_weight(model, alpha, dt);
  DoubleDouble real_divisor = DoubleDouble{1} + real_outer * DoubleDouble{-0.25};
  HeatFactors factors{static_cast<std::ptrdiff_t>(width),
                      factor_of(inner, real_divisor, allowed.is_wide),
                      factor_of(outer, real_outer, allowed.is_wide)};
  factors.outer_is_power_of_two = outer.is(binade(real_outer.high));
  factors.largest_dividend = allowed.operations.largest;
  for (std::size_t k = 0; k < heat_kinds; ++k, real_divisor = real_divisor + real_outer) {
    const Values inverses = exact_quotient(Values::point(1), divisors[k]);
    const Values reciprocals = approximated(model, Operation::reciprocal, inverses, divisors[k]);
    const std::optional<DivisionLimit> limit = division_limit(model, in_doubles(divisors[k]));
    if (!is_tame(reciprocals) || !limit) return std::nullopt;
    const auto [relative, absolute] = limit->error;
    const Values errors{-sum_up(Wide(relative), Wide(-1.0)), sum_up(Wide(relative), Wide(1.0))};
    const DoubleDouble centre = DoubleDouble{1} / real_divisor;
    const Factor reciprocal = factor_of(reciprocals, centre, allowed.is_wide);
    const Factor quotient = factor_of(exact_product(inverses, errors), centre, allowed.is_wide);
    const double rounding = centre.high * allowed.operations.unit() / 2 / allowed.host_padding;
    factors.reciprocals.set(kind::computed + k, reciprocal);
    factors.quotients.set(kind::computed + k, quotient);
    factors.either_way.set(
        kind::computed + k,
        {reciprocal.centre, reciprocal.low, std::max(reciprocal.up, quotient.up - rounding),
         std::max(reciprocal.down, quotient.down - rounding)});
    factors.excess = std::max(factors.excess,
                              (1 + std::max(reciprocal.up, quotient.up) / centre.high) * padding);
    factors.quotient_error = {std::max(factors.quotient_error.relative, relative),
                              std::max(factors.quotient_error.absolute, absolute * allowed.scale)};
    factors.least_dividend = std::max(factors.least_dividend, limit->dividends.lo * allowed.scale);
    factors.largest_dividend =
        std::min({factors.largest_dividend, limit->dividends.hi * allowed.scale,
                  allowed.operations.largest / (2 * double_up(reciprocals.hi))});
  }
  return factors;
}

}  // namespace errbound::detail::sweep
