#pragma once

// Where the bad elements of an output lie.

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include <errbound/verify/text.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound::detail {

class Places {
 public:
  /// `bad` has flat indices in ascending order, and is not empty.
  Places(const Output& output, const std::vector<std::size_t>& bad) : output_(output), bad_(bad) {}

  std::vector<std::string> describe() const {
    std::vector<std::string> lines;
    const bool is_matrix = output_.shape.size() >= 2;
    if (is_matrix) lines.push_back(rows());
    std::optional<std::string> shape;
    if (is_matrix) shape = columns();
    if (is_matrix && !shape) shape = border();
    if (!shape) shape = stride();
    if (!shape) shape = stretch();
    const std::string of = output_.name == "result" ? "" : "of " + output_.name + " ";
    if (shape) lines.push_back("the bad elements " + of + *shape);
    return lines;
  }

 private:
  /// Fewer would make a shape by chance.
  static constexpr std::size_t several = 4;

  std::size_t width() const { return output_.shape.back(); }

  std::string rows() const {
    std::size_t count = 1;
    for (std::size_t i = 1; i < bad_.size(); ++i) {
      if (bad_[i] / width() != bad_[i - 1] / width()) ++count;
    }
    const std::size_t first = bad_.front() / width();
    const Shape all(output_.shape.begin(), output_.shape.end() - 1);
    std::string place = element_text(output_.name, all, first);
    place.insert(place.size() - 1, ", :");
    return "the first bad row is row " + std::to_string(first % all.back()) + ", " + place + "; " +
           std::to_string(count) + " of " + count_text(element_count(all), "row") +
           (count == 1 ? " is bad" : " are bad");
  }

  std::optional<std::string> columns() const {
    std::size_t first = width();
    std::size_t last = 0;
    for (const std::size_t index : bad_) {
      first = std::min(first, index % width());
      last = std::max(last, index % width());
    }
    const std::size_t count = last - first + 1;
    if (2 * count > width() || bad_.size() <= count) return std::nullopt;
    std::string text = count == 1 ? "lie in column " : "lie in columns ";
    text += std::to_string(first);
    if (count > 1) text += " to " + std::to_string(last);
    return text + (last + 1 == width() ? ", the tail of each row" : "");
  }

  std::optional<std::string> border() const {
    const std::size_t height = output_.shape[output_.shape.size() - 2];
    std::size_t depth = 0;
    for (const std::size_t index : bad_) {
      const std::size_t row = index / width() % height;
      const std::size_t column = index % width();
      depth = std::max(depth, 1 + std::min({row, height - 1 - row, column, width() - 1 - column}));
    }
    const bool in_one_row = bad_.front() / width() == bad_.back() / width();
    if (bad_.size() < several || in_one_row || 4 * depth > std::min(height, width())) {
      return std::nullopt;
    }
    return depth == 1 ? "lie on the border"
                      : "lie within " + std::to_string(depth) + " of the border";
  }

  std::optional<std::string> stride() const {
    std::size_t step = 0;
    for (const std::size_t index : bad_) step = std::gcd(step, index - bad_.front());
    if (bad_.size() < several || step < 2 ||
        4 * bad_.size() < (bad_.back() - bad_.front()) / step) {
      return std::nullopt;
    }
    return "lie at a stride of " + std::to_string(step) + ", from " + text_of(bad_.front());
  }

  std::optional<std::string> stretch() const {
    const std::size_t size = output_.size();
    const std::size_t length = bad_.back() - bad_.front() + 1;
    // Some wrong values pass by chance.
    if (10 * length > 9 * size || 4 * bad_.size() < 3 * length) return std::nullopt;
    const std::string count = count_text(length, "element");
    if (bad_.back() + 1 == size) return "lie in the tail: the last " + count;
    if (bad_.front() == 0) return "lie in the head: the first " + count;
    if (length == 1) return std::nullopt;
    return "lie in one block, from " + text_of(bad_.front()) + " to " + text_of(bad_.back());
  }

  std::string text_of(std::size_t index) const {
    return element_text(output_.name, output_.shape, index);
  }

  const Output& output_;
  const std::vector<std::size_t>& bad_;
};

}  // namespace errbound::detail
