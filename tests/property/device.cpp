// Rounding, flushing and the correctly rounded operations.

#include "property/device.hpp"

#include <cmath>
#include <vector>

namespace property {
namespace {

/// The formats of intermediates, widest first: binary128, the x87's, and the library's own.
const std::vector<Grid>& intermediate_grids() {
  static const std::vector<Grid> all{Grid(113, -16382, 16383), Grid(64, -16382, 16383),
                                     grid_of(Format::f64), grid_of(Format::f32)};
  return all;
}

/// The limited exponent keeps the sine of a tower of exponentials affordable.
const Grid& real_grid() {
  static const Grid grid(Big::precision - 2, -16382, 16383);
  return grid;
}

}  // namespace

const Grid& grid_of(Format format) {
  static const std::vector<Grid> all(errbound::formats.begin(), errbound::formats.end());
  return all[static_cast<std::size_t>(format)];
}

Habits Habits::draw(Random& random) {
  return {.keeps_wide = random.pick({0.0, 0.0, 0.5, 0.9}),
          .keeps_literals = random.pick({0.0, 0.5, 1.0}),
          .fuses = random.pick({0.0, 0.5, 1.0}),
          .flushes = random.pick({0.0, 0.5, 1.0}),
          .errs_upward = random.pick({0.0, 0.5, 1.0})};
}

mpfr_rnd_t Device::direction() const {
  using enum errbound::Rounding;
  if (profile_.rounding == nearest) return MPFR_RNDN;
  if (profile_.rounding == zero) return MPFR_RNDZ;
  if (profile_.rounding == any && random_.chance(0.1)) return MPFR_RNDN;
  return profile_.rounding == up || (profile_.rounding == any && upward()) ? MPFR_RNDU : MPFR_RNDD;
}

Big Device::garbage() const {
  return random_.pick<double>({NAN, HUGE_VAL, -HUGE_VAL, 0, -3, info(format_).largest});
}

Big Device::defined(const Big& x) const {
  return profile_.assumes_finite && !is_real() && !x.is_finite() ? garbage() : x;
}

Big Device::flush(const Big& x) const {
  const bool allowed = profile_[format_].may_flush && grid().is_subnormal(x);
  return allowed && random_.chance(habits_.flushes) ? Big(random_.pick({0.0, -0.0})) : x;
}

Big Device::store(const Big& x) const { return is_real() ? x : grid().round(x, direction()); }

Big Device::load(const Big& x) const { return defined(random_.chance(0.1) ? store(x) : x); }

Big Device::finish(const Big& real) const {
  if (is_real()) return real_grid().round(real);
  Big x = flush(real);
  if (x.is_zero()) return random_.coin() ? x : -x;
  if (random_.chance(habits_.keeps_wide)) {
    for (const Grid& wider : intermediate_grids()) {
      if (wider.precision() < grid().precision() + 11 || random_.coin()) continue;
      x = wider.round(x, direction());
      if (random_.chance(habits_.keeps_wide)) return defined(x);
    }
  }
  return defined(store(x));
}

Big Device::literal(double written) const {
  if (random_.chance(habits_.keeps_literals)) return written;
  // A compiler rounds a constant to nearest; a conversion at run time follows the mode.
  return grid().round(written, is_real() || random_.coin() ? MPFR_RNDN : direction());
}

Big Device::convert(const Device& from, const Big& x) const {
  return from.format_ == format_ ? x : finish(from.read(x));
}

Big Device::multiply(const Big& a, const Big& b) const {
  const Big first = read(a);
  const Big real = first * (&a == &b ? first : read(b));
  // The next addition takes the product as it is; any other reader sees a wide intermediate.
  return random_.chance(habits_.fuses) ? intermediate_grids().front().round(real) : finish(real);
}

Big Device::extreme(bool largest, const Big& a, const Big& b) const {
  const Big first = load(a);
  const Big second = load(b);
  const Big x = flush(first);
  const Big y = flush(second);
  const bool tied = x.is_nan() || y.is_nan() || x == y;
  const bool takes_second = tied ? !is_real() && random_.coin() : (x < y) == largest;
  // A comparison followed by a copy flushes only what it compares.
  return flush(takes_second ? second : first);
}

}  // namespace property
