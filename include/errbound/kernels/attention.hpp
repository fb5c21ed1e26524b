#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <errbound/error.hpp>
#include <errbound/kernels/matrix.hpp>
#include <errbound/kernels/softmax.hpp>
#include <errbound/number/dot.hpp>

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
  /// The probabilities may be rounded to this format before they multiply v.
  std::optional<Format> probabilities;
  Passes passes = Passes::two_or_online;
};

}  // namespace kernels

namespace detail {

template <Real T>
std::vector<T> attention_scores(kernels::Matrix<T> q, kernels::Matrix<T> k, std::size_t row,
                                const kernels::AttentionOptions<T>& options) {
  using namespace math;
  // A kernel may scale q and k instead of their product, and fold in log2(e): that is three more
  // constants, and three more products, that round.
  std::vector<T> query;
  for (const T& value : q.row(row)) query.push_back(loosened(value, 6));
  const auto width = static_cast<T>(q.columns);
  const T root = sqrt(width);
  const T reciprocal_root = rsqrt(width);
  std::vector<T> scores;
  for (std::size_t j = 0; j < k.rows; ++j) {
    const auto ahead = static_cast<std::int64_t>(j) - static_cast<std::int64_t>(row);
    if (options.causal && ahead > options.offset) break;
    const T product = errbound::dot(query, k.row(j));
    scores.push_back(options.scale ? product * *options.scale
                                   : either(product / root, product * reciprocal_root));
    if (!options.mask.empty()) scores.back() += loosened(options.mask(row, j), 2);
  }
  return scores;
}

}  // namespace detail

namespace kernels {

/// softmax(q k^T / sqrt(d)) v, for one head. The division by the softmax's sum may come before the
/// second product or after it. The declared order is that of all three sums.
template <Real T>
std::vector<T> attention(Matrix<T> q, Matrix<T> k, Matrix<T> v,
                         const AttentionOptions<T>& options = {}) {
  const Matrix<T>& mask = options.mask;
  if (q.columns != k.columns || k.rows != v.rows || k.rows == 0 ||
      (!mask.empty() && (mask.rows != q.rows || mask.columns != k.rows))) {
    throw Error("attention: the shapes of q, k, v and the mask do not fit together");
  }
  if (options.causal && options.offset < 0) {
    throw Error("attention: with a negative offset, the first query sees no key");
  }
  const auto narrowed = [&options](const T& x) {
    return detail::narrowed(x, options.probabilities);
  };
  std::vector<T> result;
  for (std::size_t i = 0; i < q.rows; ++i) {
    const std::vector<T> scores = detail::attention_scores(q, k, i, options);
    const auto weights = detail::exponentials<T>(scores, options.passes, detail::Base::e_or_two);
    // Keys that are hidden still take their places in the sums, as zeros.
    std::vector<T> late(k.rows);
    for (std::size_t j = 0; j < scores.size(); ++j) late[j] = weights.summed[j];
    const T total = errbound::sum(late);
    std::vector<T> early(k.rows);
    for (std::size_t j = 0; j < scores.size(); ++j) {
      early[j] = narrowed(weights.single[j] / total);
      late[j] = narrowed(late[j]);
    }
    const T narrowed_total = either(total, errbound::sum(late));
    for (std::size_t c = 0; c < v.columns; ++c) {
      // A kernel may skip a hidden key's value, even if that is NaN.
      const View values(v.rows, [&](std::size_t j) {
        return j < scores.size() ? v(j, c) : either(T(0), v(j, c));
      });
      // Each rescaling of the accumulator may underflow.
      const T weighted = detail::loosened(errbound::dot(late, values), 0, k.rows);
      result.push_back(either(errbound::dot(early, values), weighted / narrowed_total));
    }
  }
  return result;
}

}  // namespace kernels
}  // namespace errbound
