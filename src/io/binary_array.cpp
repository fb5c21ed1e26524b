#include "io/binary_array.hpp"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstring>
#include <limits>
#include <utility>

#include <errbound/arithmetic/packed.hpp>
#include <errbound/error.hpp>

#include "io/binary_elements.hpp"
#include "io/limits.hpp"
#include "io/little_endian.hpp"
#include "io/message.hpp"

namespace errbound::detail {
namespace {

/// Where the element with this row-major index lies in column-major order.
std::size_t column_major_position(std::span<const std::size_t> shape, std::size_t index) {
  std::size_t position = 0;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    position = position * shape[axis] + index % shape[axis];
    index /= shape[axis];
  }
  return position;
}

std::uint64_t code_at(const StoredArray& stored, std::size_t index) {
  const BinaryLayout& layout = stored.layout;
  const std::size_t size = layout.type.size;
  if (layout.column_major && layout.is_complex) {
    index = 2 * column_major_position(std::span(layout.shape).first(layout.shape.size() - 1),
                                      index / 2) +
            index % 2;
  } else if (layout.column_major) {
    index = column_major_position(layout.shape, index);
  }
  const std::uint64_t code = from_little_endian({&stored.data.view()[index * size], size});
  return layout.byte_order == std::endian::big ? __builtin_bswap64(code) >> (64 - 8 * size) : code;
}

float single_value(const ElementType& type, std::uint64_t code) {
  if (type.kind == ElementType::Kind::e8m0) {
    return code == 0xff ? std::numeric_limits<float>::quiet_NaN()
                        : std::ldexp(1.0F, static_cast<int>(code) - 127);
  }
  const auto bits = static_cast<std::uint32_t>(code);
  return std::bit_cast<float>(type.size == 4 ? bits : decode(Layout(*type.format), bits));
}

template <BinaryNumber Kept>
Kept kept_value(const ElementType& type, std::uint64_t code) {
  if constexpr (std::same_as<Kept, float>) {
    return single_value(type, code);
  } else if constexpr (std::same_as<Kept, std::int64_t>) {
    if (type.kind == ElementType::Kind::boolean) return code != 0 ? 1 : 0;
    const std::size_t spare = type.kind == ElementType::Kind::signed_integer ? 8 - type.size : 0;
    return static_cast<std::int64_t>(code << (8 * spare)) >> (8 * spare);
  } else {
    return std::bit_cast<Kept>(code);
  }
}

template <BinaryNumber Kept>
Array array_of(const StoredArray& stored) {
  const BinaryLayout& layout = stored.layout;
  const bool is_native = layout.type.size == sizeof(Kept) && !layout.column_major &&
                         layout.byte_order == std::endian::native;
  const char* const bytes = stored.data.view().data();
  if (is_native && stored.data.mapping() &&
      reinterpret_cast<std::uintptr_t>(bytes) % alignof(Kept) == 0) {
    return {stored.origin, layout.shape,
            std::make_shared<BinaryElements<Kept>>(stored.origin, layout, stored.data.mapping())};
  }
  std::vector<Kept> values(element_count(layout.shape));
  if (is_native) {
    std::memcpy(values.data(), bytes, values.size() * sizeof(Kept));
  } else {
    const int bits = info(layout.type.format.value_or(Format::f64)).stored_bits;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint64_t code = code_at(stored, i);
      if (bits < 8 && code >> bits != 0) {
        throw Error(stored.origin + ": byte " + std::to_string(code) + " is no code of " +
                    std::string(layout.type.name) + "; give each number a byte of its own");
      }
      values[i] = kept_value<Kept>(layout.type, code);
    }
  }
  return {stored.origin, layout.shape,
          std::make_shared<BinaryElements<Kept>>(stored.origin, layout, std::move(values))};
}

}  // namespace

std::optional<std::uint64_t> byte_count(const Shape& shape, std::size_t element_size) {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  std::uint64_t count = element_size;
  for (const std::size_t extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count)) return std::nullopt;
  }
  return count;
}

std::string describe_bytes(const Shape& shape, std::size_t element_size) {
  std::string text;
  for (const std::size_t extent : shape) text += std::to_string(extent) + " x ";
  return text + count_text(element_size, "byte");
}

void require_readable(const std::string& place, const Shape& shape) {
  const std::optional<std::uint64_t> count = byte_count(shape, 1);
  if (count == 0) throw Error(place + ": the array is empty");
  if (shape.size() > most_dimensions) {
    throw Error(place + ": the shape has more than " + count_text(most_dimensions, "dimension"));
  }
  if (!count || *count > most_elements_read) {
    throw Error(place + ": the array is above the limit of " +
                count_text(most_elements_read, "element"));
  }
}

void state_type(StoredArray& stored, const ElementType& type) {
  const ElementType& own = stored.layout.type;
  if (own.name != type.name && !(own.holds_bits() && own.size == type.size)) {
    const std::string contents =
        own.name.empty() ? count_text(own.size, "raw byte") + " an element" : std::string(own.name);
    throw Error(stored.origin + ": it holds " + contents + ", which cannot be the bits of " +
                std::string(type.name));
  }
  stored.layout.type = type;
  stored.layout.is_stated = true;
}

Array binary_array(const StoredArray& stored) {
  const ElementType& type = stored.layout.type;
  if (type.format == Format::f64) return array_of<double>(stored);
  if (type.format) return array_of<float>(stored);
  return type.name == "u64" ? array_of<std::uint64_t>(stored) : array_of<std::int64_t>(stored);
}

}  // namespace errbound::detail
