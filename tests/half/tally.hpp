#pragma once

// Results against their bounds.

#include <doctest/doctest.h>

#include <iomanip>
#include <sstream>
#include <string>

#include "half/bounds.hpp"

namespace half {

inline bool admits(const errbound::Bound& bound, double x) {
  return std::isnan(x) ? bound.may_be_nan : bound.lo <= x && x <= bound.hi;
}

struct Tally {
  std::size_t results = 0;
  std::size_t bounded = 0;  ///< Of the results, those whose bounds are finite.
  std::size_t escapes = 0;
  double worst = 0;  ///< The largest error over the half-width.
  std::string first_escape;

  void add(const errbound::Bound& bound, double got, std::size_t trial = 0) {
    ++results;
    if (!admits(bound, got) && escapes++ == 0) {
      std::ostringstream text;
      text << std::setprecision(10) << "seed " << property::seed() << ", trial " << trial << ": "
           << got << " is outside [" << bound.lo << ", " << bound.hi << "]";
      first_escape = text.str();
    }
    if (!std::isfinite(bound.hi - bound.lo)) return;
    ++bounded;
    const double width = std::fmax(bound.hi - bound.reference, bound.reference - bound.lo);
    if (width > 0) worst = std::fmax(worst, std::fabs(got - bound.reference) / width);
  }

  void add(const Bounds& bounds, const Values& got, std::size_t trial = 0) {
    if (bounds.size() != got.size()) FAIL("the numbers of bounds and of results differ");
    for (std::size_t i = 0; i < got.size(); ++i) add(bounds[i], got[i], trial);
  }

  /// An infinite bound proves nothing, so most must be finite.
  void check_sound(const std::string& name) const {
    MESSAGE(name << ": " << results << " results, " << bounded << " bounded, worst share "
                 << worst);
    CAPTURE(first_escape);
    CHECK(escapes == 0);
    CHECK(2 * bounded > results);
  }
};

inline std::size_t escapes(const Bounds& bounds, const Values& got) {
  Tally tally;
  tally.add(bounds, got);
  return tally.escapes;
}

/// The references are the truths, up to a share of the largest of them.
inline void check_references(const Bounds& bounds, const Truths& truths) {
  long double largest = 0;
  long double error = 0;
  for (std::size_t i = 0; i < truths.size(); ++i) {
    largest = std::fmax(largest, std::fabs(truths[i]));
    const long double own = std::fabs(bounds[i].reference - truths[i]);
    if (std::isnan(own) || own > error) error = own;
  }
  CHECK(error <= 1e-14L * largest);
}

inline double widest(const Bounds& bounds) {
  double width = 0;
  for (const errbound::Bound& bound : bounds) width = std::max(width, half_width(bound));
  return width;
}

inline std::size_t trials(std::size_t count) { return count * property::scale(); }

/// The unit roundoff of f32.
inline constexpr double u32 = 0x1p-24;

}  // namespace half
