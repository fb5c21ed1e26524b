#pragma once

// Which terms an element of the product has.

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "bulk/gemm/gemm.hpp"
#include "bulk/gemm/lines.hpp"

namespace errbound::bulk::gemm {

/// An element of the result, and the two lines that meet in it.
struct Place {
  std::size_t index;
  std::size_t row;
  std::size_t column;
};

class Factors {
 public:
  /// It refers to the problem.
  explicit Factors(const Problem& given)
      : problem(given), rows(given.a, given.k, 1), columns(given.b, given.k, given.n) {
    if (!rows.has_zeros() && !columns.has_zeros()) return;
    row_patterns_ = rows.patterns();
    column_patterns_ = columns.patterns();
  }

  Place place_of(std::size_t index) const {
    const std::size_t row = index / problem.n;
    const std::size_t product = row / problem.m;
    return {index, problem.in_a[product] * problem.m + row % problem.m,
            problem.in_b[product] * problem.n + index % problem.n};
  }

  bool is_regular(Place at) const {
    return rows[at.row].is_regular() && columns[at.column].is_regular();
  }

  /// At least `count(at)`.
  std::size_t most_terms(Place at) const {
    return std::min(rows[at.row].nonzeros, columns[at.column].nonzeros);
  }
  /// At least what `most_terms` counts too many.
  std::size_t uncertain_terms(Place at) const {
    return problem.k - std::max(rows[at.row].nonzeros, columns[at.column].nonzeros);
  }

  /// The terms in which neither factor is 0.
  std::size_t count(Place at) const {
    if (uncertain_terms(at) == 0) return most_terms(at);
    std::size_t total = 0;
    for (std::size_t word = 0; word < rows.pattern_words(); ++word) {
      total += bits_in(common_pattern(at, word));
    }
    return total;
  }

  /// Calls `work(a, b)` on those terms, in order, while it returns true.
  template <std::predicate<double, double> Work>
  bool all_terms(Place at, const Work& work) const {
    const Lines::Values a = rows.values_of(at.row);
    const Lines::Values b = columns.values_of(at.column);
    if (row_patterns_.empty()) {
      for (std::size_t i = 0; i < problem.k; ++i) {
        if (!work(a[i], b[i])) return false;
      }
      return true;
    }
    for (std::size_t word = 0; word < rows.pattern_words(); ++word) {
      for (std::uint64_t bits = common_pattern(at, word); bits != 0; bits &= bits - 1) {
        const std::size_t i = 64 * word + std::countr_zero(bits);
        if (!work(a[i], b[i])) return false;
      }
    }
    return true;
  }

  const Problem& problem;
  const Lines rows;
  const Lines columns;

 private:
  /// Without the instruction, std::popcount is a call.
  static std::uint64_t bits_in(std::uint64_t x) {
    x -= (x >> 1) & 0x5555'5555'5555'5555;
    x = (x & 0x3333'3333'3333'3333) + ((x >> 2) & 0x3333'3333'3333'3333);
    return ((x + (x >> 4)) & 0x0f0f'0f0f'0f0f'0f0f) * 0x0101'0101'0101'0101 >> 56;
  }

  std::uint64_t common_pattern(Place at, std::size_t word) const {
    const std::size_t words = rows.pattern_words();
    return row_patterns_[at.row * words + word] & column_patterns_[at.column * words + word];
  }

  /// Empty if no value is 0.
  std::vector<std::uint64_t> row_patterns_;
  std::vector<std::uint64_t> column_patterns_;
};

}  // namespace errbound::bulk::gemm
