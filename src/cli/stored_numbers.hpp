#pragma once

#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include <errbound/error.hpp>
#include <errbound/io/array.hpp>

namespace errbound::cli {

/// An array in the storage format. If its file's type needs no rounding, it is not copied.
class StoredNumbers {
 public:
  using Values = std::variant<std::span<const float>, std::span<const double>>;

  StoredNumbers(const Array& array, Format storage) {
    if (array.format() == storage && info(storage).has_infinity) view_ = view_of(array);
    if (!view_) rounded_ = array.rounded_to(storage);
  }

  /// The same, but of a matrix that is too sparse to hold, its entries and then their positions.
  static StoredNumbers listed(const Array& array, Format storage) {
    if (array.fits_dense()) return {array, storage};
    auto [positions, values] = array.entries(storage);
    for (const std::size_t position : positions) values.push_back(static_cast<double>(position));
    return StoredNumbers(std::move(values));
  }
  explicit StoredNumbers(std::vector<double> rounded) : rounded_(std::move(rounded)) {}

  /// It lives as long as this and the array do.
  Values values() const { return view_.value_or(std::span<const double>(rounded_)); }

 private:
  static std::optional<Values> view_of(const Array& array) {
    try {
      const Array::Result values = array.as_result();
      if (const auto* singles = std::get_if<std::span<const float>>(&values)) return *singles;
      return std::get<std::span<const double>>(values);
    } catch (const Error&) {
      return std::nullopt;  // e8m0 is read as f32, but cannot be a result.
    }
  }

  std::optional<Values> view_;
  std::vector<double> rounded_;
};

}  // namespace errbound::cli
