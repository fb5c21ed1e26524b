#include "source/argument.hpp"

#include <cmath>
#include <cstring>
#include <map>
#include <utility>

#include <fmt/core.h>

#include <errbound/error.hpp>

#include "rules/nearest.hpp"
#include "source/encoding.hpp"

namespace errbound::source {
namespace {

std::uint64_t integer_bits(std::int64_t value, Type type, const std::string& name) {
  const std::uint64_t bits = value & mask_of(type.bits);
  if (type.is_signed ? with_sign(bits, type.bits) != value
                     : value < 0 || std::cmp_not_equal(bits, value)) {
    throw Error(fmt::format("{}: its type, of {} bits and {} a sign, cannot hold {}", name,
                            type.bits, type.is_signed ? "with" : "without", value));
  }
  return bits;
}

}  // namespace

std::optional<Format> Argument::format() const {
  std::optional<Format> found;
  for (const Field& own : record.fields) {
    if (own.type.format) found = narrower(found.value_or(Format::f64), *own.type.format);
  }
  return found;
}

void Argument::assign(const Array& values, Format widest, std::span<const Record> readers) {
  const auto format_at = [&](std::size_t i) {
    Format least = widest;
    for (const Record& own : readers)
      least = narrower(own.fields[i % own.fields.size()].type.format.value_or(least), least);
    return least;
  };
  const auto has_two_types = [](const Record& own) {
    return std::ranges::any_of(own.fields, [&](const Field& one) {
      return one.type.format != own.fields.front().type.format;
    });
  };
  const bool is_mixed = format() && std::ranges::any_of(readers, has_two_types);
  std::map<Format, std::vector<double>> at_ties;
  std::vector<double> numbers;
  std::vector<std::int64_t> integers;
  try {
    if (format()) {
      numbers = values.rounded_to(is_mixed ? Format::f64 : format_at(0));
    } else {
      integers = values.integers();
    }
  } catch (const Error& error) {
    throw Error(name() + ": " + error.what());
  }
  bytes.assign(size_in_bytes(), {});
  for (std::size_t i = 0; i < size(); ++i) {
    const auto [offset, type] = field(i);
    std::uint64_t bits = 0;
    if (type.format && is_mixed) {
      const Format own = format_at(i);
      const auto from = [&](int side) {
        return detail::round_to(own, {numbers[i], side}, Rounding::nearest);
      };
      // The nearest double can be a tie where the text is none. Other members may overflow `own`,
      // so the whole array is rounded only then.
      const bool is_tie = !values.format() && from(-1) < from(1);
      if (is_tie && !at_ties.contains(own)) at_ties[own] = values.rounded_to(own);
      bits = encoded(*type.format, is_tie ? at_ties[own][i] : from(0));
    } else if (type.format) {
      bits = encoded(*type.format, numbers[i]);
    } else if (is_mixed &&
               !(std::fabs(numbers[i]) < 0x1p53 && std::trunc(numbers[i]) == numbers[i])) {
      throw Error(fmt::format("{}: element {} is {}, but its member takes an integer below 2^53",
                              name(), i, numbers[i]));
    } else {
      bits = integer_bits(is_mixed ? static_cast<std::int64_t>(numbers[i]) : integers[i], type,
                          name());
    }
    std::memcpy(&bytes[offset], &bits, type.size());
  }
}

std::vector<double> Argument::values() const {
  std::vector<double> all(size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto [offset, type] = field(i);
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[offset], type.size());
    all[i] = value_of(type, bits);
  }
  return all;
}

}  // namespace errbound::source
