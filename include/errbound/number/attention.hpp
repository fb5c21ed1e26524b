#pragma once

// A head of attention, by any algorithm of its family. docs/proofs/families.md has the proofs in
// full.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <errbound/error.hpp>
#include <errbound/number/ball.hpp>
#include <errbound/number/dot.hpp>
#include <errbound/number/matrix.hpp>
#include <errbound/number/softmax.hpp>

namespace errbound {
namespace kernels {

template <Real T>
struct AttentionOptions {
  /// Query i sees only the keys up to i + offset.
  bool causal = false;
  std::int64_t offset = 0;
  /// In place of 1 / sqrt(d).
  std::optional<T> scale;
  /// Added to the scaled scores: queries by keys.
  Matrix<T> mask;
  /// The probabilities may be rounded to this format before they multiply v. By default it is that
  /// of v, if that has 16 bits. `Format::f32` declares that they stay wide.
  std::optional<Format> probabilities;
  Passes passes = Passes::two_or_online;
};

}  // namespace kernels

namespace detail {

/// The scaled scores of one head, wherever a kernel multiplies by the scale and by log2(e).
template <Real T>
class Scores {
 public:
  /// In a summary, q and k have one element each, which stands for `width`.
  Scores(kernels::Matrix<T> q, kernels::Matrix<T> k, const kernels::AttentionOptions<T>& options,
         std::size_t width)
      : options_(&options), width_(width), keys_(k.rows) {
    using namespace math;
    root_ = sqrt(static_cast<T>(width_));
    scale_ = options.scale ? *options.scale : rsqrt(static_cast<T>(width_));
    size_ = size_of_reference(scale_);
    // Scaling q and k instead of their product takes up to three more constants and three more
    // products. Either factor may then underflow, or be cut to TF32, at that scale.
    for (const T& value : q.elements()) q_.push_back(loosened(value, 3, 0, size_));
    for (const T& value : k.elements()) k_.push_back(loosened(value, 3, 0, size_));
  }

  /// Those of the keys that the query sees.
  std::vector<T> of_query(std::size_t row) const {
    const std::span<const T> query(q_.data() + row * width_, width_);
    std::vector<T> scores;
    for (std::size_t j = 0; j < keys_; ++j) {
      const auto ahead = static_cast<std::int64_t>(j) - static_cast<std::int64_t>(row);
      if (options_->causal && ahead > options_->offset) break;
      scores.push_back(masked(score(query, std::span(k_.data() + j * width_, width_)), row, j));
    }
    return scores;
  }

  T of_summary() const {
    return masked(score(repeated(q_[0], width_), repeated(k_[0], width_)), 0, 0);
  }

 private:
  /// The maximum needs the whole score, so its subtraction is never regrouped with the mask.
  T masked(const T& score, std::size_t row, std::size_t key) const {
    const kernels::Matrix<T>& mask = options_->mask;
    return mask.empty() ? score : completed(score + loosened(mask(row, key), 2));
  }

  template <Sequence Query, Sequence Key>
  T score(const Query& query, const Key& key) const {
    // Each product and each addition may underflow at the scale.
    const T product = loosened(errbound::dot(query, key), 0, 2 * width_, size_);
    const T scaled =
        options_->scale ? product * scale_ : equivalent(product / root_, product * scale_);
    if constexpr (BoundedType<T>) {
      // A scale above 1 may overflow in a factor, or in a partial sum that cancels later. The 1
      // keeps a zero from hiding its partner's overflow.
      constexpr double above_log2_e = 1.5;
      constexpr double below_ln_2 = 0.666;
      if (size_ > below_ln_2 || RangedType<T>) {
        using namespace math;
        const T most = abs(scale_) * above_log2_e;
        const auto left =
            like<Query>(width_, [&](std::size_t i) { return max(abs(query[i]) * most, T(1)); });
        const auto right =
            like<Key>(width_, [&](std::size_t i) { return max(abs(key[i]) * most, T(1)); });
        return unless_overflowed(scaled, errbound::dot(left, right));
      }
    }
    return scaled;
  }

  const kernels::AttentionOptions<T>* options_;
  std::size_t width_;
  std::size_t keys_;
  T root_ = 1;
  T scale_ = 1;
  double size_ = 1;
  std::vector<T> q_;
  std::vector<T> k_;
};

/// f16 or bf16, if the values come from that format.
template <Real T>
std::optional<Format> half_format_of(std::span<const T> values) {
  if constexpr (GatheringType<T>) {
    if constexpr (std::same_as<typename T::Engine, engine::Balls>) {
      require_wide_balls();
    } else {
      for (const T& value : values) {
        const auto& state = Access::state(value);
        if (!state.computed) continue;
        const Format held = state.value.held;
        if (held == Format::f16 || held == Format::bf16) return held;
      }
    }
  }
  return std::nullopt;
}

/// The largest magnitude in each column, of the rows so far.
template <Real T>
void raise_to_row(std::vector<T>& largest, std::span<const T> row) {
  using namespace math;
  for (std::size_t c = 0; c < row.size(); ++c) largest[c] = max(largest[c], abs(row[c]));
}

/// The typical relative errors of merging a row by log-sum-exp, if its weights have this `total`.
struct MergeNoise {
  double part;   ///< A rounding of the maximum, and an ulp of the logarithm.
  double whole;  ///< The rounding of the last log-sum-exp, which no division cancels.
};

/// Adding the logarithm of 1 is exact, so the other keys' share is a limit, of three deviations.
inline MergeNoise merge_noise(double epsilon, double maximum, double total) {
  const auto limited = [&](double ulps) { return std::fmin(epsilon * ulps, (total - 1) / 3); };
  return {limited(std::fabs(maximum) / 5 + std::log(total)),
          limited(std::fabs(maximum + std::log(total)) / 5)};
}

/// As if the two halves of the row were merged by their log-sum-exp.
template <SampledType T>
void merge_halves(const Exponentials<T>& weights, std::span<T> terms, T& divisor) {
  const SavedEnvironment flags;  // Or the kernel would seem to compute in plain floats.
  const double sum = divisor.bound().reference;
  const MergeNoise noise =
      merge_noise(epsilon_of(Access::target<T>()), weights.largest.bound().reference, sum);
  const std::size_t seen = weights.summed.size();
  for (std::size_t j = 0; j < seen; ++j) {
    terms[j] =
        disturbed(terms[j], noise.part * terms[j].bound().reference, 2 * j < seen ? sum : -sum);
  }
  divisor = disturbed(divisor, noise.whole * sum, 2 * sum);
}

/// Or 1, if there is none.
template <Real T>
T finite_upper_end(const T& x) {
  if constexpr (BoundedType<T>) {
    if (const double end = x.bound().hi; Bits(end).is_finite()) return end;
  }
  return 1;
}

/// Rounds a probability, as a kernel may before it multiplies these values.
template <Real T>
auto narrowing_for(std::span<const T> values, const kernels::AttentionOptions<T>& options) {
  return [format = options.probabilities ? options.probabilities : half_format_of<T>(values)](
             const T& x) { return narrowed(x, format); };
}

template <Real T>
void require_fit(kernels::Matrix<T> q, kernels::Matrix<T> k, kernels::Matrix<T> v,
                 const kernels::AttentionOptions<T>& options) {
  const kernels::Matrix<T>& mask = options.mask;
  if (q.columns != k.columns || k.rows != v.rows || k.rows == 0 ||
      (!mask.empty() && (mask.rows != q.rows || mask.columns != k.rows))) {
    throw Error("attention: the shapes of q, k, v and the mask do not fit together");
  }
  if (options.causal && options.offset < 0) {
    throw Error("attention: with a negative offset, the first query sees no key");
  }
}

template <Real T>
requires RangedType<T> std::vector<T> attention_head(kernels::Matrix<T> q, kernels::Matrix<T> k,
                                                     kernels::Matrix<T> v,
                                                     const kernels::AttentionOptions<T>& options) {
  require_fit(q, k, v, options);
  const Scores<T> all_scores(q, k, options, q.columns);
  std::vector<RangedRow<T>> columns(v.columns, {{}, v.rows});
  for (std::size_t i = 0; i < v.rows * v.columns; ++i)
    columns[i % v.columns].values.push_back(v.elements()[i]);
  std::vector<T> result;
  for (std::size_t i = 0; i < q.rows && v.columns > 0; ++i) {
    const std::vector<T> row =
        attended<T>({all_scores.of_query(i)}, columns, is_any_algorithm<T>(options.passes),
                    narrowing_for<T>(v.elements(), options));
    result.insert(result.end(), row.begin(), row.end());
  }
  return result;
}

/// softmax(q k^T / sqrt(d)) v, for one head. The division by the softmax's sum may come before the
/// second product or after it. The declared order is that of all three sums.
template <Real T>
std::vector<T> attention_head(kernels::Matrix<T> q, kernels::Matrix<T> k, kernels::Matrix<T> v,
                              const kernels::AttentionOptions<T>& options) {
  require_fit(q, k, v, options);
  const auto narrowed = narrowing_for<T>(v.elements(), options);
  const Scores<T> all_scores(q, k, options, q.columns);
  // The 1 stands for the sum of the rounded probabilities themselves.
  std::vector<T> largest_values(v.columns, T(1));
  std::size_t seen = 0;
  const bool in_parts = is_any_algorithm<T>(options.passes);
  std::vector<T> result;
  for (std::size_t i = 0; i < q.rows; ++i) {
    const std::vector<T> scores = all_scores.of_query(i);
    for (; seen < scores.size(); ++seen) raise_to_row(largest_values, v.row(seen));
    if (is_all_masked<T>(scores)) {
      result.insert(result.end(), v.columns, empty_quotient<T>());
      continue;
    }
    const auto weights = exponentials<T>(
        scores, k.rows, in_parts ? Family::attention_in_parts : Family::attention, true);
    // Keys that are hidden still take their places in the sums, as zeros.
    std::vector<T> late(k.rows);
    std::copy(weights.summed.begin(), weights.summed.end(), late.begin());
    const T total = sum_of_rescaled(weights, late);
    for (std::size_t j = 0; j < scores.size(); ++j) late[j] = narrowed(late[j]);
    T divisor = either(total, errbound::sum(late));
    std::vector<T> early;
    if (BoundedType<T> && in_parts) {
      // Claim: wherever a kernel normalises, it holds the weights at no smaller scale than this,
      // and only underflow depends on the scale.
      const T most = finite_upper_end(total);
      for (std::size_t j = 0; j < scores.size(); ++j) late[j] = narrowed(weights.summed[j] / most);
      divisor /= most;
    } else {
      for (const T& weight : weights.single) early.push_back(narrowed(weight / total));
      early.resize(k.rows);
    }
    if constexpr (SampledType<T>) {
      if (in_parts) merge_halves<T>(weights, late, divisor);
    }
    for (std::size_t c = 0; c < v.columns; ++c) {
      // A kernel may skip a hidden key's value, even if that is NaN.
      const View values(v.rows, [&](std::size_t j) {
        return j < scores.size() ? v(j, c) : either(T(0), v(j, c));
      });
      // Each rescaling of the accumulator may underflow, and so may each step of normalising it.
      T output = loosened(errbound::dot(late, values), 0, (in_parts ? 4 : 1) * k.rows) / divisor;
      if (!early.empty()) output = either(completed(errbound::dot(early, values)), output);
      result.push_back(unless_sum_overflowed(output, weights, [&](const T& peak) {
        return errbound::dot(repeated(narrowed(peak), k.rows), repeated(largest_values[c], k.rows));
      }));
    }
  }
  return result;
}

}  // namespace detail
}  // namespace errbound
