// Turns the spreads of the simulated runs into a band. docs/proofs/band.md has the model.

#include "analysis/typical.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include <errbound/analysis/analyze.hpp>

#include "rules/nearest.hpp"

namespace errbound::detail {
namespace {

/// The chance that a right result has some element beyond its band, if errors are normal.
constexpr double false_alarm_rate = 1e-3;

/// A spread is estimated from the runs, so an error over it has Student's distribution. With n
/// degrees of freedom, that exceeds t with a chance below (1 + t^2 / n)^(-n / 2).
double element_limit(std::size_t elements) {
  constexpr double freedom = sample_runs - 1;
  const double chance = false_alarm_rate / static_cast<double>(std::max<std::size_t>(elements, 1));
  return std::sqrt(freedom * (std::pow(chance, -2 / freedom) - 1));
}

/// Where errors are independent their RMS is near 1 in every run, and the limit is only a margin
/// for the model. Where they go together it varies from run to run, as one element's error does.
double whole_limit(const PerRun& squares, std::size_t elements) {
  constexpr double margin = 3;
  constexpr double variance_of_one = 1.2;
  const double mean = std::accumulate(squares.begin(), squares.end(), 0.0) / sample_runs;
  if (mean == 0) return element_limit(1);
  double variance = 0;
  for (const double own : squares) variance += (own / mean - 1) * (own / mean - 1) / sample_runs;
  const double at_least = 1 / static_cast<double>(std::max<std::size_t>(elements, 1));
  const double together = std::sqrt(std::clamp(variance / variance_of_one, at_least, 1.0));
  return margin + together * (element_limit(1) - margin);
}

/// The same band around another value.
Band moved(Band band, double from, double to) {
  if (!std::isfinite(from) || !std::isfinite(to)) return {infinity, 0};
  return {band.spread, band.slack + std::fabs(from - to)};
}

bool is_all_exact(const Output& output) { return std::ranges::all_of(output.bounds, is_exact); }

/// An output that is exact needs no band to have one.
Band band_of(const Output& output, std::size_t index) {
  if (!output.typical.empty()) return output.typical[index];
  return {is_exact(output[index]) ? 0 : infinity, 0};
}

}  // namespace

bool wants_typical_band(const Tolerance& tolerance) {
  return !std::ranges::all_of(tolerance.outputs, is_all_exact);
}

TypicalBand typical_band(std::vector<Band> bands, const PerRun& squares, std::size_t inexact) {
  return {std::move(bands), element_limit(inexact), whole_limit(squares, inexact)};
}

void set_typical_band(Output& output, std::vector<Band> bands, const PerRun& squares) {
  const auto inexact =
      static_cast<std::size_t>(std::ranges::count_if(output.bounds, std::not_fn(is_exact)));
  output.typical = typical_band(std::move(bands), squares, inexact);
}

void add_typical_band(Tolerance& tolerance, Evaluation sampled) {
  const DefaultEnvironment environment;
  if (sampled.outputs.size() != tolerance.outputs.size()) return;
  for (std::size_t position = 0; position < sampled.outputs.size(); ++position) {
    Output& output = tolerance.outputs[position];
    Gathered& own = sampled.outputs[position];
    if (own.output.bounds.size() != output.bounds.size()) continue;
    std::vector<Band>& bands = own.output.typical.elements;
    for (std::size_t i = 0; i < bands.size(); ++i) {
      bands[i] = moved(bands[i], own.output[i].reference, output[i].reference);
      if (!sampled.shifts.empty()) bands[i].slack += sampled.shifts[position][i];
    }
    set_typical_band(output, std::move(bands), own.squares);
  }
}

TypicalBand joined_bands(const Output& first, const Output& second) {
  if (first.typical.empty() && second.typical.empty()) return {};
  TypicalBand both{{},
                   std::max(first.typical.element_limit, second.typical.element_limit),
                   std::max(first.typical.whole_limit, second.typical.whole_limit)};
  for (std::size_t i = 0; i < std::max(first.bounds.size(), second.bounds.size()); ++i) {
    const Band own = band_of(first, i);
    const Band other = moved(band_of(second, i), second[i].reference, first[i].reference);
    both.elements.push_back({std::max(own.spread, other.spread), std::max(own.slack, other.slack)});
  }
  return both;
}

}  // namespace errbound::detail
