#pragma once

// Operations that libraries compute in several ways. A bound covers them all, unless `Passes::two`
// declares the plain one. The declared order is that of every sum in them.

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include <errbound/number/attention.hpp>
#include <errbound/number/norm.hpp>
#include <errbound/tensor/linear.hpp>

namespace errbound {

using kernels::Passes;

template <Real T>
struct Norm {
  std::optional<Tensor<T>> gamma{};  ///< A factor for each element of a row.
  std::optional<Tensor<T>> beta{};   ///< An addend for each.
  int axis = -1;
  Passes passes = Passes::two_or_online;
};

/// As `kernels::AttentionOptions`, with a mask that broadcasts to [..., queries, keys].
template <Real T>
struct Attention {
  bool causal = false;
  detail::AnyInteger offset = 0;
  std::optional<T> scale{};
  std::optional<Tensor<T>> mask{};
  std::optional<Format> probabilities{};
  Passes passes = Passes::two_or_online;
};

namespace detail {

/// One for each value of the row.
template <Real T, class Values>
std::vector<T> elements_beside([[maybe_unused]] const Values& row, const Optional<T>& own) {
  if constexpr (RangedType<T>) {
    if (own && row.is_summary()) return {any_of(*own)};
  }
  return own ? own->elements() : std::vector<T>();
}

template <Real T>
Tensor<T> normalised(std::string_view name, const Tensor<T>& x, const T& eps, Norm<T> norm,
                     bool subtracts_mean) {
  const std::size_t length = x.shape()[axis_in(name, x.shape(), norm.axis)];
  if (norm.gamma) norm.gamma = stretched<T>(name, *norm.gamma, {length});
  if (norm.beta) norm.beta = stretched<T>(name, *norm.beta, {length});
  if constexpr (TunedType<T>) {
    const tuned::Norm all{
        length,         Access::state(eps),        source_of(norm.gamma), source_of(norm.beta),
        subtracts_mean, norm.passes != Passes::two};
    const auto tuned = [&](const tuned::Handle& rows, std::size_t) {
      return tuned::normalised(rows, all, ambient_order<T>());
    };
    return each_row(name, x, norm.axis, tuned, nullptr);
  } else {
    return each_row(name, x, norm.axis, nullptr, [&](const auto& row) {
      return normalised_row<T>(row, eps, elements_beside<T>(row, norm.gamma),
                               elements_beside<T>(row, norm.beta), subtracts_mean, norm.passes);
    });
  }
}

template <RangedType T>
T any_attention(const Tensor<T>& q, const Tensor<T>& k, const Tensor<T>& v,
                const Attention<T>& given) {
  const std::array any{any_of(q), any_of(k), any_of(v), given.mask ? any_of(*given.mask) : T(0)};
  const auto matrix = [&](std::size_t i) { return kernels::Matrix<T>{&any[i], 1, 1}; };
  const kernels::AttentionOptions<T> options{.scale = given.scale,
                                             .mask = given.mask ? matrix(3) : kernels::Matrix<T>(),
                                             .probabilities = given.probabilities};
  const T score = Scores<T>(matrix(0), matrix(1), options, last_extent(q.shape())).of_summary();
  const std::size_t keys = last_extent(k.shape(), 1);
  const std::array values{RangedRow<T>{{any[2]}, keys}};
  return attended<T>({{score}, keys}, values, is_any_algorithm<T>(given.passes),
                     narrowing_for<T>(values.front().values, options))
      .front();
}

}  // namespace detail

/// -infinity masks an element.
template <Real T>
Tensor<T> softmax(const Tensor<T>& x, int axis = -1, Passes passes = Passes::two_or_online) {
  const auto tuned = [&](const auto&... rows) {
    return detail::tuned::softmax(rows..., false, passes != Passes::two,
                                  detail::ambient_order<T>());
  };
  return detail::each_row("softmax", x, axis, tuned,
                          [&](auto row) { return detail::softmax_row(row, passes); });
}

template <Real T>
Tensor<T> log_softmax(const Tensor<T>& x, int axis = -1, Passes passes = Passes::two_or_online) {
  const auto tuned = [&](const auto&... rows) {
    return detail::tuned::softmax(rows..., true, passes != Passes::two, detail::ambient_order<T>());
  };
  return detail::each_row("log_softmax", x, axis, tuned,
                          [&](auto row) { return detail::log_softmax_row(row, passes); });
}

/// (x - mean) / sqrt(variance + eps) gamma + beta.
template <Real T>
Tensor<T> layer_norm(const Tensor<T>& x, const std::type_identity_t<T>& eps,
                     const std::type_identity_t<Norm<T>>& options = {}) {
  return detail::normalised("layer_norm", x, eps, options, true);
}

/// x / sqrt(mean square + eps) gamma + beta.
template <Real T>
Tensor<T> rms_norm(const Tensor<T>& x, const std::type_identity_t<T>& eps,
                   const std::type_identity_t<Norm<T>>& options = {}) {
  return detail::normalised("rms_norm", x, eps, options, false);
}

/// softmax(q k^T / sqrt(d)) v. Each is [..., tokens, width], and the leading axes broadcast.
template <Real T>
Tensor<T> attention(Tensor<T> q, Tensor<T> k, Tensor<T> v,
                    std::type_identity_t<Attention<T>> options = {}) {
  using detail::appended, detail::last_extent, detail::leading;
  const std::size_t queries = last_extent(q.shape(), 1);
  const std::size_t keys = last_extent(k.shape(), 1);
  const std::size_t width = last_extent(q.shape());
  const std::size_t columns = last_extent(v.shape());
  const std::optional<Shape> batch =
      detail::common_shape({leading(q.shape(), 2), leading(k.shape(), 2), leading(v.shape(), 2)});
  if (!batch || width != last_extent(k.shape()) || keys != last_extent(v.shape(), 1) ||
      keys * width == 0) {
    detail::refuse("attention", {q.shape(), k.shape(), v.shape()}, "do not fit as q, k and v");
  }
  if (options.causal && options.offset < 0) {
    throw Error("attention: with a negative offset, the first query sees no key");
  }
  q = broadcast_to(q, appended(*batch, {queries, width}));
  k = broadcast_to(k, appended(*batch, {keys, width}));
  v = broadcast_to(v, appended(*batch, {keys, columns}));
  detail::Optional<T>& mask = options.mask;
  if (mask) mask = detail::stretched<T>("attention", *mask, appended(*batch, {queries, keys}));
  const std::size_t heads = element_count(*batch);
  return Tensor<T>::from(appended(*batch, {queries, columns}), [&] {
    if constexpr (detail::TunedType<T>) {
      detail::tuned::Attention all{heads, queries, keys, width, columns};
      if (options.causal) all.causal_offset = options.offset.value;
      if (options.scale) all.scale = detail::Access::state(*options.scale);
      all.mask = detail::source_of(mask);
      all.probabilities = options.probabilities;
      all.any_algorithm = options.passes != Passes::two;
      return detail::tuned::attention(q.source(), k.source(), v.source(), all,
                                      detail::ambient_order<T>());
    } else {
      if constexpr (detail::RangedType<T>) {
        if (detail::has_summary(q, k, v))
          return detail::summary(detail::any_attention(q, k, v, options));
      }
      std::vector<T> all;
      for (std::size_t head = 0; head < heads; ++head) {
        std::vector<std::vector<T>> held;
        const auto matrix = [&](const Tensor<T>& x) {
          const std::size_t size = x.size() / heads;
          held.push_back(detail::listed<T>(
              size, [&](std::size_t i) { return detail::at(x, head * size + i); }));
          return kernels::Matrix<T>{held.back().data(), last_extent(x.shape(), 1),
                                    x.shape().back()};
        };
        const std::array factors{matrix(q), matrix(k), matrix(v)};
        const std::vector<T> part = detail::attention_head<T>(
            factors[0], factors[1], factors[2],
            {options.causal, options.offset, options.scale,
             mask ? matrix(*mask) : kernels::Matrix<T>(), options.probabilities, options.passes});
        all.insert(all.end(), part.begin(), part.end());
      }
      return detail::holding(std::move(all));
    }
  });
}

}  // namespace errbound
