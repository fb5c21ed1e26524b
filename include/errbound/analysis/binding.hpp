#pragma once

// Turns each argument of `analyze` into what the kernel takes when it runs in the number type T.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <type_traits>
#include <vector>

#include <errbound/analysis/arguments.hpp>
#include <errbound/analysis/memory.hpp>
#include <errbound/arithmetic/order.hpp>
#include <errbound/number/alternatives.hpp>
#include <errbound/number/eigen_hook.hpp>
#include <errbound/number/functions.hpp>
#include <errbound/number/number.hpp>
#include <errbound/number/view.hpp>
#include <errbound/tensor/tensor.hpp>
#include <errbound/verify/eigen_dense.hpp>

namespace errbound::detail {

/// A device has to convert data of type S to T, and a conversion may flush.
template <class T, class S>
concept ConvertsFrom = BoundedType<T> && StorageType<typename T::Storage> &&
    (fixed_format<typename T::Storage> != format_of<S>);

/// An element of an array: the reference takes it as stored.
template <Real T, StorageType S>
T from_element(const S& value) {
  if constexpr (ConvertsFrom<T, S>) {
    return T(Access::input<Rebind<T, S>>(widen(value)));
  } else if constexpr (SampledType<T> && NarrowType<S>) {
    // The format decides what a dot may run on.
    return narrowed(Access::input<T>(widen(value)), format_of<S>);
  } else if constexpr (NumberType<T>) {
    return Access::input<T>(widen(value));
  } else {
    return static_cast<T>(widen(value));
  }
}

/// A scalar: like a literal, it stands for its written and its rounded value.
template <Real T, StorageType S>
T from_scalar(const S& value) {
  if constexpr (ConvertsFrom<T, S>) {
    if constexpr (widens<typename T::Storage, S>) return from_element<T>(value);
  } else if constexpr (NumberType<T>) {
    // A declared scalar may be passed in the storage format as well.
    if constexpr (!StorageType<typename T::Storage>)
      return Access::apply(Unary::passed, T(widen(value)));
  }
  return static_cast<T>(widen(value));
}

template <Real T>
T unwritten() {
  if constexpr (BoundedType<T>) {
    return Access::make<T>(BoundRules<typename T::Engine::Value>::unwritten());
  } else {
    return T(0);
  }
}

/// A plain run stays in its own type where F is narrow.
template <Real T, StorageType F>
using InFormat = std::conditional_t<Real<Rebind<T, F>>, Rebind<T, F>, T>;

/// S with T in place of each of its scalars.
template <class S, Real T>
using With = typename Parts<S>::template With<T>;

template <Real T, class S, std::invocable<ScalarOf<S>> Convert>
With<S, T> convert_scalars(const S& value, Convert convert) {
  const auto scalars = Parts<S>::split(value);
  std::array<T, scalar_count<S>> converted{};
  for (std::size_t i = 0; i < scalars.size(); ++i) converted[i] = convert(scalars[i]);
  return Parts<With<S, T>>::join(converted);
}

template <class R>
concept DataRange = std::ranges::input_range<const R> && Data<std::ranges::range_value_t<R>>;

template <class T, class R, class S = std::ranges::range_value_t<R>>
concept LoadsAtOnce =
    NumberType<T> &&(std::same_as<S, float> || std::same_as<S, double>)&&!ConvertsFrom<T, S> &&
    std::convertible_to<const R&, std::span<const S>> && has_array_rules<typename T::Engine::Value>;

template <Real T, DataRange R>
auto convert_elements(const R& range) {
  using S = std::ranges::range_value_t<R>;
  Scratch<With<S, T>> elements;
  if constexpr (LoadsAtOnce<T, R>) {
    elements.resize(std::ranges::size(range));
    if (!elements.empty()) {
      ArrayRules<typename T::Engine::Value, S>::input(Access::target<T>(), range,
                                                      &Access::state(elements.front()));
    }
  } else {
    if constexpr (std::ranges::sized_range<const R>) elements.reserve(std::ranges::size(range));
    for (const S& value : range) {
      elements.push_back(convert_scalars<T>(value, from_element<T, ScalarOf<S>>));
    }
  }
  return elements;
}

template <class M>
concept EigenData = EigenDense<M> && StorageType<typename M::Scalar>;

template <class M>
concept EigenDiscrete = EigenDense<M> && Discrete<typename M::Scalar>;

template <class A>
concept PassesThrough = Discrete<A> || std::same_as<A, Order> || EigenDiscrete<A> ||
    (std::ranges::range<A>&& Discrete<std::ranges::range_value_t<A>>);

/// How many elements an argument gives the kernel to read or to write.
template <class A>
std::size_t numbers_in(const A& given) {
  if constexpr (requires { given.argument; }) {
    return detail::numbers_in(given.argument);
  } else if constexpr (requires { requires Sized<decltype(given.data)>; }) {
    return std::size(given.data);
  } else if constexpr (Sized<A>) {
    return static_cast<std::size_t>(std::size(given));
  } else {
    return 0;
  }
}

template <Real T, class A>
struct Binding {
  static_assert(!std::is_pointer_v<A>,
                "errbound: a raw pointer would run the kernel in plain floats. Wrap it in "
                "errbound::in(p, n), out(p, n) or inout(p, n)");
  static_assert(std::is_pointer_v<A>,
                "errbound: this argument's type is unknown. Specialise errbound::Scalars for a "
                "struct of numbers, flatten nested ranges, or wrap it in errbound::unchanged(x)");
};

template <Real T, PassesThrough A>
struct Binding<T, A> {
  explicit Binding(const A& given) : argument(given) {}
  const A& get() const { return argument; }
  const A& argument;
};

template <Real T, class V>
struct Binding<T, Unchanged<V>> {
  explicit Binding(const Unchanged<V>& given) : argument(given) {}
  auto& get() const { return argument.value; }
  const Unchanged<V>& argument;
};

template <Real T, std::integral Count>
struct Binding<T, Steps<Count>> {
  explicit Binding(const Steps<Count>& given) : count(given.count) {
    if constexpr (ReplayedType<T>) {
      count = static_cast<Count>(ReplayRules::steps(static_cast<std::uint64_t>(count)));
    }
  }
  const Count& get() const { return count; }
  Count count;
};

template <Real T, Data S>
struct Binding<T, S> {
  explicit Binding(const S& given)
      : value(convert_scalars<T>(given, from_scalar<T, ScalarOf<S>>)) {}
  const With<S, T>& get() const { return value; }
  With<S, T> value;
};

template <Real T, class R>
requires(DataRange<R> && !Data<R> && !PassesThrough<R> && !EigenData<R>) struct Binding<T, R> {
  using Element = With<std::ranges::range_value_t<R>, T>;
  explicit Binding(const R& given) : elements(convert_elements<T>(given)) {}
  std::span<const Element> get() const { return elements; }
  Scratch<Element> elements;
};

/// The sizes and the storage order stay, since Eigen chooses its formulas by them.
template <Real T, EigenData M>
struct Binding<T, M> {
  using Matrix = typename EigenStorage<typename M::PlainObject>::template With<T>;
  explicit Binding(const M& given) {
    const auto& values = given.eval();
    matrix.resize(values.rows(), values.cols());
    for (typename M::Index i = 0; i < values.rows(); ++i) {
      for (typename M::Index j = 0; j < values.cols(); ++j) {
        matrix(i, j) = from_element<T>(values(i, j));
      }
    }
  }
  const Matrix& get() const { return matrix; }
  Matrix matrix;
};

template <Real T, Data S>
struct Binding<T, In<S>> {
  explicit Binding(const In<S>& given) : elements(convert_elements<T>(given.data)) {}
  const With<S, T>* get() const { return elements.data(); }
  Scratch<With<S, T>> elements;
};

template <Real T, StorageType F, class A>
struct Binding<T, As<F, A>> : Binding<InFormat<T, F>, std::remove_cvref_t<A>> {
  explicit Binding(const As<F, A>& given)
      : Binding<InFormat<T, F>, std::remove_cvref_t<A>>(given.argument) {}
};

template <Real T, Discrete S>
struct Binding<T, In<S>> {
  explicit Binding(const In<S>& given) : data(given.data.data()) {}
  const S* get() const { return data; }
  const S* data;
};

template <Real T, StorageType S>
struct Binding<T, Lazy<S>> {
  struct Converter {
    const S* data;
    T operator()(std::size_t i) const { return from_element<T>(data[i]); }
  };
  explicit Binding(const Lazy<S>& given) : view(given.data.size(), {given.data.data()}) {}
  View<Converter> get() const { return view; }
  View<Converter> view;
};

template <Real T, StorageType S>
Tensor<T> input_tensor(const Shaped<S>& given) {
  if constexpr (TunedType<T> && NarrowType<S>) {
    std::vector<float> singles;
    singles.reserve(given.data.size());
    for (const S& value : given.data) singles.push_back(to_single(value));
    return input_tensor<T>(owning(std::move(singles), given.shape, given.format));
  } else {
    return Tensor<T>::from(given.shape, [&] {
      if constexpr (TunedType<T>) {
        return tuned::input(Access::target<T>(), given.data, given.format, given.owner);
      } else {
        if constexpr (RangedType<T>) {
          if (RangeRules::summarises(given.data.size(), false))
            return summary_of_stored<T>(given.format, given.data);
        }
        return reading<T>([given](std::size_t i) { return from_element<T>(given.data[i]); });
      }
    });
  }
}

template <Real T, StorageType S>
struct Binding<T, Shaped<S>> {
  explicit Binding(const Shaped<S>& given) : tensor(input_tensor<T>(given)) {}
  const Tensor<T>& get() const { return tensor; }
  Tensor<T> tensor;
};

template <class A>
concept TensorArgument = requires(const Binding<double, A>& binding) {
  binding.tensor;
};

template <Real T, Writable S>
struct Binding<T, Out<S>> {
  explicit Binding(const Out<S>& given) : argument(given) {
    if constexpr (Data<S>) elements = convert_elements<T>(given.initial());
    std::array<T, scalar_count<S>> scalars{};
    scalars.fill(unwritten<T>());
    elements.resize(given.size(), Parts<With<S, T>>::join(scalars));
  }
  With<S, T>* get() { return elements.data(); }
  const Out<S>& argument;
  Scratch<With<S, T>> elements;
};

}  // namespace errbound::detail
