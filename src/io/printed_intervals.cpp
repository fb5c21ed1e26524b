// A printed number must contain the value that was printed, because `fail` is a proof.
//
// A printer that rounds to nearest errs by at most half a unit of the last digit it computed.
// That digit is never left of the last one shown, so half a unit of the last one shown is safe.
// The exception is a shortest round-trip print, which promises only to read back as the same
// number: it may be further off at a power of two, where the gap below is half the gap above, or
// when zeros pad it (12345679000.0 for the float 12345678848). So the interval also takes in the
// nearest double, and the nearest float if this is its shortest print.
//
// A printer that drops trailing zeros computed more digits than it shows. It keeps either a number
// of significant digits (%g) or a number of decimals (numpy), and no fewer than its longest output
// has. So the coarser of those two places is safe, whichever kind it is. This assumes one printer,
// which a table need not have: a place counts only if both the number's row and its column show it.

#include "io/printed_intervals.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "io/numeral.hpp"

namespace errbound::detail {
namespace {

/// The default of %g and iostreams. Shorter numbers may as well be typed, or in formats of their
/// own.
constexpr std::int64_t fewest_telling_digits = 6;
/// More digits than this tell nothing more about a double.
constexpr std::int64_t most_telling_digits = 20;
constexpr std::int64_t longest_float_print = std::numeric_limits<float>::max_digits10;
/// A lone row with fewer fields may come from one format string with a format for each.
constexpr std::size_t shortest_looped_row = 8;

bool is_rounded(const Numeral& x) {
  // Only zero itself prints as 0.000e+00.
  const bool scientific_zero = x.digits.empty() && x.has_exponent && x.exponent == -x.decimals;
  return x.kind == Numeral::Kind::decimal && !x.is_bare_integer() && !scientific_zero;
}

/// Trailing zeros left out.
std::int64_t significant_digits(const Numeral& x) {
  return static_cast<std::int64_t>(x.digits.find_last_not_of('0') + 1);
}

/// Python and Java drop zeros but still write 3.0, so a single one does not count.
bool keeps_zeros(const Numeral& x) {
  return x.decimals > 1 && (x.digits.empty() || x.digits.back() == '0');
}

/// The power of ten just above the first digit.
std::int64_t magnitude(const Numeral& x) { return x.exponent + std::ssize(x.digits); }

/// What some numbers show about the printer that wrote them all.
class Printer {
 public:
  void observe(const Numeral& x) {
    keeps_zeros_ = keeps_zeros_ || keeps_zeros(x);
    if (x.digits.empty()) return;
    Longest& longest = x.has_exponent ? scientific_ : plain_;
    longest.digits = std::max(longest.digits, significant_digits(x));
    longest.place = std::min(longest.place, magnitude(x) - significant_digits(x));
  }

  /// The power of ten of a digit that the printer must have computed for x.
  std::int64_t last_place(const Numeral& x) const {
    const Longest& longest = x.has_exponent ? scientific_ : plain_;
    if (keeps_zeros_ || longest.digits < fewest_telling_digits) return x.exponent;
    if (x.digits.empty()) return std::min(x.exponent, longest.place);
    const std::int64_t by_digits = magnitude(x) - std::min(longest.digits, most_telling_digits);
    return std::min(x.exponent, std::max(by_digits, longest.place));
  }

  bool may_print_shortest_floats() const {
    return std::max(plain_.digits, scientific_.digits) <= longest_float_print;
  }

 private:
  struct Longest {
    std::int64_t digits = 0;
    std::int64_t place = std::numeric_limits<std::int64_t>::max();
  };

  // Spreadsheets give fewer digits to numbers with an exponent, so each notation speaks for itself.
  Longest plain_;
  Longest scientific_;
  bool keeps_zeros_ = false;
};

/// The float whose shortest print has the digits of x, if there is one.
std::optional<double> float_printed_as(const Numeral& x, Nearest value) {
  const double single = round_to(Format::f32, value, Rounding::nearest);
  if (keeps_zeros(x) || significant_digits(x) > longest_float_print || !std::isfinite(single)) {
    return std::nullopt;
  }
  std::array<char, 32> buffer{};
  const char* end = std::to_chars(buffer.data(), buffer.data() + buffer.size(),
                                  static_cast<float>(single), std::chars_format::scientific)
                        .ptr;
  const Numeral shortest = parse_numeral({buffer.data(), end}).value();
  if (nearest(shortest).value != value.value) return std::nullopt;
  return single;
}

/// The doubles within half of 10^place of x, which is not negative. There may be none: lo > hi.
Printed within_half_unit(Numeral x, std::int64_t place) {
  const bool zero = x.digits.empty();
  if (!zero) x.digits.append(static_cast<std::size_t>(x.exponent - place), '0');
  x.exponent = place - 1;
  Numeral upper = x;
  upper.digits += '5';
  const double hi = below(nearest(upper));
  if (zero) return {.lo = -hi, .hi = hi};
  const std::size_t lender = x.digits.find_last_not_of('0');
  --x.digits[lender];
  std::fill(x.digits.begin() + static_cast<std::ptrdiff_t>(lender) + 1, x.digits.end(), '9');
  x.digits += '5';
  return {.lo = above(nearest(x)), .hi = hi};
}

void include(Printed& interval, double x) {
  interval.lo = std::min(interval.lo, x);
  interval.hi = std::max(interval.hi, x);
}

Printed interval_of(Numeral x, const Printer& row, const Printer& column) {
  const bool negative = x.negative;
  x.negative = false;
  const Nearest value = nearest(x);
  Printed interval{value.value, value.value, value.value};
  if (is_rounded(x)) {
    interval = within_half_unit(x, std::max(row.last_place(x), column.last_place(x)));
    // A short print of the largest double, such as 1.8e+308, lies beyond it.
    interval.value = std::isinf(value.value) ? std::max(interval.lo, interval.hi) : value.value;
    include(interval, interval.value);
    if (row.may_print_shortest_floats() || column.may_print_shortest_floats()) {
      if (const std::optional<double> single = float_printed_as(x, value)) {
        include(interval, *single);
      }
    }
  }
  return negative ? Printed{-interval.value, -interval.hi, -interval.lo} : interval;
}

}  // namespace

std::vector<Printed> printed_intervals(std::span<const std::string_view> fields,
                                       std::size_t columns) {
  if (columns == fields.size() && columns >= shortest_looped_row) columns = 1;
  const auto numeral = [&](std::size_t i) {
    return parse_numeral(fields[i], Mark::point_or_comma).value();
  };
  // A single column is a list from one printer, so its rows have no say.
  const std::size_t row_length = columns == 1 ? fields.size() : columns;
  std::vector<Printer> of_row(fields.size() / row_length);
  std::vector<Printer> of_column(columns);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Numeral x = numeral(i);
    if (!is_rounded(x)) continue;
    of_row[i / row_length].observe(x);
    of_column[i % columns].observe(x);
  }
  std::vector<Printed> intervals;
  intervals.reserve(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    intervals.push_back(interval_of(numeral(i), of_row[i / row_length], of_column[i % columns]));
  }
  return intervals;
}

}  // namespace errbound::detail
