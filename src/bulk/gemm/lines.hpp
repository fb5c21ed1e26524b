#pragma once

// The rows of a and the columns of b, and what one look at each tells.

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "bulk/task.hpp"
#include "number/host.hpp"
#include "rules/rounding.hpp"

namespace errbound::bulk::gemm {

/// Less work than this, in values or elements, is not worth waking the threads.
inline constexpr std::size_t least_shared_work = 1 << 16;

/// A row of a, or a column of b.
struct Line {
  double largest = 0;                  ///< Magnitude; NaN if a value is.
  double smallest = detail::infinity;  ///< Magnitude other than 0.
  double total = 0;                    ///< Of the magnitudes, as the host adds them.
  std::uint64_t fractions = 0;         ///< The union of the values' bits.
  std::size_t first = 0;               ///< The index of its first value.
  std::uint32_t nonzeros = 0;
  std::int32_t grain = 2000;  ///< Every value is a multiple of 2^grain.
  std::uint32_t finest = 0;   ///< The position of a value that is an odd multiple.

  /// No value has more significant bits.
  int width() const { return 53 - std::countr_zero(fractions | std::uint64_t{1} << 52); }

  /// The host's products of such lines do not overflow, and those of their leading parts do not
  /// underflow.
  bool is_regular() const { return nonzeros == 0 || (0x1p-480 <= largest && largest <= 0x1p480); }

  /// The largest power of two that some magnitude reaches, or 1 if that is of no use.
  double top() const { return is_regular() && nonzeros > 0 ? detail::binade(largest) : 1; }
};

/// The largest e for which x is a multiple of 2^e. x is not 0.
inline std::int32_t grain_of(double x) {
  const auto bits = std::bit_cast<std::uint64_t>(x);
  const auto exponent = static_cast<std::int32_t>((bits >> 52) & 0x7ff);
  return std::max(exponent, 1) - 1075 + std::countr_zero(bits | std::uint64_t{1} << 52);
}

/// One factor's lines, through all its matrices.
class Lines {
 public:
  /// Each matrix is `length` by `abreast`, and its lines are its columns. Rows are 1 abreast.
  Lines(Numbers values, std::size_t length, std::size_t abreast);

  std::size_t count() const { return lines_.size(); }
  std::size_t length() const { return length_; }
  std::size_t size() const { return count() * length_; }
  const Line& operator[](std::size_t line) const { return lines_[line]; }
  const Numbers& values() const { return values_; }

  /// One line's values.
  class Values {
   public:
    Values(const Numbers& all, std::size_t first, std::size_t stride) : stride_(stride) {
      if (const auto* singles = std::get_if<std::span<const float>>(&all)) {
        singles_ = &(*singles)[first];
      } else {
        doubles_ = &std::get<std::span<const double>>(all)[first];
      }
    }
    double operator[](std::size_t position) const {
      return singles_ != nullptr ? singles_[position * stride_] : doubles_[position * stride_];
    }

   private:
    const float* singles_ = nullptr;
    const double* doubles_ = nullptr;
    std::size_t stride_;
  };

  Values values_of(std::size_t line) const { return {values_, lines_[line].first, abreast_}; }

  /// `factor` times the value at one position of this line, and of those beside it.
  void copy_across(std::size_t line, std::size_t position, double factor,
                   std::span<double> to) const {
    const auto copy = [&](const auto values) {
      const auto* const from = &values[lines_[line].first + position * abreast_];
#pragma omp simd
      for (std::size_t j = 0; j < to.size(); ++j) to[j] = factor * from[j];
    };
    std::visit(copy, values_);
  }

  /// Calls `work(line, position, index, value)` on every value, in all threads. One thread gets the
  /// whole of a line, in order.
  template <std::invocable<std::size_t, std::size_t, std::size_t, double> Work>
  void for_each(const Work& work) const {
    const std::size_t strips = (abreast_ + strip - 1) / strip;
    const std::size_t parts = count() / abreast_ * strips;
#pragma omp parallel for schedule(static) if (size() >= least_shared_work)
    for (std::size_t part = 0; part < parts; ++part) {
      for_strip(part / strips * abreast_, part % strips * strip, work);
    }
  }

  /// For each line, a bit at each position whose value is not 0.
  std::vector<std::uint64_t> patterns() const;
  std::size_t pattern_words() const { return (length_ + 63) / 64; }
  bool has_zeros() const;

 private:
  static constexpr std::size_t strip = 256;

  /// The lines from `first` on, in the matrix whose lines begin at `base`.
  template <std::invocable<std::size_t, std::size_t, std::size_t, double> Work>
  void for_strip(std::size_t base, std::size_t first, const Work& work) const {
    const auto visit = [base, first, length = length_, abreast = abreast_, &work](auto values) {
      const std::size_t end = std::min(first + strip, abreast);
      if (abreast == 1) {
        const std::size_t start = base * length;
        for (std::size_t i = 0; i < length; ++i) work(base, i, start + i, values[start + i]);
        return;
      }
      for (std::size_t position = 0; position < length; ++position) {
        const std::size_t start = base * length + position * abreast;
        for (std::size_t j = first; j < end; ++j) {
          work(base + j, position, start + j, values[start + j]);
        }
      }
    };
    detail::in_default_modes([&] { std::visit(visit, values_); });
  }

  Numbers values_;
  std::size_t length_;
  std::size_t abreast_;
  std::vector<Line> lines_;
};

}  // namespace errbound::bulk::gemm
