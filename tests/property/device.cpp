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
          .errs_upward = random.pick({0.0, 0.5, 1.0}),
          .truncates = random.pick({0.0, 0.5, 1.0}),
          .saturates = random.pick({0.0, 0.5, 1.0}),
          .cuts = random.pick({0.0, 0.5, 1.0, 1.0}),
          .widens_functions = random.pick({0.0, 1.0})};
}

mpfr_rnd_t Device::direction(Unit unit) const {
  using enum errbound::Rounding;
  // The odd neighbour may lie on either side.
  if (rounds_to_odd_) return upward() ? MPFR_RNDU : MPFR_RNDD;
  // An operation may be done in a wider format, and end in a conversion.
  const errbound::FormatProfile& own = profile_[format_];
  if (own.conversions_may_truncate || (own.may_truncate && unit == Unit::arithmetic)) {
    if (random_.chance(habits_.truncates)) return MPFR_RNDZ;
  }
  // CUDA's conversion to TF32 takes ties away from zero.
  if (profile_.rounding == nearest && own.conversions_may_truncate && random_.coin())
    return MPFR_RNDNA;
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

Big Device::flush(const Big& x, Unit unit) const {
  const errbound::FormatProfile& own = profile_[format_];
  if (unit == Unit::conversion && own.conversions_keep_subnormals) return x;
  const bool allowed = own.may_flush && grid().is_subnormal(x);
  return allowed && random_.chance(habits_.flushes) ? Big(random_.pick({0.0, -0.0})) : x;
}

/// What becomes of an infinity, whether it is exact or an overflow.
Big Device::overflow(const Big& x) const {
  using enum errbound::Overflow;
  const bool has_only_numbers = info(format_).specials == errbound::Specials::none;
  if (x.is_nan() && has_only_numbers) return random_.pick({info(format_).largest, 0.0});
  if (x.is_finite() || x.is_nan()) return x;
  const errbound::Overflow rule = has_only_numbers ? saturate : profile_[format_].overflow;
  if (rule == saturate || (rule == either && random_.chance(habits_.saturates))) {
    return x.is_negative() ? -grid().largest() : grid().largest();
  }
  return info(format_).has_infinity ? x : Big(NAN);
}

Big Device::store(const Big& x, Unit unit) const {
  return is_real() ? x : overflow(grid().round(x, direction(unit)));
}

/// Only a dot's additions round to odd, not the conversions of their operands.
Big Device::load(const Big& x) const {
  return defined(random_.chance(0.1) ? in(format_).store(x) : x);
}

Big Device::finish(const Big& real, Unit unit) const {
  if (is_real()) return real_grid().round(real);
  Big x = flush(real, unit);
  if (x.is_zero()) return random_.coin() ? x : -x;
  if (random_.chance(habits_.keeps_wide)) {
    for (const Grid& wider : intermediate_grids()) {
      if (wider.precision() < grid().precision() + 11 || random_.coin()) continue;
      x = wider.round(x, direction(unit));
      if (unit == Unit::conversion && must_convert(x)) continue;
      if (random_.chance(habits_.keeps_wide)) return defined(x);
    }
  }
  return defined(store(x, unit));
}

Big Device::literal(double written) const {
  if (random_.chance(habits_.keeps_literals)) return written;
  // A compiler rounds a constant to nearest; a conversion at run time follows the mode.
  if (is_real()) return grid().round(written);
  return random_.coin() ? overflow(grid().round(written)) : store(written);
}

bool Device::clamps(const Big& x) const {
  const bool stays_finite =
      !info(format_).has_infinity || profile_[format_].overflow == errbound::Overflow::saturate;
  return stays_finite && abs(x) > grid().largest();
}

/// A compiler may leave a conversion out, unless it clamps. Operations that truncate where
/// conversions do not are the format's own hardware, which takes nothing wider.
bool Device::must_convert(const Big& x) const {
  const errbound::FormatProfile& own = profile_[format_];
  return clamps(x) || (own.may_truncate && !own.conversions_may_truncate && habits_.truncates > 0);
}

Big Device::convert(const Device& from, const Big& x) const {
  return from.format_ == format_ ? x : fetch(from, from.load(x));
}

Big Device::fetch(const Device& memory, const Big& x) const {
  if (memory.format_ == format_) return x;
  return finish(memory.flush(memory.defined(x), Unit::conversion), Unit::conversion);
}

Big Device::receive(const Device& from, const Big& x) const {
  return store(convert(from, x), from.format_ == format_ ? Unit::arithmetic : Unit::conversion);
}

Big Device::multiply(const Big& a, const Big& b, std::optional<Format> operand) const {
  if (!operand || holds(*operand, format_) || is_real()) return multiply(a, b);
  const auto cut = [&](const Big& x) {
    return random_.chance(habits_.cuts) ? in(*operand).receive(*this, x) : x;
  };
  const Big first = read(a);
  const Big factor = cut(first);
  return multiply(factor, cut(&a == &b ? first : b));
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
