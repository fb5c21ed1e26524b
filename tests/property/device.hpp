#pragma once

// A simulated device, which takes every liberty that a profile gives it.

#include <cstdint>
#include <optional>

#include <errbound/arithmetic/profile.hpp>

#include "property/big.hpp"
#include "property/program.hpp"
#include "property/random.hpp"

namespace property {

/// How often one execution takes each liberty. Errors add up only if it keeps to its habits.
struct Habits {
  static Habits draw(Random& random);
  /// Takes no liberty and does not round, so it gives the reference.
  static Habits real() { return {.is_real = true}; }

  bool is_real = false;
  double keeps_wide = 0;
  double keeps_literals = 0;
  double fuses = 0;
  double flushes = 0;
  double errs_upward = 0;
  double truncates = 0;
  double saturates = 0;
  double cuts = 0;
  double widens_functions = 0;
};

const Grid& grid_of(Format format);

/// The real value of a function of one argument.
Big real_value(Operation function, const Big& x);

/// The operations of one format. Each reads its operands, and rounds its result.
class Device {
 public:
  Device(const errbound::Profile& profile, Format format, const Habits& habits, Random& random)
      : profile_(profile), format_(format), habits_(habits), random_(random) {}

  Device in(Format format) const { return {profile_, format, habits_, random_}; }
  /// The same device, as it adds the products of a dot whose factors have this format.
  Device in_dot_of(Format factors) const {
    Device adder = *this;
    adder.rounds_to_odd_ = format_ == Format::f32 && profile_[factors].dots_may_round_to_odd;
    return adder;
  }
  bool rounds_to_odd() const { return rounds_to_odd_; }
  Random& random() const { return random_; }
  bool is_real() const { return habits_.is_real; }

  /// An operand may be flushed; one that was kept wide may be rounded first.
  Big read(const Big& x) const { return flush(load(x)); }
  Big flush(const Big& x) const { return flush(x, Unit::arithmetic); }
  /// A real result, flushed or rounded: to the format, to a wider one, or to several in turn.
  Big finish(const Big& real) const { return finish(real, Unit::arithmetic); }
  /// What memory of this format holds after the other device stored x in it.
  Big receive(const Device& from, const Big& x) const;
  /// Whether a conversion to this format cannot leave x as it is, nor make it infinite.
  bool clamps(const Big& x) const;

  Big literal(double written) const;
  Big convert(const Device& from, const Big& x) const;
  /// Converts a value in memory, which has no rounding left to come.
  Big fetch(const Device& memory, const Big& x) const;
  Big add(const Big& a, const Big& b) const { return finish(read(a) + read(b)); }
  Big multiply(const Big& a, const Big& b) const;
  /// A product that the kernel wrote, whose factors may be cut first.
  Big multiply(const Big& a, const Big& b, std::optional<Format> operand) const;
  Big divide(const Big& a, const Big& b) const;
  Big extreme(bool largest, const Big& a, const Big& b) const;
  Big function(Operation operation, const Big& argument) const;
  Big function(Pair pair, const Big& first, const Big& second) const;
  mpfr_rnd_t direction_of_rint() const {
    return is_real() || random_.coin() ? MPFR_RNDN : direction(Unit::arithmetic);
  }
  Big pow(const Big& base, const Big& exponent) const;

 private:
  /// They flush and truncate differently.
  enum class Unit : std::uint8_t { arithmetic, conversion };

  const Grid& grid() const { return grid_of(format_); }
  bool upward() const { return random_.chance(habits_.errs_upward); }
  mpfr_rnd_t direction(Unit unit) const;
  Big flush(const Big& x, Unit unit) const;
  Big finish(const Big& real, Unit unit) const;
  Big store(const Big& x, Unit unit = Unit::arithmetic) const;
  Big overflow(const Big& x) const;
  bool must_convert(const Big& x) const;
  Big load(const Big& x) const;
  Big garbage() const;
  Big defined(const Big& x) const;
  Big whole_power(const Big& x, long count) const;
  Big power_by_products(const Big& x, long steps) const;
  bool derives(Operation operation) const;
  Big by_formula(Operation operation, const Big& x) const;
  bool widens(Operation operation) const;
  Big approximate(Operation operation, const Big& real, const Big& a, const Big& b) const;
  Big from_exact(const Big& real, const Big& ulps, double absolute) const;
  Big from_rounded(const Big& real, const Big& ulps, double absolute) const;

  const errbound::Profile& profile_;
  Format format_;
  const Habits& habits_;
  Random& random_;
  bool rounds_to_odd_ = false;
};

}  // namespace property
