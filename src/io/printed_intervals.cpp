// A printed number must contain the value that was printed, because `fail` is a proof.
//
// A printer that rounds to nearest errs by at most half a unit of the last digit it computed.
// That digit is never left of the last one shown, so half a unit of the last one shown is safe.
// The exception is a shortest round-trip print, which promises only to read back as the same
// number: it may be further off at a power of two, where the gap below is half the gap above, or
// when zeros pad it (12345679000.0 for the float 12345678848). So the interval also takes in the
// value of any format whose shortest print this may be.
//
// A printer that drops trailing zeros computed more digits than it shows. It keeps either a number
// of significant digits (%g) or a number of decimals (numpy), and no fewer than its longest output
// has. So the coarser of those two places is safe, whichever kind it is. This assumes one printer,
// which a table need not have: a place counts only if both the number's row and its column show it.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "io/numeral.hpp"
#include "io/text.hpp"

namespace errbound::detail {
namespace {

/// The default of %g and iostreams. Shorter numbers may as well be typed, or in formats of their
/// own.
constexpr std::int64_t fewest_telling_digits = 6;
/// More digits than this tell nothing more about a double.
constexpr std::int64_t most_telling_digits = 20;
/// That of f16. Coarser formats are printed by way of float.
constexpr int least_printed_precision = 11;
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

  std::int64_t most_digits() const { return std::max(plain_.digits, scientific_.digits); }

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

/// Adds one to the last digit.
Numeral incremented(Numeral x) {
  x.digits.insert(0, 1, '0');
  const auto last =
      std::find_if(x.digits.rbegin(), x.digits.rend(), [](char c) { return c != '9'; });
  ++*last;
  std::fill(x.digits.rbegin(), last, '0');
  x.digits.erase(0, x.digits.find_first_not_of('0'));
  return x;
}

/// The real numbers half of 10^place below and above x, which is not negative.
std::pair<Nearest, Nearest> half_unit_around(Numeral x, std::int64_t place) {
  const bool zero = x.digits.empty();
  if (!zero) x.digits.append(static_cast<std::size_t>(x.exponent - place), '0');
  x.exponent = place - 1;
  x.digits += '5';
  const Nearest upper = nearest(x);
  if (zero) return {{-upper.value, -upper.side}, upper};
  const auto lender =
      std::find_if(x.digits.rbegin() + 1, x.digits.rend(), [](char c) { return c != '0'; });
  --*lender;
  std::fill(x.digits.rbegin() + 1, lender, '9');
  return {nearest(x), upper};
}

/// The most digits that a shortest print has, as max_digits10 counts them.
std::int64_t longest_print(const FormatInfo& format) {
  return 2 + format.precision * 30103 / 100000;
}

/// Whether x, which is positive and reads back as `stored`, may be its shortest print.
bool is_shortest_print(Numeral x, Format format, double stored) {
  x.exponent = magnitude(x) - significant_digits(x);
  x.digits.resize(static_cast<std::size_t>(significant_digits(x)));
  // Of two prints of one length the nearer wins, unless it reads back as another number.
  const auto [lower, upper] = half_unit_around(x, x.exponent);
  int exponent = 0;
  const bool power_of_two = std::frexp(stored, &exponent) == 0.5;
  if (!power_of_two && (stored < below(lower) || stored > above(upper))) return false;
  if (x.digits.size() == 1) return true;
  x.digits.pop_back();
  ++x.exponent;
  return round_to(format, nearest(x), Rounding::nearest) != stored &&
         round_to(format, nearest(incremented(x)), Rounding::nearest) != stored;
}

/// Adds each value, of at least this precision, whose shortest print x may be. Its printer has
/// shown so many digits.
Printed with_shortest_prints(Printed interval, const Numeral& x, Nearest value, std::int64_t digits,
                             int precision) {
  for (const FormatInfo& format : formats) {
    if (format.precision < precision || digits > longest_print(format)) continue;
    const double stored = round_to(format.format, value, Rounding::nearest);
    const bool outside = stored < interval.lo || stored > interval.hi;
    if (outside && stored != 0 && std::isfinite(stored) &&
        is_shortest_print(x, format.format, stored)) {
      interval.lo = std::min(interval.lo, stored);
      interval.hi = std::max(interval.hi, stored);
    }
  }
  return interval;
}

/// The interval of a rounded x that is not negative.
Printed rounded_interval(const Numeral& x, const Printer& row, const Printer& column) {
  constexpr double largest = info(Format::f64).largest;
  const Nearest value = nearest(x);
  const auto [lower, upper] =
      half_unit_around(x, std::max(row.last_place(x), column.last_place(x)));
  if (above(lower) > largest && value.value > largest) return {infinity, infinity, infinity};
  // A short print of the largest double, such as 1.8e+308, lies beyond it.
  Printed interval{std::min(value.value, largest), below(lower), std::min(above(upper), largest)};
  if (keeps_zeros(x) || x.digits.empty()) return interval;
  return with_shortest_prints(interval, x, value, std::min(row.most_digits(), column.most_digits()),
                              least_printed_precision);
}

/// What %g prints as this bare integer, which is positive: six digits, or units if it has more.
/// Some languages write the shortest print of a float or a double that way too.
Printed integer_interval(const Numeral& x) {
  const auto around = [&x](std::int64_t size) {
    return half_unit_around(x, std::min<std::int64_t>(size - fewest_telling_digits, 0));
  };
  // Just below a power of ten, the six digits start one place later.
  const bool is_power_of_ten = x.digits.front() == '1' && significant_digits(x) == 1;
  const Nearest lower = around(magnitude(x) - (is_power_of_ten ? 1 : 0)).first;
  const Nearest value = nearest(x);
  return with_shortest_prints({value.value, below(lower), above(around(magnitude(x)).second)}, x,
                              value, significant_digits(x), info(Format::f32).precision);
}

Printed interval_of(Numeral x, const Printer& row, const Printer& column) {
  const bool is_integer =
      x.kind == Numeral::Kind::decimal && x.is_bare_integer() && !x.digits.empty();
  if (!is_rounded(x) && !is_integer) {
    const Nearest exact = nearest(x);
    return {exact.value, below(exact), above(exact)};
  }
  const bool negative = std::exchange(x.negative, false);
  const Printed interval = is_integer ? integer_interval(x) : rounded_interval(x, row, column);
  return negative ? Printed{-interval.value, -interval.hi, -interval.lo} : interval;
}

}  // namespace

std::vector<Printed> printed_intervals(const Fields& fields, std::size_t columns) {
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
