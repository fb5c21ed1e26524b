// `heat` as a scheme. Insulators are hidden, so their terms are zero. The constants are few, so
// they take the rules of the precise engine.

#include <algorithm>
#include <array>
#include <cmath>

#include "number/sample_functions.hpp"
#include "tensor/sweep/scheme.hpp"
#include "tensor/threads.hpp"

namespace errbound::detail::sweep {
namespace {

using Values = Set<Wide>;

constexpr std::size_t neighbours = 4;
/// No weights total more, since the inner one is positive.
constexpr double most_weight = 20;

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

/// The sums of 1, of `second` and of one of `others` for each neighbour that is not hidden.
///
/// Claim: any grouping ends in one addition of two parts, and this tries every split. That is
/// tighter than the charge of an open sum, which limits it too.
ByKind<Values> divisors_of(const Model& model, const Values& second, const Values& others) {
  // A part has 1 if bit 0 of its index is set, `second` if bit 1 is, and index / 4 others.
  std::array<Values, 4 * (neighbours + 1)> parts{{{}, Values::point(1), second, {}, others}};
  for (std::size_t whole = 3; whole < parts.size(); ++whole) {
    for (std::size_t first = 1; 2 * first <= whole; ++first) {
      if ((first & ~whole & 3) != 0 || whole == 4) continue;
      parts[whole] = hull(parts[whole], added(model, parts[first], parts[whole - first]));
    }
  }
  const auto term = [&](const Values& x) { return as_addend(model, closed_terms(x)); };
  auto open = merged(term(Values::point(1)), term(second));
  ByKind<Values> divisors;
  for (std::size_t k = 0; k <= neighbours; ++k) {
    const Values charged = closed(model, open);
    divisors[neighbours - k] = {std::max(charged.lo, parts[4 * k + 3].lo),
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

/// The reference takes the scalars as the format holds them.
DoubleDouble real_outer_weight(const Model& model, double alpha, double dt) {
  const auto held = [&](double x) {
    return DoubleDouble{round_to(model.format.format, {x}, Rounding::nearest)};
  };
  return held(alpha) * held(dt);
}

std::vector<Tap> taps_of(std::size_t width, const Factor& inner, const Factor& outer) {
  const auto row = static_cast<std::ptrdiff_t>(width);
  return {{-row, outer}, {-1, outer}, {0, inner}, {1, outer}, {row, outer}};
}

/// Gives a scheme its weights and its mean, unless a weight is not well above zero, or the division
/// has no limit.
bool set_constants(Scheme& scheme, const Model& model, std::size_t width, double alpha, double dt) {
  Allowances& allowed = scheme.allowed;
  const auto scalar = [&](double x) { return read(model, literal_set<Wide>(model, {x})); };
  const Values outer = multiplied(model, scalar(alpha), scalar(dt));
  if (!is_tame(outer)) return false;
  const auto divisors = divisors_of(model, -divided(model, outer, Values::point(4)), outer);
  const Values& inner = divisors.back();
  if (!is_tame(inner)) return false;

  const DoubleDouble real_outer = real_outer_weight(model, alpha, dt);
  DoubleDouble real_divisor = DoubleDouble{1} + real_outer * DoubleDouble{-0.25};
  scheme.taps = taps_of(width, factor_of(inner, real_divisor, allowed.is_wide),
                        factor_of(outer, real_outer, allowed.is_wide));
  Mean& mean = scheme.mean.emplace();
  for (std::size_t k = divisors.size(); k-- > 0; real_divisor = real_divisor + real_outer) {
    const Values inverses = exact_quotient(Values::point(1), divisors[k]);
    const Values reciprocals = approximated(model, Operation::reciprocal, inverses, divisors[k]);
    const std::optional<DivisionLimit> limit = division_limit(model, in_doubles(divisors[k]));
    if (!is_tame(reciprocals) || !limit) return false;
    const auto [relative, absolute] = limit->error;
    const Values errors{-sum_up(Wide(relative), Wide(-1.0)), sum_up(Wide(relative), Wide(1.0))};
    const DoubleDouble centre = DoubleDouble{1} / real_divisor;
    const Factor reciprocal = factor_of(reciprocals, centre, allowed.is_wide);
    const Factor quotient = factor_of(exact_product(inverses, errors), centre, allowed.is_wide);
    const double rounding = centre.high * allowed.operations.unit() / 2 / allowed.host_padding;
    mean.reciprocals[k] = reciprocal;
    mean.quotients[k] = quotient;
    mean.either_way[k] = {reciprocal.centre, reciprocal.low,
                          std::max(reciprocal.up, quotient.up - rounding),
                          std::max(reciprocal.down, quotient.down - rounding)};
    mean.excess =
        std::max(mean.excess, (1 + std::max(reciprocal.up, quotient.up) / centre.high) * padding);
    mean.error = {std::max(mean.error.relative, relative),
                  std::max(mean.error.absolute, absolute * allowed.scale)};
    mean.least_dividend = std::max(mean.least_dividend, limit->dividends.lo * allowed.scale);
    allowed.largest_sum = std::min({allowed.largest_sum, limit->dividends.hi * allowed.scale,
                                    allowed.operations.largest / (2 * double_up(reciprocals.hi))});
  }
  // The quick rule charges these to the dividend: the host's error in the quotient, and the
  // division's near zero, times the largest divisor. It takes no quotient near the subnormals.
  allowed.host_error *= 2;
  const double by_quotient =
      (mean.error.relative * allowed.operations.least_normal + mean.error.absolute) * most_weight;
  allowed.ordinary_size =
      std::max(allowed.ordinary_size * (1 + by_quotient / allowed.floor), mean.least_dividend);
  allowed.floor = sum_up(allowed.floor, by_quotient);
  return true;
}

/// The weights are scaled by a density, so that each run rounds them in its own way. What that
/// does, and what the reciprocal's approximation does, is the same in every cell and every step.
RunConstants constants_in_run(const Model& model, std::size_t run, std::size_t width, double alpha,
                              double dt) {
  const auto held = [&](double x) { return round_to(model.format.format, {x}, Rounding::nearest); };
  const double density = densities[(5 * run + 3) % sample_runs];
  // Every other run takes the scalars as they are written.
  const double real_outer = run % 2 == 0 ? alpha * dt : real_outer_weight(model, alpha, dt).high;
  const double outer = held(real_outer * density);
  const double inner = held((1 - real_outer / 4) * density);
  RunConstants own{taps_of(width, {inner}, {outer})};
  for (std::size_t k = 0; k <= neighbours; ++k) {
    const double weight = inner + static_cast<double>(k) * outer;
    const double gap = gap_at(model.format, weight);
    // As in sample_sums.hpp: the k + 1 additions of a weight, in an order that is not known.
    const auto additions = static_cast<double>(k + 1);
    Simulated reciprocal{};
    reciprocal.centre = {1 / weight};
    add_noise(reciprocal, gap * std::sqrt(additions / 8) / (weight * weight), 0);
    add_approximation(reciprocal, Operation::reciprocal, weight,
                      limit_at(model, Operation::reciprocal, weight, 1 / weight));
    double error = reciprocal.errors[run];
    // A weight that leans one way takes its reciprocal the other, whose own lean may be either.
    if (model.directed) error -= lean_of(model, 1, run) * gap * additions / 2 / (weight * weight);
    own.reciprocals[neighbours - k] = held(1 / weight + error);
  }
  return own;
}

std::uint8_t kind_of(std::span<const kernels::Cell> cells, std::size_t width, std::size_t i) {
  using enum kernels::Cell;
  if (cells[i] != free) return cells[i] == fixed ? kind::kept : kind::hidden;
  const auto hides = [&](std::size_t other) { return cells[other] == insulator ? 1 : 0; };
  return static_cast<std::uint8_t>(kind::computed + hides(i - width) + hides(i + width) +
                                   hides(i - 1) + hides(i + 1));
}

}  // namespace

std::optional<Gathered> heat(const Job& job, const Stretch& stretch,
                             std::span<const kernels::Cell> cells, std::size_t width, double alpha,
                             double dt) {
  const DefaultEnvironment environment;
  kernels::require_heat_grid(stretch.size(), cells, width);
  const Setting& setting = job.setting;
  const Model& model = setting[setting.declared.compute];
  const auto allowed = Allowances::of(setting, neighbours + 1, neighbours, most_weight);
  if (!allowed) return std::nullopt;
  Scheme scheme{{cells.size(), width}, *allowed, {}};
  if (!set_constants(scheme, model, width, alpha, dt)) return std::nullopt;
  std::vector<std::uint8_t>& kinds = scheme.layout.kinds;
  tuned::in_shares(cells.size(), block_cells, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) kinds[i] = kind_of(cells, width, i);
  });
  // The clamp may pass a negative subnormal, which the memory may then round down.
  const Model& memory = setting.conversion(setting.declared.storage);
  scheme.results = {
      memory.directed ? -format_up(memory.format, model.flush_below) : -model.flush_below, 1};
  scheme.constants_of = [&](std::size_t run) {
    return constants_in_run(model, run, width, alpha, dt);
  };
  // A quarter of the limit is each dividend's own.
  const double own = limit_at(model, Operation::divide, 1, 1) / 4 / model.format.epsilon;
  scheme.variance = neighbours * variance_of_addition + own * own;

  std::optional<Swept> all = swept(job, stretch, scheme);
  if (!all) return std::nullopt;
  // The longest sum is a weight: 1, the quarter, and one term for each neighbour.
  for (std::size_t hidden = 0; hidden < neighbours; ++hidden) {
    if (std::find(kinds.begin(), kinds.end(), kind::computed + hidden) == kinds.end()) continue;
    note_unordered_sum(2 + neighbours - hidden);
  }
  return std::move(all->gathered);
}

}  // namespace errbound::detail::sweep
