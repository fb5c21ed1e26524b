#pragma once

// Where the bad elements of an output lie.

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <string>
#include <vector>

#include <errbound/verify/index_set.hpp>
#include <errbound/verify/text.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound::detail {

class Places {
 public:
  /// `bad` has flat indices, and is not empty.
  Places(const Output& output, const IndexSet& bad, std::vector<std::string>& lines)
      : output_(output), bad_(bad), lines_(lines) {}

  /// The rows, and the first shape that fits.
  ERRBOUND_LEAN void describe() const {
    if (output_.shape.size() >= 2) {
      rows();
      if (columns() || border()) return;
    }
    if (!stride()) stretch();
  }

 private:
  /// Fewer would make a shape by chance.
  static constexpr std::size_t several = 4;

  std::size_t width() const { return output_.shape.back(); }

  ERRBOUND_LEAN Prose they_lie() const {
    const Prose text = new_line(lines_) << "the bad elements ";
    if (!is_unnamed(output_)) text << "of " << output_.name << " ";
    return text << "lie ";
  }

  void write(Prose text, std::size_t index) const {
    write_element(text, output_.name, output_.shape, index);
  }

  ERRBOUND_LEAN void rows() const {
    const Shape& shape = output_.shape;
    std::size_t count = 0;
    for (std::size_t i = bad_.front(); i <= bad_.back(); ++count) {
      i = bad_.first_from(i - i % width() + width());
    }
    const Prose text = new_line(lines_);
    text << "the first bad row is row " << bad_.front() / width() % shape[shape.size() - 2] << ", ";
    write_coordinates(text << output_.name, shape, shape.size() - 1, bad_.front());
    text << ", :]; " << count << " of " << Counted{output_.size() / width(), "row"}
         << (count == 1 ? " is bad" : " are bad");
  }

  ERRBOUND_LEAN bool columns() const {
    std::size_t first = width();
    std::size_t last = 0;
    for (const std::size_t index : bad_) {
      first = std::min(first, index % width());
      last = std::max(last, index % width());
      if (2 * (last - first + 1) > width()) return false;
    }
    if (bad_.size() <= last - first + 1) return false;
    const Prose text = they_lie() << (first == last ? "in column " : "in columns ") << first;
    if (first != last) text << " to " << last;
    if (last + 1 == width()) text << ", the tail of each row";
    return true;
  }

  ERRBOUND_LEAN bool border() const {
    if (bad_.size() < several || bad_.front() / width() == bad_.back() / width()) return false;
    const std::size_t height = output_.shape[output_.shape.size() - 2];
    std::size_t depth = 0;
    for (const std::size_t index : bad_) {
      const std::size_t row = index / width() % height;
      const std::size_t column = index % width();
      depth = std::max(
          depth, std::min(std::min(row + 1, height - row), std::min(column + 1, width() - column)));
      if (4 * depth > std::min(height, width())) return false;
    }
    if (depth == 1) {
      they_lie() << "on the border";
    } else {
      they_lie() << "within " << depth << " of the border";
    }
    return true;
  }

  ERRBOUND_LEAN bool stride() const {
    if (bad_.size() < several) return false;
    std::size_t step = 0;
    for (const std::size_t index : bad_) {
      step = std::gcd(step, step == 0 ? index - bad_.front() : (index - bad_.front()) % step);
      if (step == 1) return false;
    }
    if (4 * bad_.size() < (bad_.back() - bad_.front()) / step) return false;
    write(they_lie() << "at a stride of " << step << ", from ", bad_.front());
    return true;
  }

  ERRBOUND_LEAN void stretch() const {
    const std::size_t size = output_.size();
    const std::size_t length = bad_.back() - bad_.front() + 1;
    // Some wrong values pass by chance.
    if (10 * length > 9 * size || 4 * bad_.size() < 3 * length) return;
    if (bad_.back() + 1 == size) {
      they_lie() << "in the tail: the last " << Counted{length, "element"};
    } else if (bad_.front() == 0) {
      they_lie() << "in the head: the first " << Counted{length, "element"};
    } else if (length > 1) {
      const Prose text = they_lie();
      write(text << "in one block, from ", bad_.front());
      write(text << " to ", bad_.back());
    }
  }

  const Output& output_;
  const IndexSet& bad_;
  std::vector<std::string>& lines_;
};

}  // namespace errbound::detail
