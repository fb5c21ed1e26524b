// Each row of the table of functions, against MPFR's function of the same name.

#include "rules/functions.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "rules/image.hpp"
#include "support/oracle.hpp"
#include "support/routines.hpp"

namespace errbound::detail::functions_test {

using test::Big;

struct Case {
  std::string name;
  MathFunction row;
  MpfrRoutine truth;

  double value(double x, mpfr_rnd_t mode = MPFR_RNDN) const {
    Big result;
    truth(result, Big(x), mode);
    return mpfr_get_d(result, mode);
  }

  /// A central difference, with bits to spare.
  double derivative(double x) const {
    Big above(x, 400);
    Big below(x, 400);
    mpfr_add_d(above, above, 0x1p-100, MPFR_RNDN);
    mpfr_sub_d(below, below, 0x1p-100, MPFR_RNDN);
    truth(above, above, MPFR_RNDN);
    truth(below, below, MPFR_RNDN);
    mpfr_sub(above, above, below, MPFR_RNDN);
    return mpfr_get_d(above, MPFR_RNDN) * 0x1p99;
  }

  Set<double> image_of(double lo, double hi) const {
    return in_doubles(image(row, Set<Wide>{lo, hi}, Precision::beyond_double));
  }
};

std::vector<Case> listed() {
#define ERRBOUND_ROW(name, ...) \
  {#name, function_of(Operation::name), test::routine_of(Operation::name)},
  return {ERRBOUND_FUNCTIONS(ERRBOUND_ROW)};
#undef ERRBOUND_ROW
}

Case shaped(const char* name, Graph graph, Set<double> domain, MpfrRoutine routine) {
  return {name, {Operation::pow, graph, domain, routine, nullptr, nullptr, nullptr}, routine};
}

constexpr Set<double> everywhere{-infinity, infinity};

/// Whether each image holds the values at 65 points, is NaN just where one is, and, unless it has
/// a pole, goes no further than a turn between two of the points can.
bool has_right_images(const Case& f) {
  std::mt19937_64 random(7);  // NOLINT(cert-msc51-cpp): the test is to repeat
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (int trial = 0; trial < 120; ++trial) {
    const double lo = std::ldexp(uniform(random), trial % 5);
    const double step = std::ldexp(1 + uniform(random), -3 - trial % 7);
    const Set<double> claimed = f.image_of(lo, lo + 64 * step);
    if (f.row.graph == Graph::valleys && std::ceil(lo) <= std::min(lo + 64 * step, 0.0)) {
      if (claimed.hi < infinity) return false;
      continue;
    }
    double bend = 1;
    Set<double> seen;
    for (int i = 0; i <= 64; ++i) {
      const double x = lo + i * step;
      const Set<double> value{f.value(x, MPFR_RNDD), f.value(x, MPFR_RNDU)};
      if (f.row.graph == Graph::valleys) bend = 16 * std::max(1.0, std::fabs(value.lo));
      seen = hull(seen, std::isnan(value.lo) ? Set<double>::only_nan(0) : value);
    }
    if (claimed.lo > seen.lo || claimed.hi < seen.hi) return false;
    if (claimed.may_be_nan() != seen.may_be_nan()) return false;
    const double slack = step * step * bend * f.row.pace * f.row.pace;
    if (claimed.is_finite() && (claimed.lo < seen.lo - slack || claimed.hi > seen.hi + slack)) {
      return false;
    }
  }
  return true;
}

TEST_CASE("each function has the graph and the domain that its row states" *
          doctest::test_suite("long")) {
  for (const Case& f : listed()) {
    CAPTURE(f.name);
    CHECK(has_right_images(f));
    const Set<double> domain = f.row.domain;
    for (const double end : {domain.lo, domain.hi}) {
      if (!std::isfinite(end)) continue;
      CHECK(!std::isnan(f.value(end)));
      const double beyond = std::nextafter(end, end == domain.lo ? -infinity : infinity);
      CHECK(std::isnan(f.value(beyond)));
    }
    std::vector<double> values;
    for (int i = -400; i <= 400; ++i) {
      const double x = std::sinh(i / 20.0);
      if (domain.has(x)) values.push_back(f.value(x));
    }
    const bool rises = std::is_sorted(values.begin(), values.end());
    const bool falls = std::is_sorted(values.rbegin(), values.rend());
    CHECK(rises == (f.row.graph == Graph::rising));
    CHECK(falls == (f.row.graph == Graph::falling));
    CHECK(is_monotone(f.row.operation) == (rises || falls));
  }
}

TEST_CASE("each function's host routine and slopes agree with MPFR") {
  for (const Case& f : listed()) {
    for (int i = -60; i <= 60; ++i) {
      const double x = std::sinh(i / 20.0 + 0.01);
      if (!f.row.domain.has(x)) continue;
      CAPTURE(f.name);
      CAPTURE(x);
      const double value = f.value(x);
      const double slope = f.derivative(x);
      CHECK(std::fabs(libm_function(f.row.operation, x) - value) <= 0x1p-50 * std::fabs(value));
      // A slope that comes from the value inherits the value's rounding.
      const double scale = std::fabs(slope) + std::fabs(value);
      CHECK(std::fabs(slope_of(f.row.operation, x, value) - slope) <= 0x1p-44 * scale);
      const Set<double> at_x = f.row.slopes(Set<double>::point(x));
      CHECK(at_x.has(slope));
      CHECK(at_x.hi - at_x.lo <= 0x1p-44 * scale);
      const Set<double> around = f.row.slopes({x - 0.25, x + 0.5});
      CHECK((!around.is_finite() || around.has(slope)));
      if (!f.row.domain.has(x - 0.25)) CHECK(!around.is_finite());
    }
  }
}

TEST_CASE("images are right for extremes, poles and bounded domains, and a wrong row shows") {
  const Case tan = shaped("tan", Graph::branches, everywhere, mpfr_tan);
  const Case atanh = shaped("atanh", Graph::rising, {-1, 1}, mpfr_atanh);
  // The least values of gamma, from Abramowitz and Stegun, 6.3.19.
  const Set<double> valley = image(Operation::tgamma, Set<double>{1, infinity});
  CHECK(valley.lo <= 0.8856031944108887);
  CHECK(valley.lo > 0.8856031944108);
  CHECK(image(Operation::tgamma, Set<double>{-0.9, -0.1}).hi == doctest::Approx(-3.544643611));
  CHECK(image(Operation::tgamma, Set<double>::point(-3)).may_be_nan());
  CHECK(image(Operation::sinpi, Set<double>::point(0x1p60)).is(0));
  CHECK(image(Operation::cospi, Set<double>::point(2.5)).is(0));
  const double below_pole = std::numbers::pi / 2;
  CHECK(tan.image_of(-below_pole, below_pole).is_finite());
  CHECK(tan.image_of(below_pole, next_up(below_pole)).has_infinity());
  CHECK(atanh.image_of(0, 1).flags == flag::division_by_zero);
  CHECK(image(Operation::rsqrt, Set<double>{0, 1}).lo == -infinity);
  CHECK(image(Operation::sqrt, Set<double>{0, infinity}).flags == 0);

  CHECK(!has_right_images(shaped("cosh", Graph::rising, everywhere, mpfr_cosh)));
  CHECK(!has_right_images(shaped("tan", Graph::rising, everywhere, mpfr_tan)));
  CHECK(!has_right_images(shaped("acos", Graph::falling, {0, 1}, mpfr_acos)));
}

TEST_CASE("the kin of erf are the neighbours that their definitions give" *
          doctest::test_suite("long")) {
  const auto exceeds = [](MpfrRoutine function, double x, double y) {
    Big value(0, 300);
    function(value, Big(x), MPFR_RNDN);
    return mpfr_cmp_d(value, y);
  };
  for (int i = -300; i <= 300; ++i) {
    CAPTURE(i);
    const auto at = [](Operation operation, double x) {
      const Set<double> ends = image(operation, Set<double>::point(x));
      CHECK(ends.hi <= std::nextafter(ends.lo, infinity));
      return ends;
    };
    const double y = i % 7 == 0 ? std::ldexp(i, -700 - i) : std::tanh(i / 17.0);
    CHECK(exceeds(mpfr_erf, at(Operation::erfinv, y).lo, y) <= 0);
    CHECK(exceeds(mpfr_erf, at(Operation::erfinv, y).hi, y) >= 0);
    const double tail = i < 0 ? std::exp(2.4 * i) : i / 150.5;
    CHECK(exceeds(mpfr_erfc, at(Operation::erfcinv, tail).lo, tail) >= 0);
    CHECK(exceeds(mpfr_erfc, at(Operation::erfcinv, tail).hi, tail) <= 0);

    const double x = i < 0 ? i / 12.0 : std::sinh(i / 30.0);
    Big product(x, 300);
    Big other(x, 300);
    mpfr_sqr(product, product, MPFR_RNDN);
    mpfr_exp(product, product, MPFR_RNDN);
    mpfr_erfc(other, other, MPFR_RNDN);
    mpfr_mul(product, product, other, MPFR_RNDN);
    CHECK(at(Operation::erfcx, x).lo == mpfr_get_d(product, MPFR_RNDD));
    mpfr_sqrt_ui(other, 2, MPFR_RNDN);
    mpfr_d_div(other, -x, other, MPFR_RNDN);
    mpfr_erfc(other, other, MPFR_RNDD);
    CHECK(at(Operation::normcdf, x).lo == mpfr_get_d(other, MPFR_RNDD) / 2);
  }
}

TEST_CASE("a function of two arguments has an image that holds a grid, and little more") {
  std::mt19937_64 random(8);  // NOLINT(cert-msc51-cpp): the test is to repeat
  using enum Binary;
  for (const Binary operation : {atan2, hypot, fmod, remainder, copysign}) {
    int tight = 0;
    for (int trial = 0; trial < 400; ++trial) {
      // Whole steps, so that zeros and exact multiples occur.
      const auto range = [&] {
        const double lo = static_cast<double>(random() % 65) / 4 - 8;
        return Set<double>{lo, lo + static_cast<double>(random() % 5) / 4};
      };
      const Set<double> a = range();
      const Set<double> b = range();
      const Set<double> claimed = image(operation, a, b);
      Set<double> seen;
      for (int i = 0; i < 13 * 13 * 4; ++i) {
        const auto at = [](const Set<double>& x, int step, bool flips_zero) {
          const double value = x.lo + (x.hi - x.lo) * step / 12;
          return value == 0 && flips_zero ? -0.0 : value;
        };
        const double value = function_of(operation).host(at(a, i % 13, i / 169 % 2 == 1),
                                                         at(b, i / 13 % 13, i / 338 == 1));
        seen = hull(seen, std::isnan(value) ? Set<double>::only_nan(0) : Set<double>::point(value));
      }
      CAPTURE(trial);
      CHECK(claimed.lo <= seen.lo);
      CHECK(claimed.hi >= seen.hi);
      CHECK(claimed.may_be_nan() == seen.may_be_nan());
      tight += claimed.hi - claimed.lo <= 1.25 * (seen.hi - seen.lo) + 1e-14 ? 1 : 0;
    }
    CAPTURE(static_cast<int>(operation));
    CHECK(tight > 300);
  }
}

}  // namespace errbound::detail::functions_test
