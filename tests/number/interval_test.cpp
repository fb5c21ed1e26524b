#include <errbound/errbound.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <functional>
#include <limits>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "support/messages.hpp"

namespace errbound::test {
namespace {

using I = Interval<double>;
using Intervals = std::vector<I>;

const std::filesystem::path itf_vectors =
    std::filesystem::path(ERRBOUND_OUTSIDE_DATA) / "itf1788/libieeep1788_elem.itl";

bool has_ends(const I& x, double lo, double hi) { return x.lower() == lo && x.upper() == hi; }
bool is_empty(const I& x) { return x.lower() > x.upper(); }

/// "[1.0, 2.0]", "[empty]", "[entire]", or an integer.
I read_interval(std::istream& line) {
  std::string text;
  if ((line >> std::ws).peek() != '[') {
    line >> text;
    return std::stod(text);
  }
  std::getline(line.ignore(), text, ']');
  if (text == "empty") return std::numeric_limits<double>::quiet_NaN();
  if (text == "entire") return {-HUGE_VAL, HUGE_VAL};
  return {std::strtod(text.c_str(), nullptr), std::strtod(&text[text.find(',') + 1], nullptr)};
}

const std::map<std::string, std::function<I(const Intervals&)>> itf_operations{
    {"pos", [](const Intervals& x) { return +x[0]; }},
    {"neg", [](const Intervals& x) { return -x[0]; }},
    {"add", [](const Intervals& x) { return x[0] + x[1]; }},
    {"sub", [](const Intervals& x) { return x[0] - x[1]; }},
    {"mul", [](const Intervals& x) { return x[0] * x[1]; }},
    {"div", [](const Intervals& x) { return x[0] / x[1]; }},
    {"recip", [](const Intervals& x) { return 1 / x[0]; }},
    {"sqr", [](const Intervals& x) { return x[0] * x[0]; }},
    {"sqrt", [](const Intervals& x) { return sqrt(x[0]); }},
    {"fma", [](const Intervals& x) { return fma(x[0], x[1], x[2]); }},
    {"pown", [](const Intervals& x) { return pow(x[0], x[1]); }},
    {"pow", [](const Intervals& x) { return pow(x[0], x[1]); }},
    {"exp", [](const Intervals& x) { return exp(x[0]); }},
    {"exp2", [](const Intervals& x) { return exp2(x[0]); }},
    {"log", [](const Intervals& x) { return log(x[0]); }},
    {"log2", [](const Intervals& x) { return log2(x[0]); }},
    {"sin", [](const Intervals& x) { return sin(x[0]); }},
    {"cos", [](const Intervals& x) { return cos(x[0]); }},
    {"tanh", [](const Intervals& x) { return tanh(x[0]); }},
    {"exp10", [](const Intervals& x) { return exp10(x[0]); }},
    {"log10", [](const Intervals& x) { return log10(x[0]); }},
    {"tan", [](const Intervals& x) { return tan(x[0]); }},
    {"asin", [](const Intervals& x) { return asin(x[0]); }},
    {"acos", [](const Intervals& x) { return acos(x[0]); }},
    {"atan", [](const Intervals& x) { return atan(x[0]); }},
    {"sinh", [](const Intervals& x) { return sinh(x[0]); }},
    {"cosh", [](const Intervals& x) { return cosh(x[0]); }},
    {"asinh", [](const Intervals& x) { return asinh(x[0]); }},
    {"acosh", [](const Intervals& x) { return acosh(x[0]); }},
    {"atanh", [](const Intervals& x) { return atanh(x[0]); }},
    {"atan2", [](const Intervals& x) { return atan2(x[0], x[1]); }},
    {"ceil", [](const Intervals& x) { return ceil(x[0]); }},
    {"floor", [](const Intervals& x) { return floor(x[0]); }},
    {"trunc", [](const Intervals& x) { return trunc(x[0]); }},
    {"roundTiesToAway", [](const Intervals& x) { return round(x[0]); }},
    {"abs", [](const Intervals& x) { return abs(x[0]); }},
    {"min", [](const Intervals& x) { return min(x[0], x[1]); }},
    {"max", [](const Intervals& x) { return max(x[0], x[1]); }},
};

/// From zero down, pow and log also cover what C defines and IEEE 1788 leaves out, as do atanh at
/// its poles and atan2 at -0. Boost gives everything for a quotient that may be 0 / 0.
bool must_be_tightest(const std::string& operation, const Intervals& x) {
  const auto has_zero = [](const I& y) { return y.lower() <= 0 && 0 <= y.upper(); };
  if (operation == "div") return !has_zero(x[0]) || !has_zero(x[1]);
  if (operation == "atan2") return !has_zero(x[0]) || x[1].lower() > 0;
  if (operation == "atanh") return x[0].lower() != 1 && x[0].upper() != -1;
  if (operation == "pow") return x[0].lower() > 0;
  if (operation == "pown") return x[0].lower() > 0 || x[0].upper() < 0 || x[1].lower() >= 0;
  return !operation.starts_with("log") || x[0].upper() != 0;
}

}  // namespace

TEST_CASE("Interval holds the IEEE 1788 vectors, and is tightest where C agrees with them" *
          doctest::skip(!std::filesystem::exists(itf_vectors)) *
          doctest::description("the ITF1788 vectors are not in the outside data")) {
  std::ifstream file(itf_vectors);
  std::size_t held = 0;
  std::size_t tightest = 0;
  bool decorated = false;
  for (std::string text; std::getline(file, text);) {
    std::istringstream line(text);
    std::string operation;
    line >> operation;
    if (operation == "testcase") decorated = text.find("_dec_") != std::string::npos;
    if (decorated || !itf_operations.contains(operation)) continue;
    Intervals operands;
    while ((line >> std::ws).peek() != '=') operands.push_back(read_interval(line));
    const I expected = read_interval(line.ignore());
    const I got = itf_operations.at(operation)(operands);
    CAPTURE(text);
    CAPTURE(got);
    CHECK(got.lower() <= expected.lower());
    CHECK(got.upper() >= expected.upper());
    const bool equal = has_ends(got, expected.lower(), expected.upper());
    if (must_be_tightest(operation, operands)) CHECK(equal);
    ++held;
    tightest += equal ? 1 : 0;
  }
  MESSAGE(held << " vectors held, " << tightest << " of them with the tightest ends");
  CHECK(held > 3000);
}

TEST_CASE("Interval holds what other libraries got wrong, to the last bit") {
  CHECK(has_ends(I(41) * 0.1, 0x1.0666666666666p+2, 0x1.0666666666667p+2));
  CHECK(has_ends(-(I(-41) * 0.1), 0x1.0666666666666p+2, 0x1.0666666666667p+2));
  CHECK(has_ends(cos(I(0.79358805865013693)), 0x1.670fbec44daa5p-1, 0x1.670fbec44daa6p-1));
  CHECK(has_ends(sqrt(I(2, 3)), 0x1.6a09e667f3bccp+0, 0x1.bb67ae8584cabp+0));
  CHECK(has_ends(I(1) / 3, 0x1.5555555555555p-2, 0x1.5555555555556p-2));
  CHECK(has_ends(I(1) + 1e-17, 1, 1 + 0x1p-52));
  CHECK(has_ends(I(1e-160) * I(1e-160), 2024 * 0x1p-1074, 2025 * 0x1p-1074));
}

TEST_CASE("Interval<float> rounds outward to floats") {
  const Interval<float> tenth = 0.1;
  CHECK(tenth.lower() == 0x1.999998p-4);
  CHECK(tenth.upper() == 0x1.99999ap-4);
  const Interval<float> overflowed = Interval<float>(3e38) * 2;
  CHECK(overflowed.lower() == std::numeric_limits<float>::max());
  CHECK(overflowed.upper() == HUGE_VAL);
  CHECK(has_ends(I(9007199254740993LL), 0x1p53, 0x1p53 + 2));
}

TEST_CASE("Interval comparisons have three values") {
  CHECK((I(1, 2) < 3).is_decided());
  CHECK(!(I(1, 2) < 1.5).is_decided());
  CHECK(has_ends(select(I(1, 2) < 1.5, I(5), I(7)), 5, 7));
  CHECK(is_empty(sqrt(I(-2, -1))));
  check_has(error_of([] { return static_cast<bool>(I(1, 2) < 1.5); }), "different branches");
  check_has(error_of([] { return I(2, 1); }), "in order");
}

}  // namespace errbound::test
