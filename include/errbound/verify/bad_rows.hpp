#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <errbound/verify/text.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound::detail {

/// The rows of a matrix, or of a batch of matrices, that have an element outside its bound.
class BadRows {
 public:
  explicit BadRows(const Output& output) : output_(output) {}

  /// Indices come in ascending order.
  void add(std::size_t index) {
    if (output_.shape.size() < 2) return;
    const std::size_t row = index / output_.shape.back();
    if (count_ == 0) first_ = row;
    if (count_ == 0 || row != last_) ++count_;
    last_ = row;
  }

  std::optional<std::string> describe() const {
    if (count_ == 0) return std::nullopt;
    const Shape rows(output_.shape.begin(), output_.shape.end() - 1);
    std::string place = element_text(output_.name, rows, first_);
    place.insert(place.size() - 1, ", :");
    return "the first bad row is row " + std::to_string(first_ % rows.back()) + ", " + place +
           "; " + std::to_string(count_) + " of " + count_text(element_count(rows), "row") +
           (count_ == 1 ? " is bad" : " are bad");
  }

 private:
  const Output& output_;
  std::size_t count_ = 0;
  std::size_t first_ = 0;
  std::size_t last_ = 0;
};

}  // namespace errbound::detail
