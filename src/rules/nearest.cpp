#include "rules/nearest.hpp"

#include <algorithm>

namespace errbound::detail {
namespace {

/// Rounds a magnitude to a format narrower than double. `away` and `nearest` exclude each other.
double round_magnitude(const FormatInfo& format, Nearest x, bool nearest, bool away) {
  // The largest double not above the real number lies between the same two values of the format.
  const double floor = below(x);
  if (floor == infinity) return infinity;
  const double gap = std::max(binade(floor) * format.epsilon, format.smallest_subnormal);
  // Scaling by a power of two is exact here, and `steps` is below 2^precision.
  const auto steps = static_cast<std::int64_t>(floor / gap);
  const double lower = static_cast<double>(steps) * gap;
  const double rest = floor - lower;
  const bool beyond_floor = x.side != 0;
  const bool up = nearest ? rest > gap / 2 || (rest == gap / 2 && (beyond_floor || steps % 2 != 0))
                          : away && (rest > 0 || beyond_floor);
  const double rounded = up ? lower + gap : lower;
  if (rounded > format.largest && (nearest || away)) return infinity;
  return std::min(rounded, format.largest);
}

}  // namespace

int sign_of_small_residual(double a, double b, double c) {
  if (c == 0 || a == 0 || b == 0) return c == 0 ? sign_of(a) * sign_of(b) : -sign_of(c);
  // Scaled by powers of two, all three are near 1, and nothing underflows.
  int exponent_a = 0;
  int exponent_b = 0;
  const double scaled_a = std::frexp(a, &exponent_a);
  const double scaled_b = std::frexp(b, &exponent_b);
  return sign_of(std::fma(scaled_a, scaled_b, -std::ldexp(c, -exponent_a - exponent_b)));
}

Nearest nearest_quotient(double a, double b) {
  const double quotient = a / b;
  if (!std::isfinite(quotient)) return not_finite(quotient, std::isfinite(a) && b != 0);
  if (std::isinf(b)) return {quotient, 0};
  // a / b - quotient = -(quotient b - a) / b.
  return {quotient, -sign_of_residual(quotient, b, a) * sign_of(b)};
}

Nearest nearest_sqrt(double x) {
  const double root = std::sqrt(x);
  if (!std::isfinite(root)) return {root, 0};
  return {root, -sign_of_residual(root, root, x)};
}

double round_to(Format format, Nearest x, Rounding rounding) {
  if (std::isnan(x.value)) return x.value;
  const bool negative = x.value == 0 && x.side != 0 ? x.side < 0 : std::signbit(x.value);
  const Nearest magnitude{std::fabs(x.value), negative ? -x.side : x.side};
  const bool nearest = rounding == Rounding::nearest;
  const bool away = rounding == (negative ? Rounding::down : Rounding::up);
  double rounded = magnitude.value;
  if (format != Format::f64) {
    rounded = round_magnitude(info(format), magnitude, nearest, away);
  } else if (!nearest) {
    rounded = away ? above(magnitude) : below(magnitude);
  }
  return negative ? -rounded : rounded;
}

}  // namespace errbound::detail
