#include <doctest/doctest.h>
#include <mpfr.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <limits>
#include <random>

#include "files.hpp"

namespace errbound::io_test {
namespace {

std::vector<Printed> intervals(std::string_view text) {
  const Array array = read_contents(text);
  const auto printed = std::get<std::span<const Printed>>(array.as_result());
  return {printed.begin(), printed.end()};
}

double directed(const char* text, mpfr_rnd_t direction) {
  mpfr_t x;
  mpfr_init2(x, 53);
  mpfr_set_str(x, text, 10, direction);
  const double value = mpfr_get_d(x, direction);
  mpfr_clear(x);
  return value;
}

void check_first(const std::string& text, const char* lo, const char* hi) {
  CAPTURE(text);
  const Printed first = intervals(text).front();
  CHECK(first.lo == directed(lo, MPFR_RNDD));
  CHECK(first.hi == directed(hi, MPFR_RNDU));
}

std::string print(const char* format, double x) {
  std::array<char, 512> text{};
  std::snprintf(text.data(), text.size(), format, x);
  return text.data();
}

template <std::floating_point F>
std::string shortest(F x) {
  std::array<char, 64> text{};
  return {
      text.data(),
      std::to_chars(text.data(), text.data() + text.size(), x, std::chars_format::scientific).ptr};
}

/// Half of them lie just beside a short decimal, so that %g drops zeros.
std::vector<double> awkward_values(std::mt19937& random, std::size_t count) {
  std::uniform_real_distribution<double> unit(-1, 1);
  std::vector<double> values(count);
  for (double& x : values) {
    x = random() % 2 == 0 ? unit(random) : std::round(unit(random) * 10) / 10 + unit(random) * 1e-6;
    x *= std::pow(10.0, static_cast<int>(random() % 16) - 8);
  }
  return values;
}

/// Prints a table, and counts the values that lie outside their intervals.
template <std::invocable<double, std::size_t> Print>
std::size_t count_escapes(const std::vector<double>& values, std::size_t columns,
                          const Print& print_cell) {
  std::string text;
  std::vector<bool> bare;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string cell = print_cell(values[i], i % columns);
    bare.push_back(cell.find_first_of(".e") == std::string::npos);
    text += cell + ((i + 1) % columns == 0 ? '\n' : ' ');
  }
  const std::vector<Printed> printed = intervals(text);
  REQUIRE(printed.size() == values.size());
  std::size_t escapes = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!bare[i] && (values[i] < printed[i].lo || values[i] > printed[i].hi)) ++escapes;
  }
  return escapes;
}

TEST_CASE("printed: half a unit of the last digit, rounded outward") {
  check_first("0.78210109", "0.782101085", "0.782101095");
  check_first("-2.50", "-2.505", "-2.495");
  check_first("1.000", "0.9995", "1.0005");
  check_first("0.00000000", "-5e-9", "5e-9");
  check_first("1.25e+10", "1.245e10", "1.255e10");
  check_first("3.", "2.5", "3.5");
  check_first("0,25;1,5", "0.245", "0.255");
  check_first("0.10000000000000001", "0.100000000000000005", "0.100000000000000015");
  CHECK(intervals("0.78210109").front().value == 0.78210109);
}

TEST_CASE("printed: a bare integer is what %g prints that way") {
  check_first("7 0.123456", "6.999995", "7.000005");
  check_first("-123457", "-123457.5", "-123456.5");
  check_first("1", "0.9999995", "1.000005");
  check_first("100000", "99999.95", "100000.5");
  check_first("1000000", "999999.5", "1000000.5");
  check_first("9007199254740993", "9007199254740992.5", "9007199254740993.5");
}

TEST_CASE("printed: a bare zero, hexadecimal floats and a scientific zero are exact") {
  check_first("0 0.123456", "0", "0");
  check_first("-0x1.8p-1", "-0.75", "-0.75");
  check_first("0.000000e+00", "0", "0");
}

TEST_CASE("printed: the other numbers show which zeros were dropped") {
  check_first("0.5\n0.123456", "0.4999995", "0.5000005");
  check_first("12.5\n0.123456", "12.49995", "12.50005");
  check_first("1e-05\n1.23456e-07", "0.999995e-5", "1.000005e-5");
  check_first("[0.001 0.12345678]", "0.000999995", "0.001000005");
}

TEST_CASE("printed: without such evidence, only the digits shown count") {
  check_first("0.5\n0.125", "0.45", "0.55");
  check_first("0.5\n0.123456\n0.2500", "0.45", "0.55");
  check_first("0.5 0.123456", "0.45", "0.55");
  check_first("0.5 0.123456\n0.7 0.654321", "0.45", "0.55");
  check_first("1e-05\n0.123456", "0.5e-5", "1.5e-5");
}

TEST_CASE("printed: the value that printf printed is inside") {
  std::mt19937 random(3);
  for (const char* format :
       {"%g", "%.3g", "%.9g", "%.17g", "%#g", "%f", "%.1f", "%.30f", "%.0e", "%e", "%.18e"}) {
    CAPTURE(format);
    for (const std::size_t columns : {1U, 2U, 9U}) {
      for (const std::size_t rows : {1U, 2U, 3U, 40U}) {
        CHECK(count_escapes(awkward_values(random, rows * columns), columns,
                            [&](double x, std::size_t) { return print(format, x); }) == 0);
      }
    }
  }
}

TEST_CASE("printed: each column may have its own format") {
  std::mt19937 random(4);
  const std::array column_formats{"%.2g", "%.12g", "%.1f", "%g"};
  CHECK(count_escapes(awkward_values(random, 400), 4, [&](double x, std::size_t column) {
          return print(column_formats.at(column), x);
        }) == 0);
}

TEST_CASE("printed: the value behind a shortest print is inside") {
  std::mt19937 random(5);
  std::vector<double> values = awkward_values(random, 500);
  for (int exponent = -149; exponent < 128; ++exponent) values.push_back(std::ldexp(1, exponent));
  for (int i = 1; i < 100; ++i) values.push_back(i / 10.0);
  CHECK(count_escapes(values, 1, [](double x, std::size_t) { return shortest(x); }) == 0);
  for (double& x : values) x = static_cast<float>(x);
  CHECK(count_escapes(values, 1,
                      [](double x, std::size_t) { return shortest(static_cast<float>(x)); }) == 0);
  CHECK(intervals("12345679000.0").front().lo == 12345679000.0F);
  CHECK(intervals("12345679000").front().lo == 12345679000.0F);
  CHECK(intervals("1152921504606847000").front().lo <= 0x1p60);
  CHECK(intervals("12345679001").front().lo == 12345679000.5);
  CHECK(intervals("4110").front().hi < 4110.01);
}

TEST_CASE("printed: special values and the end of the range") {
  constexpr double largest = std::numeric_limits<double>::max();
  const std::vector<Printed> printed = intervals("nan -inf 1.8e+308");
  CHECK(std::isnan(printed[0].value));
  CHECK(printed[1].hi < -largest);
  CHECK(printed[2].value == largest);
  CHECK(printed[2].hi == largest);
  check_has(error_of([] { intervals("1\n1.9e308"); }),
            "line 2, column 1: \"1.9e308\" is too large");
}

}  // namespace
}  // namespace errbound::io_test
