// numpy has no bf16 or fp8, so people save their bits as integers or as raw bytes.

#include <cstdint>
#include <string>
#include <utility>

#include <errbound/arithmetic/packed.hpp>
#include <errbound/error.hpp>
#include <errbound/io/array.hpp>
#include <errbound/verify/environment.hpp>

#include "io/binary_array.hpp"
#include "io/elements.hpp"

namespace errbound {
namespace {

/// Above 0 if most codes are everyday values of the format, and below 0 if most are what everyday
/// integers become when they are misread: values near underflow or overflow, and negative NaNs.
std::ptrdiff_t evidence_for_bits(const std::vector<std::uint16_t>& codes, Format format) {
  const detail::Layout layout(format);
  constexpr BFloat16 tiny(0x1p-32);
  constexpr BFloat16 huge(0x1p32);
  std::ptrdiff_t evidence = 0;
  for (const std::uint32_t code : codes) {
    const std::uint32_t magnitude = code & (layout.sign - 1);
    const bool is_infinite = info(format).has_infinity && magnitude == layout.beyond;
    if (code == 0 || is_infinite || (code == magnitude && magnitude >= layout.beyond)) continue;
    // fp8 data is scaled to fill the whole range, so only the integers nearest 0 stand out.
    const bool everyday = format == Format::bf16 ? magnitude >= tiny.bits && magnitude <= huge.bits
                                                 : code >= 16 && code <= 256 - 16;
    evidence += everyday ? 1 : -1;
  }
  return evidence;
}

bool is_as_wide(const detail::ElementType& type, Format format) {
  const std::optional<detail::ElementType> stored = detail::find_element_type(name(format));
  return stored && stored->size == type.size;
}

}  // namespace

Array Array::stored_as(Format format) const {
  const detail::DefaultEnvironment environment;
  if (!elements_->may_be_bits()) return *this;
  const detail::ElementType& own = elements_->type;
  const std::string target(name(format));
  const std::string integers = origin_ + ": its " + std::to_string(8 * own.size) + "-bit integers";
  const bool fits = is_as_wide(own, format);
  if (!own.is_integer() && (!fits || format == Format::f16)) require_numbers();

  std::vector<std::uint16_t> codes(size());
  for (std::size_t i = 0; i < codes.size(); ++i) {
    codes[i] = static_cast<std::uint16_t>(*elements_->whole(i) & (own.size == 1 ? 0xff : 0xffff));
  }
  if (!fits) {
    Array same = *this;
    if (own.size == 2 && evidence_for_bits(codes, Format::bf16) > 0) {
      same.note_ =
          integers +
          " are read as numbers; if they are the bits of bf16 numbers, add :bf16 to its name";
    }
    return same;
  }
  // numpy has f16, so integers are no more likely to be its bits than to be numbers.
  if (own.is_integer() && (format == Format::f16 || evidence_for_bits(codes, format) < 0)) {
    throw Error(integers + " may be numbers, or the bits of " + target + " numbers; add :" +
                std::string(own.name) + " to its name for numbers, or :" + target + " for bits");
  }
  std::string bytes;
  for (const std::uint16_t code : codes) {
    bytes += static_cast<char>(code);
    if (own.size == 2) bytes += static_cast<char>(code >> 8);
  }
  Array values = detail::binary_array(
      {origin_, {*detail::find_element_type(target), shape_}, std::move(bytes)});
  if (own.is_integer()) {
    values.note_ = integers + " are read as the bits of " + target + " numbers; if they are " +
                   "numbers themselves, add :" + std::string(own.name) + " to its name";
  }
  if (format == Format::e4m3 || format == Format::e5m2) {
    // Nothing in a file tells AMD's types from these, and their exponents' bias is one more.
    if (!own.is_integer()) values.note_ = origin_ + ": its raw bytes are read as " + target;
    values.note_ +=
        "; if they are " + target + "fnuz, which is worth half as much, add :" + target + "fnuz";
  }
  return values;
}

Array Array::stored_as(Format one, Format other) const {
  const detail::ElementType& own = elements_->type;
  if (!elements_->may_be_bits() || one == other || !is_as_wide(own, other)) return stored_as(one);
  if (!is_as_wide(own, one)) return stored_as(other);
  throw Error(origin_ + ": it may hold the bits of " + std::string(name(one)) + " or of " +
              std::string(name(other)) + " numbers; add :TYPE to its name");
}

}  // namespace errbound
