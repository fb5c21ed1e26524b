#include "io/numeral.hpp"

#include <algorithm>
#include <cstdlib>

#include "io/elements.hpp"
#include "io/scan.hpp"
#include "rules/mpfr_scope.hpp"

namespace errbound::detail {
namespace {

using Kind = Numeral::Kind;

/// Removes the first character if it is one of `choices`.
bool take(std::string_view& text, std::string_view choices) {
  if (text.empty() || choices.find(text.front()) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

/// Removes any sign, and tells whether it was a minus.
bool take_sign(std::string_view& text) { return !take(text, "+") && take(text, "-"); }

std::string_view take_digits(std::string_view& text, bool hexadecimal) {
  std::size_t count = 0;
  for (const char c : text) {
    if (!is_digit(c) && !(hexadecimal && lower(c) >= 'a' && lower(c) <= 'f')) break;
    ++count;
  }
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

std::optional<std::int64_t> take_exponent(std::string_view& text) {
  const bool negative = take_sign(text);
  const std::string_view digits = take_digits(text, false);
  if (digits.empty()) return std::nullopt;
  constexpr std::int64_t beyond_any_file = 1'000'000'000'000;
  std::int64_t exponent = 0;
  for (const char c : digits) exponent = std::min(exponent * 10 + (c - '0'), beyond_any_file);
  return negative ? -exponent : exponent;
}

std::optional<Numeral> parse_finite(std::string_view text, Mark mark) {
  Numeral numeral;
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  if (hexadecimal) {
    numeral.kind = Kind::hexadecimal;
    text.remove_prefix(2);
  }
  numeral.digits = take_digits(text, hexadecimal);
  numeral.has_mark = take(text, mark == Mark::point ? "." : ".,");
  const std::string_view fraction = take_digits(text, hexadecimal);
  numeral.digits += fraction;
  if (numeral.digits.empty()) return std::nullopt;
  numeral.digits.erase(0, numeral.digits.find_first_not_of('0'));
  numeral.decimals = std::ssize(fraction);
  numeral.exponent = -numeral.decimals * (hexadecimal ? 4 : 1);
  // Julia writes the exponent of an f32 as in 1.0f-5, and C ends a float in f.
  const bool may_be_julia = numeral.has_mark && text.size() > 1;
  numeral.has_exponent = take(text, hexadecimal ? "pP" : (may_be_julia ? "eEdDf" : "eEdD"));
  if (numeral.has_exponent) {
    const std::optional<std::int64_t> exponent = take_exponent(text);
    if (!exponent) return std::nullopt;
    numeral.exponent += *exponent;
  }
  // 0x3f800000 is more likely the bits of 1.0f than a billion.
  if (hexadecimal && !numeral.has_exponent) return std::nullopt;
  if (!numeral.is_bare_integer()) take(text, "fF");
  if (!text.empty()) return std::nullopt;
  return numeral;
}

std::optional<Kind> parse_special(std::string_view text) {
  std::string word = lower(text);
  if (word.starts_with("1.#")) {  // Older Microsoft runtimes: 1.#INF00, 1.#QNAN0, 1.#IND00e+000.
    word = word.substr(3, word.find_first_of("0e", 3) - 3);
    if (word == "ind") return Kind::nan;
  } else if (word.starts_with('.')) {  // YAML.
    word.erase(0, 1);
  } else if (word.starts_with("np.")) {  // Python source.
    word.erase(0, 3);
  } else if (word.ends_with("16") || word.ends_with("32")) {  // Julia: Inf32, NaN16.
    word.resize(word.size() - 2);
  }
  if (word == "inf" || word == "infinity" || word == "\u221e") return Kind::infinite;
  const bool payload = word.starts_with("nan(") && word.find(')') == word.size() - 1;
  if (payload || is_among(word, {"nan", "qnan", "snan", "nanq", "nans"})) return Kind::nan;
  return std::nullopt;
}

/// Both the digits and the power of ten are doubles here, so one operation is the only rounding.
std::optional<Nearest> nearest_of_short_decimal(const Numeral& numeral) {
  if (numeral.kind != Kind::decimal || numeral.digits.size() > 15 ||
      std::abs(numeral.exponent) > 22) {
    return std::nullopt;
  }
  double digits = 0;
  for (const char c : numeral.digits) digits = digits * 10 + (c - '0');
  double power = 1;
  for (std::int64_t i = std::abs(numeral.exponent); i > 0; --i) power *= 10;
  return numeral.exponent < 0 ? nearest_quotient(digits, power) : nearest_product(digits, power);
}

Nearest nearest_magnitude(const Numeral& numeral) {
  if (numeral.kind == Kind::nan) return {not_a_number, 0};
  if (numeral.kind == Kind::infinite) return {infinity, 0};
  if (numeral.digits.empty()) return {};
  if (const std::optional<Nearest> quick = nearest_of_short_decimal(numeral)) return *quick;

  const bool decimal = numeral.kind == Kind::decimal;
  const std::string text =
      numeral.digits + (decimal ? 'e' : 'p') + std::to_string(numeral.exponent);
  const MpfrScope scope;
  mpfr_t x;
  mpfr_init2(x, 62);
  if (mpfr_strtofr(x, text.c_str(), nullptr, decimal ? 10 : 16, MPFR_RNDZ) != 0) {
    // A sticky bit keeps x on the real number's side of every double and of every tie.
    mpfr_prec_round(x, 63, MPFR_RNDZ);
    mpfr_nextabove(x);
  }
  const double value = mpfr_get_d(x, MPFR_RNDN);
  const int side = std::clamp(mpfr_cmp_d(x, value), -1, 1);
  mpfr_clear(x);
  return {value, side};
}

}  // namespace

std::optional<Numeral> parse_numeral(std::string_view text, Mark mark) {
  const bool negative = take_sign(text);
  std::optional<Numeral> numeral = parse_finite(text, mark);
  if (!numeral) {
    const std::optional<Kind> special = parse_special(text);
    if (!special) return std::nullopt;
    numeral = Numeral{};
    numeral->kind = *special;
  }
  numeral->negative = negative;
  return numeral;
}

Nearest nearest(const Numeral& numeral) {
  const Nearest magnitude = nearest_magnitude(numeral);
  return numeral.negative ? Nearest{-magnitude.value, -magnitude.side} : magnitude;
}

std::optional<std::int64_t> power_of_ten(std::string_view text) {
  const std::optional<Numeral> x = parse_numeral(text);
  if (!x || x->kind != Kind::decimal || x->negative || !x->digits.starts_with('1') ||
      x->digits.find_last_not_of('0') != 0) {
    return std::nullopt;
  }
  return x->exponent + std::ssize(x->digits) - 1;
}

std::optional<std::int64_t> whole(const Numeral& numeral) {
  if (numeral.kind != Kind::decimal || numeral.digits.empty()) {
    const Nearest x = nearest(numeral);
    return x.side == 0 ? as_whole(x.value) : std::nullopt;
  }
  const std::int64_t length = std::ssize(numeral.digits) + numeral.exponent;
  if (length < 1 || length > 19) return std::nullopt;
  std::string digits = numeral.digits;
  if (digits.find_last_not_of('0') >= static_cast<std::size_t>(length)) return std::nullopt;
  digits.resize(static_cast<std::size_t>(length), '0');
  if (numeral.negative) digits.insert(0, 1, '-');
  return number_in<std::int64_t>(digits);
}

}  // namespace errbound::detail
