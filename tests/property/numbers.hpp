#pragma once

// Random inputs, of the kinds on which rounding errors are worst.

#include <cmath>
#include <cstdint>
#include <optional>

#include "property/device.hpp"

namespace property {

enum class Style : std::uint8_t {
  moderate,
  positive,
  constant,
  crumbs,  ///< One power of two, then halves of its ulp: each addition errs by the most it can.
  integers,
  dust,  ///< Too small to round up alone, but not in pairs.
  subnormal,
  barely_normal,
  root_of_tiny,  ///< Products underflow.
  root_of_huge,  ///< Products overflow.
  huge,
  any_size,
  special,
};

class Numbers {
 public:
  Numbers(Format format, Random& random, std::optional<Style> style = {})
      : format_(info(format)),
        random_(random),
        style_(style                ? *style
               : random.chance(0.2) ? Style::moderate
                                    : any_style()),
        constant_(sized(-4, 4)) {}

  /// A double, which the format need not hold.
  double next() {
    const double value = draw(random_.chance(0.04) ? any_style() : style_);
    is_first_ = false;
    return value;
  }

  /// A few ulps from x, or x itself.
  double beside(double x) { return x * (1 + random_.between(-3, 3) * format_.epsilon / 2); }

  double sized(int lowest, int highest) {
    const double size = significand();
    return std::ldexp(size, random_.between(lowest, highest));
  }

 private:
  Style any_style() {
    return static_cast<Style>(random_.between(0, static_cast<int>(Style::special)));
  }

  /// Relative errors are largest just above a power of two, and short significands give ties.
  double significand() {
    const double fraction = random_.fraction();
    const int bits = random_.between(1, format_.precision + 1);
    switch (random_.below(6)) {
      case 0:
        return 1 + std::ldexp(fraction, -bits);
      case 1:
        return 2 - std::ldexp(fraction, -bits);
      case 2:
        return 1 + std::ldexp(std::floor(std::ldexp(fraction, bits)), -bits);
      default:
        return 1 + fraction;
    }
  }

  double draw(Style style) {
    const int lowest = std::ilogb(format_.smallest_normal);
    const int least = std::ilogb(format_.smallest_subnormal);
    const int highest = std::ilogb(format_.largest);
    const int sign = random_.sign();
    switch (style) {
      case Style::moderate:
        return sign * sized(-4, 4);
      case Style::positive:
        return sized(-2, 2);
      case Style::constant:
        return constant_;
      case Style::crumbs:
        return is_first_ ? 1 : format_.epsilon / 2 * (1 + random_.between(-1, 2) / 64.0);
      case Style::integers:
        return sign * std::floor(sized(-1, random_.pick({2, 2, format_.precision})));
      case Style::dust:
        return format_.smallest_subnormal * (0.25 + random_.fraction() / 16);
      case Style::subnormal:
        return sign * sized(least - 2, random_.pick({least - 1, least + 2, lowest}));
      case Style::barely_normal:
        return sign * sized(lowest - random_.between(0, 1), lowest + 1);
      case Style::root_of_tiny:
        return sign * sized(least / 2 - 1, random_.pick({least / 2 + 1, lowest / 2 + 1}));
      case Style::root_of_huge:
        return sign * sized(highest / 2 - 1, highest / 2 + 1);
      case Style::huge:
        return sign * sized(highest - 3, highest);
      case Style::any_size:
        return sign * sized(least, highest);
      case Style::special:
        break;
    }
    return sign * random_.pick<double>({0, 0, 1, 1, 0.5, 2, 3, M_PI, M_PI_2, HUGE_VAL, NAN,
                                        format_.largest, format_.smallest_normal,
                                        format_.smallest_subnormal});
  }

  const errbound::FormatInfo& format_;
  Random& random_;
  Style style_;
  double constant_;
  bool is_first_ = true;
};

}  // namespace property
