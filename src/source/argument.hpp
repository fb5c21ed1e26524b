#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <errbound/io/array.hpp>
#include <errbound/number/ranged.hpp>

#include "source/program.hpp"

namespace errbound::source {

/// The value of a parameter. Its elements are the scalars of its records.
struct Argument {
  enum class Role : std::uint8_t {
    data,
    out,
    partials,  ///< The host adds them up along the first axis.
    local,
    null,
  };

  const Parameter* parameter;
  std::size_t given;  ///< Equal for all parameters that were given one value.
  Role role = Role::data;
  Record record{};
  Shape shape{};
  std::vector<std::byte> bytes{};
  const detail::Box* box = nullptr;  ///< The ranges of its numbers, of which `bytes` are a sample.

  const std::string& name() const { return parameter->name; }
  std::size_t size() const { return element_count(shape); }
  std::size_t size_in_bytes() const { return size() / record.fields.size() * record.size; }
  Field field(std::size_t element) const {
    const Field& own = record.fields[element % record.fields.size()];
    return {element / record.fields.size() * record.size + own.offset, own.type};
  }
  bool is_in_place() const { return parameter->kind <= Parameter::Kind::returned; }
  bool shares_buffer_with(const Argument& other) const {
    return given == other.given && !is_in_place() && !other.is_in_place() && role != Role::local;
  }

  bool has_only_numbers() const {
    return std::ranges::all_of(record.fields,
                               [](const Field& own) { return own.type.format.has_value(); });
  }

  /// The narrowest format of its numbers, if it has any.
  std::optional<Format> format() const;

  /// Rounds each number to the narrowest of `widest` and its types in `readers`, the records of all
  /// parameters with this value. Throws Error if a value does not fit its type.
  void assign(const Array& values, Format widest, std::span<const Record> readers);
  std::vector<double> values() const;
};

inline Format narrower(Format a, Format b) { return holds(a, b) ? b : a; }

}  // namespace errbound::source
