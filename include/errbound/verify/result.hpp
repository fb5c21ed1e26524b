#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <errbound/arithmetic/packed.hpp>
#include <errbound/verify/eigen_dense.hpp>
#include <errbound/verify/printed.hpp>
#include <errbound/verify/scalars.hpp>
#include <errbound/verify/shape.hpp>

namespace errbound {
namespace detail {

template <class V>
concept ResultScalar = StorageType<V> || std::same_as<V, Printed>;
template <class V>
concept ResultValue = ResultScalar<V> || Data<V>;
template <class R>
concept ResultRange = std::ranges::input_range<const R> &&
    ResultValue<std::ranges::range_value_t<R>> && !EigenDense<R>;

}  // namespace detail

/// What a fast kernel gave for one output: a value, a range or an Eigen matrix.
/// It refers to a contiguous range of scalars that outlives the call, and copies anything else.
class Result {
 public:
  using Values =
      std::variant<std::span<const float>, std::span<const double>, std::span<const Printed>>;

  /// Floats may stand for values that were `stored` in a narrower format.
  explicit Result(Values values, std::optional<Format> stored = {})
      : values_(values), stored_(stored) {}

  template <detail::ResultValue V>
  Result(const V& value) {
    copy(std::span(&value, 1));
  }

  template <class R>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): a Result is no range
  requires detail::ResultRange<std::remove_cvref_t<R>> Result(R&& range) {
    using V = std::ranges::range_value_t<R>;
    if constexpr (std::ranges::contiguous_range<R> && std::ranges::borrowed_range<R> &&
                  detail::ResultScalar<V> && !detail::NarrowType<V>) {
      values_ = Values(std::span<const V>(std::ranges::data(range), std::ranges::size(range)));
    } else {
      copy(range);
    }
  }

  template <detail::EigenDense M>
  requires detail::ResultValue<typename M::Scalar> Result(const M& matrix) {
    copy(detail::row_by_row(matrix));
    if constexpr (!StructOfScalars<typename M::Scalar>) shape_ = detail::eigen_shape(matrix);
  }

  /// Names the output that this is the result of.
  Result named(std::string output) const {
    Result result = *this;
    result.name_ = std::move(output);
    return result;
  }

  /// States the extents, which must then be the output's. Otherwise only the length must match.
  Result shaped(Shape shape) const {
    Result result = *this;
    result.shape_ = std::move(shape);
    return result;
  }

  const Values& values() const { return values_; }
  const std::string& name() const { return name_; }
  ERRBOUND_LEAN std::size_t size() const {
    // Not std::visit, which is slow to compile.
    if (const auto* singles = std::get_if<0>(&values_)) return singles->size();
    if (const auto* doubles = std::get_if<1>(&values_)) return doubles->size();
    const auto* printed = std::get_if<2>(&values_);
    return printed != nullptr ? printed->size() : 0;
  }
  /// The format in which the values were stored. Text has none.
  std::optional<Format> format() const {
    if (stored_ || std::holds_alternative<std::span<const Printed>>(values_)) return stored_;
    return std::holds_alternative<std::span<const float>>(values_) ? Format::f32 : Format::f64;
  }
  ERRBOUND_LEAN Shape shape() const { return shape_.empty() ? Shape{size()} : shape_; }

 private:
  template <detail::ResultRange R>
  void copy(const R& range) {
    using V = std::ranges::range_value_t<R>;
    using S = detail::ScalarOf<V>;
    if constexpr (detail::NarrowType<S>) stored_ = format_of<S>;
    const auto scalars =
        std::make_shared<std::vector<std::conditional_t<detail::NarrowType<S>, float, S>>>();
    copy_ = scalars;
    for (const V& value : range) {
      for (const auto& scalar : detail::Parts<V>::split(value)) {
        if constexpr (detail::NarrowType<S>) {
          scalars->push_back(detail::to_single(scalar));
        } else {
          scalars->push_back(scalar);
        }
      }
    }
    values_ = Values(std::span(std::as_const(*scalars)));
  }

  Values values_;
  std::optional<Format> stored_;
  std::shared_ptr<const void> copy_;
  std::string name_;
  Shape shape_;
};

/// The result of the output with this name.
inline Result named(std::string output, const Result& result) {
  return result.named(std::move(output));
}

}  // namespace errbound
