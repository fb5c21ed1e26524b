#include "cli/sweep/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include <errbound/verify/typicality.hpp>

#include "rules/directed.hpp"

namespace errbound::cli {
namespace {

using detail::product_up;
using detail::quotient_up;
using detail::sum_up;

constexpr AllcloseLimits no_limits{detail::infinity, detail::infinity};

/// Leaves room for the rounding of the comparison itself.
AllcloseLimits with_margin(AllcloseLimits limits) {
  constexpr double margin = 1 + 0x1p-20;
  return {product_up(limits.rtol, margin), product_up(limits.atol, margin)};
}

/// `exact` holds against the real result, which the user has only as a double.
///
/// Claim: two runs that are each within r |t| + a of t differ by at most twice that, and either run
/// c has |t| <= (|c| + a) / (1 - r). So they differ by at most (2 r |c| + 2 a) / (1 - r).
void set_limits(SweepRow& row, AllcloseLimits exact) {
  row.against_truth = row.against_run = no_limits;
  if (!std::isfinite(row.proven)) return;
  // Beyond this, the relative part says less than the absolute bound does.
  if (!(exact.rtol < 0.5 && std::isfinite(exact.atol))) exact = {0, row.proven};
  const double rest = detail::sum_down(1.0, -exact.rtol);
  row.against_run =
      with_margin({quotient_up(2 * exact.rtol, rest), quotient_up(2 * exact.atol, rest)});
  if (exact.rtol > 0) {
    exact.rtol = sum_up(exact.rtol, 0x1p-53);
  } else if (row.proven > 0) {
    exact.atol = sum_up(exact.atol, product_up(0x1p-53, row.magnitude));
  }
  row.against_truth = with_margin(exact);
}

struct SizeAndError {
  double size;
  double error;
};

/// The element that needs the largest atol beside this rtol, with that atol as its error.
SizeAndError most_demanding(const std::vector<SizeAndError>& elements, double rtol) {
  SizeAndError worst{0, 0};
  for (const SizeAndError& element : elements) {
    const double atol = sum_up(element.error, product_up(-rtol, element.size));
    if (atol > worst.error) worst = {element.size, atol};
  }
  return worst;
}

/// Of the pairs that cover every element, about the one that allows least on average. That average
/// is convex in rtol, and falls while the most demanding element is larger than the mean.
AllcloseLimits tightest_limits(const std::vector<SizeAndError>& elements) {
  double mean = 0;
  for (const SizeAndError& element : elements) {
    mean += element.size / static_cast<double>(elements.size());
  }
  const auto falls_at = [&](double rtol) {
    return most_demanding(elements, rtol).size > mean * (1 + 0x1p-20);
  };
  double rtol = 0;
  double too_small = 0x1p-60;
  if (falls_at(too_small)) {
    rtol = 0.25;
    while (rtol > too_small * 1.001) {
      const double middle = std::sqrt(too_small * rtol);
      (falls_at(middle) ? too_small : rtol) = middle;
    }
  }
  return {rtol, most_demanding(elements, rtol).error};
}

}  // namespace

void set_figures(SweepRow& row, const WorstOutput& worst) {
  row.magnitude = std::max({-worst.lo, worst.hi, 0.0});
  row.proven = worst.error;
  set_limits(row, {worst.rtol, worst.atol});
  if (!worst.witness.empty()) row.reached = worst.reached;
  row.notes = worst.notes;
}

void set_figures(SweepRow& row, const Output& output, bool undecided_branch) {
  row.notes.insert(row.notes.end(), output.notes.begin(), output.notes.end());
  std::vector<SizeAndError> elements;
  for (std::size_t i = 0; i < output.bounds.size(); ++i) {
    const Bound& bound = output.bounds[i];
    const double size = std::fabs(bound.reference);
    row.magnitude = std::max(row.magnitude, size);
    if (bound.lo == bound.reference && bound.hi == bound.reference && !bound.may_be_nan) continue;
    const bool is_finite = !bound.may_be_nan && std::isfinite(size) && std::isfinite(bound.lo) &&
                           std::isfinite(bound.hi);
    double error = detail::infinity;
    if (is_finite) {
      error = std::max(sum_up(bound.hi, -bound.reference), sum_up(bound.reference, -bound.lo));
    }
    // The reference is only an estimate of the true value, which the bound holds.
    row.magnitude = std::max(row.magnitude, is_finite ? std::max(-bound.lo, bound.hi) : error);
    // The reference has been rounded to a double.
    row.proven =
        std::max(row.proven, sum_up(error, product_up(0x1p-53, std::max(size, 0x1p-1021))));
    elements.push_back({size, error});
    const detail::Bits typical = detail::typical_reach(output, i);
    if (typical.is_finite()) row.typical = std::max(row.typical.value_or(0), typical.value());
  }
  if (undecided_branch) {
    row.magnitude = row.proven = detail::infinity;
    row.typical.reset();
    row.notes.emplace_back("no bound: allowed executions could take different branches");
  }
  set_limits(row, std::isfinite(row.proven) ? tightest_limits(elements) : no_limits);
}

}  // namespace errbound::cli
