#pragma once

// Arguments of `worst_case` that take any value in a range.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <errbound/analysis/worst_case.hpp>

namespace errbound {
namespace detail {

/// What the kernel gets.
enum class Passed : std::uint8_t { scalar, span, pointer, tensor };

template <Passed As>
struct Between {
  Box box;

  /// For the witness. By default the inputs are named in0, in1 and so on.
  Between named(const std::string& name) const { return {{box.shape, box.ranges, name}}; }
};

struct InOutBetween : Out<Unstored> {
  Box box;
};

inline Box checked(Box box) {
  require_valid(box);
  return box;
}

template <RangedType T>
Scratch<T> elements_in(const Box& box) {
  Scratch<T> all;
  all.reserve(element_count(box.shape));
  for (std::size_t i = 0; i < element_count(box.shape); ++i)
    all.push_back(by_rule<T>(RangeRules::input, box, i));
  return all;
}

template <RangedType T>
Tensor<T> tensor_in_box(const Box& box, const Shape& shape) {
  return Tensor<T>::from(shape, [&] {
    if (RangeRules::summarises(element_count(shape), true))
      return summary(by_rule<T>(RangeRules::any_input, box));
    const Scratch<T> all = elements_in<T>(box);
    return holding(std::vector<T>(all.begin(), all.end()));
  });
}

template <RangedType T, Passed As>
struct Binding<T, Between<As>> {
  explicit Binding(const Between<As>& given) : elements(elements_in<T>(given.box)) {}
  auto get() const {
    if constexpr (As == Passed::scalar) {
      return elements.front();
    } else if constexpr (As == Passed::span) {
      return std::span<const T>(elements);
    } else {
      return elements.data();
    }
  }
  Scratch<T> elements;
};

template <RangedType T>
struct Binding<T, Between<Passed::tensor>> {
  explicit Binding(const Between<Passed::tensor>& given)
      : tensor(tensor_in_box<T>(given.box, given.box.shape)) {}
  const Tensor<T>& get() const { return tensor; }
  Tensor<T> tensor;
};

template <RangedType T>
struct Binding<T, InOutBetween> : Binding<T, Out<Unstored>> {
  explicit Binding(const InOutBetween& given) : Binding<T, Out<Unstored>>(given) {
    this->elements = elements_in<T>(given.box);
  }
};

/// A box is known by its address, and one that is given twice stands for two inputs.
template <class A>
decltype(auto) with_own_box(const A& given) {
  if constexpr (requires {
                  { given.box } -> std::convertible_to<Box>;
                }) {
    return A(given);
  } else {
    return given;
  }
}

template <class A>
void add_boxes(std::vector<const Box*>& all, const A& given) {
  if constexpr (requires { given.argument; }) {
    detail::add_boxes(all, given.argument);
  } else if constexpr (requires { all.push_back(&given.box); }) {
    all.push_back(&given.box);
  }
}

}  // namespace detail

// Each is any value of the format from lo to hi. Ends that the format does not hold are rounded
// outward. They throw Error unless the ends are finite and in order, and there are elements.

/// Reaches the kernel as `T`.
inline detail::Between<detail::Passed::scalar> between(double lo, double hi) {
  return {detail::checked({{}, {{lo, hi}}})};
}

/// Reaches the kernel as `std::span<const T>`.
template <std::integral Size>
detail::Between<detail::Passed::span> between(double lo, double hi, Size size) {
  return {detail::checked({{size > 0 ? static_cast<std::size_t>(size) : 0}, {{lo, hi}}})};
}

/// The same, with a range for each element.
inline detail::Between<detail::Passed::span> between(const std::vector<double>& lo,
                                                     const std::vector<double>& hi) {
  if (lo.size() != hi.size()) throw Error("between: lo and hi differ in length");
  detail::Box box{{lo.size()}, {}};
  for (std::size_t i = 0; i < lo.size(); ++i) box.ranges.push_back({lo[i], hi[i]});
  return {detail::checked(std::move(box))};
}

/// Reaches the kernel as `Tensor<T>`.
inline detail::Between<detail::Passed::tensor> between(double lo, double hi, const Shape& shape) {
  return {detail::checked({shape, {{lo, hi}}})};
}

/// Reaches the kernel as `const T*`.
inline detail::Between<detail::Passed::pointer> in(detail::Between<detail::Passed::span> array) {
  return {std::move(array.box)};
}

/// Reaches the kernel as `T*`, and is an output too.
inline detail::InOutBetween inout(const detail::Between<detail::Passed::span>& array) {
  return {out(array.box.shape.front()).named(array.box.name), array.box};
}

}  // namespace errbound
