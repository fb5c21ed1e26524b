#pragma once

// The way from a request to a kernel on tensors.

#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>

#include <errbound/tensor.hpp>

#include "cli/kernels/catalog.hpp"
#include "cli/stored_numbers.hpp"
#include "cli/work_limit.hpp"

namespace errbound {
namespace cli {

/// An argument that reaches the kernel as a tensor. By default it is empty.
struct StoredTensor {
  std::shared_ptr<const StoredNumbers> numbers{};
  Shape shape{0};
  Format format = Format::f32;
  const detail::Box* box = nullptr;  ///< In place of the numbers, for a worst case.

  StoredTensor shaped(const Shape& other) const { return {numbers, other, format, box}; }
};

}  // namespace cli

template <Real T>
struct detail::Binding<T, cli::StoredTensor> {
  explicit Binding(const cli::StoredTensor& given) : tensor(from(given)) {}
  static Tensor<T> from(const cli::StoredTensor& given) {
    if constexpr (RangedType<T>) {
      if (given.box != nullptr) return tensor_in_box<T>(*given.box, given.shape);
    }
    return std::visit(
        [&]<class S>(std::span<const S> values) {
          return input_tensor<T>(Shaped<S>{values, given.shape, given.format});
        },
        given.numbers ? given.numbers->values() : cli::StoredNumbers::Values());
  }
  const Tensor<T>& get() const { return tensor; }
  Tensor<T> tensor;
};

namespace cli {

using detail::appended;
using detail::last_extent;
using detail::leading;
using detail::Summands;
using detail::with_partials;

/// A number is a vector of one.
inline StoredTensor stored_tensor(const Array& array, Format format) {
  return {std::make_shared<const StoredNumbers>(array, format),
          array.shape().empty() ? Shape{1} : array.shape(), format};
}

inline StoredTensor data_tensor(const Request& request, const Inputs& inputs,
                                std::string_view name) {
  const Format format = request.formats.storage;
  if (const detail::Box* box = inputs.box(name)) return {{}, box->shape, format, box};
  return stored_tensor(inputs.array(name), format);
}

/// An optional array that may be wider than the data. Throws Error unless it broadcasts to `shape`.
inline StoredTensor side_tensor(const Request& request, const Inputs& inputs, std::string_view name,
                                const Shape& shape) {
  if (!inputs.has(name)) return {};
  const Array& array = inputs.array(name);
  const bool is_alike = detail::squeezed(array.shape()) == detail::squeezed(shape);
  if (!is_alike && detail::common_shape({array.shape(), shape}) != shape) {
    inputs.refuse(inputs.describe(name) + ", which do not stretch to " + detail::describe(shape));
  }
  const StoredTensor own = inputs.box(name) != nullptr
                               ? data_tensor(request, inputs, name)
                               : stored_tensor(array, side_format(request, array));
  return own.shaped(is_alike ? shape : array.shape());
}

template <Real T>
std::optional<Tensor<T>> if_given(const Tensor<T>& x) {
  return x.size() == 0 ? std::nullopt : std::optional(x);
}

inline constexpr Parameter axis_parameter{"axis", Parameter::Kind::other,
                                          "optional: from 0, or from -1 for the last, the default"};

inline int axis_of(const Inputs& inputs, const StoredTensor& x) {
  const std::int64_t axis = inputs.has("axis") ? inputs.integer("axis") : -1;
  if (axis < -std::ssize(x.shape) || axis >= std::ssize(x.shape)) {
    inputs.refuse(fmt::format("{}, so it has no axis {}", inputs.describe("x"), axis));
  }
  return static_cast<int>(axis < 0 ? axis + std::ssize(x.shape) : axis);
}

inline Passes passes_of(const Inputs& inputs) {
  return inputs.flag("online", true) ? Passes::two_or_online : Passes::two;
}

/// `carry_out`, within the limit on time. Each element of the result takes so many terms.
template <class Kernel, class... Args>
Outcome carry_out_on_tensors(Request request, const Shape& shape, std::size_t terms_each,
                             const Kernel& kernel, const Args&... args) {
  if (request.goal == Goal::worst_case) return detail::find_worst_case(request, kernel, args...);
  const double terms = static_cast<double>(element_count(shape)) * static_cast<double>(terms_each);
  require_time(request, terms, seconds_per_term::tuned);
  if (request.check_shape) request.check_shape(shape);
  if (request.wants_fast_bounds()) {
    const bool with_band = request.goal == Goal::bound;
    if (std::optional<Tolerance> tuned = detail::analyze_tuned<detail::Declared, Fast>(
            with_band, with_band ? request.need : std::nullopt, request.arithmetic, request.formats,
            kernel, args...)) {
      Outcome outcome{{std::move(*tuned), {}}};
      reshape(outcome, 0, shape);
      return outcome;
    }
    request.formats.tuning = detail::Tuning::never;
  }
  require_time(request, terms);
  return carry_out(request, shape, kernel, args...);
}

}  // namespace cli
}  // namespace errbound
