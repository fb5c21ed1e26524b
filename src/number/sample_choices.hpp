#pragma once

// Operations with a corner or a jump. Sixteen runs may all stay on one side of it while a device
// does not, so whatever is within plausible reach counts.

#include <algorithm>
#include <cmath>

#include "number/sample_chains.hpp"

namespace errbound::detail {

/// Also true where errors are not known.
inline bool are_near(const Simulated& a, const Simulated& b) {
  if ((a.exact && b.exact) || std::isinf(a.centre.high) || std::isinf(b.centre.high)) return false;
  return !(std::fabs((a.centre + -b.centre).high) > plausible_error(a) + plausible_error(b));
}

inline Simulated opposite(Simulated x) {
  x.centre = -x.centre;
  for (double& error : x.errors) error = -error;
  return x;
}

inline Sample opposite_sum(const Sample& x) {
  Sample own = opposite(x);
  if (x.chain.count > 0) own.chain = x.chain;
  if (is_long(x.chain)) {
    own.chain.totals.drift = -x.chain.totals.drift;
    for (float& rung : own.chain.totals.ladder) rung = -rung;
  } else {
    for (std::size_t i = 0; i < x.chain.count; ++i) own.chain.terms[i] = -x.chain.terms[i];
  }
  return own;
}

/// The first value, with the errors of whichever errs more.
inline Simulated with_larger_errors(Simulated first, const Simulated& second) {
  const double theirs = mean_size(second.errors);
  if (theirs > mean_size(first.errors) || std::isnan(theirs)) first.errors = second.errors;
  first.exact = first.exact && second.exact;
  return first;
}

/// Half the runs take the other side itself, so that what both sides share stays, as the square of
/// d - round(d) does.
inline void jump_in_half_the_runs(Simulated& x, double jump, std::uint64_t seed) {
  Simulated draw{};
  add_noise(draw, 1, seed);
  const double threshold = 0.7;  // Between the two middle sizes that a deal has.
  for (std::size_t k = 0; k < sample_runs; ++k) {
    if (std::fabs(draw.errors[k]) > threshold) x.errors[k] += jump;
  }
  x.exact = false;
}

/// The first value, where a device may have taken the second.
inline Simulated one_of(const Simulated& first, const Simulated& second) {
  Simulated result = with_larger_errors(first, second);
  const double jump = (second.centre + -first.centre).high;
  if (first.centre != second.centre) jump_in_half_the_runs(result, jump, hash_of(jump));
  if (first.held != second.held) result.held = Format::f64;
  return result;
}

inline Simulated larger_of(const Simulated& a, const Simulated& b) {
  const bool first = !(a.centre < b.centre);
  const Simulated& winner = first ? a : b;
  const Simulated& loser = first ? b : a;
  if (!are_near(a, b)) return winner;
  // The runs' own maxima have the corner's bias, but may all miss the other operand.
  Simulated result = with_larger_errors(winner, loser);
  const double behind = (loser.centre + -winner.centre).high;
  PerRun own{};
  for (std::size_t k = 0; k < sample_runs; ++k) {
    own[k] = std::max(winner.errors[k], behind + loser.errors[k]);
  }
  if (mean_size(own) >= mean_size(result.errors) / 3) result.errors = own;
  if (a.held != b.held) result.held = Format::f64;
  return result;
}

/// For ERRBOUND_INTEGRAL_FUNCTIONS.
inline Simulated whole_of(Unary operation, const Simulated& x) {
  const double centre = x.centre.high;
  Simulated result{};
  result.centre = x.centre.low == 0 || integral(operation, 2 * centre) != 2 * centre
                      ? DoubleDouble{integral(operation, centre)}
                      : integral(operation, x.centre);
  result.exact = true;
  if (x.exact) return result;
  const double reach = std::max(plausible_error(x), std::fabs(centre) * 0x1p-52);
  const double jump = integral(operation, centre + reach) - integral(operation, centre - reach);
  if (jump != 1) {
    add_noise(result, std::min(jump, 1 + reach / 6) / 2, hash_of(centre));
    return result;
  }
  jump_in_half_the_runs(result, integral(operation, centre + reach) > result.centre.high ? 1 : -1,
                        hash_of(centre) + static_cast<std::uint64_t>(operation));
  return result;
}

}  // namespace errbound::detail
