#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "number/tape.hpp"

namespace errbound::detail {

/// One step's effect on the deviations of the state: each new one is its row's weighted sum of the
/// old ones, plus a number of size at most its remainder.
class Jacobian {
 public:
  void clear() {
    ends_.clear();
    slopes_.clear();
    remainders_.clear();
  }
  void add_row(std::span<const Slope> slopes, Upper remainder) {
    slopes_.insert(slopes_.end(), slopes.begin(), slopes.end());
    ends_.push_back(slopes_.size());
    remainders_.push_back(remainder);
  }

  std::span<const Slope> row(std::size_t i) const {
    const std::size_t begin = i == 0 ? 0 : ends_[i - 1];
    return std::span(slopes_).subspan(begin, ends_[i] - begin);
  }
  const std::vector<Upper>& remainders() const { return remainders_; }
  std::size_t entries() const { return slopes_.size(); }

 private:
  std::vector<std::size_t> ends_;
  std::vector<Slope> slopes_;
  std::vector<Upper> remainders_;
};

/// The most that the weighted sum reaches, if each element is within its radius.
inline Upper weighted_size(std::span<const Slope> slopes, std::span<const double> radii) {
  Upper total;
  for (const Slope& slope : slopes) total += Upper::size_of(slope.weight) * radii[slope.index];
  return total;
}

/// Sets `result` to the weighted sum of a matrix's rows, which are as long as it is.
inline void combine_rows(std::span<const Slope> slopes, std::span<const double> matrix,
                         std::span<double> result) {
  // A block of fixed size stays in vector registers.
  constexpr std::size_t block = 8;
  const std::size_t width = result.size();
  std::size_t j = 0;
  for (; j + block <= width; j += block) {
    std::array<double, block> sums{};
    for (const Slope& slope : slopes) {
      const double* row = &matrix[slope.index * width + j];
#pragma GCC unroll 8
      for (std::size_t k = 0; k < block; ++k) sums[k] += slope.weight * row[k];
    }
    for (std::size_t k = 0; k < block; ++k) result[j + k] = sums[k];
  }
  for (; j < width; ++j) {
    result[j] = 0;
    for (const Slope& slope : slopes) result[j] += slope.weight * matrix[slope.index * width + j];
  }
}

}  // namespace errbound::detail
