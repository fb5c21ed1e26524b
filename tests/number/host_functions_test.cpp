// The quick rules for functions rest on the host's own library.

#include <cmath>
#include <random>

#include <doctest/doctest.h>

#include <errbound/errbound.hpp>

#include "number/setting.hpp"
#include "rules/host_image.hpp"

namespace errbound::test::host_functions {

TEST_CASE_TEMPLATE("the host's functions stay far inside what the rules assume, in ", Host, double,
                   long double) {
  const auto widened = [](Host x) {
    const auto high = static_cast<double>(x);
    return Mp(high) + Mp(static_cast<double>(x - high));
  };
  const Arithmetic arithmetic;
  const detail::Session session(arithmetic, {Format::f64, Format::f64});
  const detail::Model& model = detail::Context({Format::f64, false, Rounding::nearest}).model;
  std::mt19937_64 random(1);
  std::uniform_real_distribution<Host> unit(-1, 1);
  std::size_t tried = 0;
  for (const Operation operation : detail::math_functions) {
    double worst = 0;
    for (int i = 0; i < 1500; ++i) {
      const Host scale = std::exp2(unit(random) * (i % 3 == 0 ? 130 : 6));
      // Near these, functions have their zeros, poles and turns.
      const Host landmark = std::round(8 * unit(random)) * (i % 2 == 0 ? 0.5 : M_PI_2);
      const Host x = i % 5 < 2 ? landmark + unit(random) * std::exp2(-25 * (unit(random) + 1))
                               : unit(random) * scale;
      const auto image = detail::host_image(model, operation, x, x);
      if (!image) continue;
      const Mp truth = detail::Access::apply(operation, widened(x));
      worst = std::max(worst, static_cast<double>(abs(widened(image->first) / truth - 1)));
      ++tried;
    }
    CAPTURE(name(operation));
    CHECK(worst < detail::library_error<Host> / 4);
  }
  CHECK(tried > 5000);
}

}  // namespace errbound::test::host_functions
