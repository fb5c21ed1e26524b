#include "scoreboard/source.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "scoreboard/rounding.hpp"

namespace errbound::scoreboard {

// The standard's distributions differ between libraries, and a seed should mean one thing.
double Source::uniform() { return static_cast<double>(random_() >> 11) * 0x1p-53; }

double Source::gaussian() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

double Source::element(double constant) {
  const bool narrow = is_narrow(recipe_.format);
  switch (recipe_.data) {
    case Data::positive:
      return uniform();
    case Data::constant:
      return constant;
    case Data::offset:
      return (narrow ? 10 : 100) + gaussian();
    case Data::wide: {
      const double size = std::pow(10, (narrow ? 2 : 3) * (2 * uniform() - 1));
      return coin() ? size : -size;
    }
    default:
      return gaussian();
  }
}

Values Source::rows(std::size_t count, std::size_t length) {
  Values values;
  values.reserve(count * length);
  for (std::size_t row = 0; row < count; ++row) {
    const double constant = 0.1 + 0.9 * uniform();
    for (std::size_t i = 0; i < length; ++i) {
      values.push_back(rounded(recipe_.format, element(constant)));
    }
    if (recipe_.data == Data::sorted) std::sort(&values[row * length], &values.back() + 1);
  }
  return values;
}

Values Source::columns(std::size_t length, std::size_t count) {
  return transposed(rows(count, length), count);
}

Values Source::normal(std::size_t count, double mean, double deviation) {
  Values values(count);
  for (double& value : values) value = rounded(recipe_.format, mean + deviation * gaussian());
  return values;
}

double Source::scalar(double written) const {
  return rounded(is_narrow(recipe_.format) ? Format::f32 : recipe_.format, written);
}

}  // namespace errbound::scoreboard
