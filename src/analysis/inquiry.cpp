// Weighs an explanation against an unknown cause.
//
// Take the errors as a point in d dimensions, at a distance e from the right result. An unknown
// cause puts it anywhere about that far out, and so within m of a given prediction with a chance of
// about (m / e)^d. The odds against that are the evidence.

#include "analysis/inquiry.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include <errbound/verify/check.hpp>

namespace errbound::detail {
namespace {

/// Odds of 16 to 1 name a cause, and odds of a million end the search.
constexpr double telling_bits = 4;
constexpr double settling_bits = 20;
/// A fault in part of the output is rarer, and has fewer elements to fit.
constexpr double confinement_bits = 2;
/// Errors go together in ways that no count shows, as in a smooth field.
constexpr std::size_t most_freedom = 3;
constexpr std::size_t most_distinct = 256;

/// (got - value) / unit, for the nearest value that the element may have. It can be squared.
double offset(const Observed& got, double value, double unit) {
  constexpr double most = 1e100;
  const double size = std::min(distance(got, Bits(value)).value() / unit, most);
  return got.value.value() < value ? -size : size;
}

/// Squares over some elements, in allowances.
struct Misses {
  bool holds = true;
  double errors = 0;
  double misses = 0;
  double resolutions = 0;

  void add(double error, double miss, double resolution) {
    // The last rounding may go the other way.
    holds = holds && std::fabs(miss) <= 1 + resolution;
    errors += error * error;
    misses += miss * miss;
    resolutions += resolution * resolution;
  }

  std::optional<double> bits(double freedom, double distinct) const {
    // Equal bits show a miss below the resolution, and more so in many elements.
    const double left = misses + resolutions / distinct + std::numeric_limits<double>::min();
    if (!holds || errors < 4 * left) return std::nullopt;
    return freedom * (std::log2(errors) - std::log2(left)) / 2;
  }
};

}  // namespace

double Trial::weight() const {
  return agreement.bits.value_or(-HUGE_VAL) - cost - (agreement.is_confined ? confinement_bits : 0);
}

bool Trial::is_telling() const { return weight() >= telling_bits; }

double resolution(const Evidence& own, std::size_t index) {
  const FormatInfo& format = info(own.output().format);
  const Observed got = own[index];
  if (!got.lo.is_finite() || !got.hi.is_finite()) return format.smallest_subnormal;
  const double half_gap = format.epsilon / 2 * std::fabs(got.value.value());
  return blind_spot(got, Bits(std::max(half_gap, format.smallest_subnormal))).value();
}

Inquiry::Inquiry(Replays& replays, std::span<const Result> results)
    : replays_(replays), results_(results), right_(replay({}).value_or(Replay{})) {
  const std::vector<const Output*> outputs = match(replays.tolerance(), results);
  for (std::size_t i = 0; i < results.size(); ++i) evidence_.emplace_back(*outputs[i], results[i]);
  all_ = sample(false);
  bad_ = sample(true);
}

std::size_t Inquiry::position_of(const Evidence& own) const {
  return static_cast<std::size_t>(&own.output() - replays_.tolerance().outputs.data());
}

double Inquiry::right(const Evidence& own, std::size_t index) const {
  return (has_replays() ? right_.outputs[position_of(own)].output : own.output())[index].reference;
}

SourceSum Inquiry::source(const Evidence& own, std::size_t index) const {
  if (!has_replays()) return {};
  const std::vector<SumTag>& sums = right_.outputs[position_of(own)].sums;
  return sums[sums.size() == 1 ? 0 : index].source;
}

std::optional<Replay> Inquiry::replay(Fault fault) const {
  fault.stores_round = true;
  return replays_.under(fault);
}

std::optional<Tolerance> Inquiry::passing(const Arithmetic& other) const {
  if (!replays_.afford(other)) return std::nullopt;
  try {
    Tolerance tolerance = subject().analyze(other);
    if (check(tolerance, results_)) return tolerance;
  } catch (const Error&) {
    // A declaration that the kernel cannot have is no explanation.
  }
  return std::nullopt;
}

/// Elements are not independent if their errors are equal, or if they share one sum.
Inquiry::Sample Inquiry::sample(bool of_bad) const {
  std::set<double> errors;
  std::set<std::uint64_t> sums;
  std::size_t without_sum = 0;
  for (const Evidence& own : evidence_) {
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (of_bad) i = own.bad().first_from(i);
      if (i == own.size()) break;
      const double expected = right(own, i);
      const double error = offset(own[i], expected, 1);
      if (distance(own[i], Bits(stored_in(own.output().format, expected))).rank() == 0) continue;
      if (errors.size() < most_distinct) errors.insert(error);
      const std::uint64_t key = source(own, i).key;
      if (key == 0) ++without_sum;
      if (key != 0 && sums.size() < most_freedom) sums.insert(key);
      if (errors.size() == most_distinct && sums.size() + without_sum >= most_freedom) break;
    }
  }
  const std::size_t freedom = std::min({errors.size(), sums.size() + without_sum, most_freedom});
  return {static_cast<double>(std::max<std::size_t>(freedom, 1)),
          static_cast<double>(std::max<std::size_t>(errors.size(), 1))};
}

Agreement Inquiry::agreement(const Predict& predict) const {
  Misses all;
  Misses bad;
  double along = 0;
  double predicted = 0;
  for (const Evidence& own : evidence_) {
    const Format format = own.output().format;
    std::size_t next_bad = own.bad().front();
    for (std::size_t i = 0; i < own.size(); ++i) {
      const bool is_bad = i == next_bad;
      if (is_bad) next_bad = own.bad().first_from(i + 1);
      // Under one bound for all, a value that repeats tells nothing new.
      const bool repeats = i > 0 && own.output().bounds.size() == 1 &&
                           own[i].value.rank() == own[i - 1].value.rank();
      if (repeats || !own.allowance(i).is_finite()) continue;
      const double finest = resolution(own, i);
      const double unit = own.allowance(i).value() + finest;
      const double error = offset(own[i], stored_in(format, right(own, i)), unit);
      const double value = stored_in(format, predict(own, i));
      const double miss = offset(own[i], value, unit);
      all.add(error, miss, finest / unit);
      if (is_bad) bad.add(error, miss, finest / unit);
      const double change = offset(Observed(Bits(value)), stored_in(format, right(own, i)), unit);
      along += error * change;
      predicted += change * change;
    }
  }
  Agreement found{all.bits(all_.freedom, all_.distinct)};
  if (!all.holds) found = {bad.bits(bad_.freedom, bad_.distinct), true};
  if (predicted > 0 && all.errors > 0) {
    found.correlation = along / std::sqrt(predicted) / std::sqrt(all.errors);
    found.size = std::sqrt(predicted) / std::sqrt(all.errors);
  }
  return found;
}

Agreement Inquiry::agreement(const Fault& fault) const {
  const std::optional<Replay> faulty = replay(fault);
  if (!faulty) return {};
  return agreement([&](const Evidence& own, std::size_t i) {
    return faulty->outputs[position_of(own)].output[i].reference;
  });
}

Agreement Inquiry::attempt(const Fault& fault, double cost) {
  return trials_.emplace_back(Trial{fault, cost, agreement(fault)}).agreement;
}

Agreement Inquiry::attempt(const Fault& fault, double cost, const Predict& predict) {
  return trials_.emplace_back(Trial{fault, cost, agreement(predict)}).agreement;
}

const Trial* Inquiry::best() const {
  const auto found = std::ranges::max_element(trials_, {}, &Trial::weight);
  return found != trials_.end() && found->is_telling() ? &*found : nullptr;
}

bool Inquiry::is_settled() const { return best() != nullptr && best()->weight() >= settling_bits; }

bool Inquiry::is_certain() const { return is_settled() && bad_.freedom == most_freedom; }

bool Inquiry::is_open() const {
  return best() == nullptr || (best()->agreement.is_confined && !is_settled());
}

}  // namespace errbound::detail
