#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <errbound/io/array.hpp>

#include "io/element_type.hpp"
#include "rules/nearest.hpp"

namespace errbound::detail {

/// The contents of an Array, as exact as the file had them.
/// Callers provide the default floating-point environment.
class Elements {
 public:
  virtual ~Elements() = default;

  virtual std::optional<Format> format() const = 0;
  virtual std::optional<int> integer_bits() const { return std::nullopt; }
  virtual bool is_boolean() const { return false; }
  virtual Nearest nearest(std::size_t index) const = 0;
  /// The value of nearest() for every element, at less cost.
  virtual std::vector<double> doubles() const = 0;
  virtual std::optional<std::int64_t> whole(std::size_t index) const = 0;
  virtual Array::Result result() const = 0;

  /// The type, if these are integers or raw bytes that may be the bits of a narrow format.
  virtual std::optional<ElementType> open_type() const { return std::nullopt; }
  /// The bits of each element of an open type.
  virtual std::vector<std::uint16_t> codes() const { return {}; }
  /// Throws Error for raw bytes, which have no values.
  virtual void require_numbers() const {}

  /// The start of a message about one element: its file, its place and its value.
  virtual std::string describe(std::size_t index) const = 0;
};

inline std::optional<std::int64_t> as_whole(double x) {
  if (x != std::floor(x) || x < -0x1p63 || x >= 0x1p63) return std::nullopt;
  return static_cast<std::int64_t>(x);
}

}  // namespace errbound::detail
