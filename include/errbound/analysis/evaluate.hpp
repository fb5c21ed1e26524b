#pragma once

// Runs a kernel in one number type and gathers its outputs.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <errbound/analysis/binding.hpp>
#include <errbound/number/session.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound::detail {

/// An output, and the reasons why some of its bounds are not finite.
struct Gathered {
  Output output;
  std::uint32_t flags = 0;
  PerRun squares{};            ///< Of sampled numbers: see SampleRules::store.
  std::vector<SumTag> sums{};  ///< Of replayed ones.
  bool is_tuned = false;       ///< If so, its band came with its bounds.
};

/// In a plain run, `Rebind` may give a narrow type that is no `Real`, such as `__half`.
template <class S>
concept Computed = Real<S> || NarrowType<S>;

template <Computed T>
using KindOf = Rebind<T, double>;

/// A number of the kind of T, in any format, or a struct of them.
template <class V, class T>
concept ResultOf = Computed<ScalarOf<V>> && std::same_as<KindOf<ScalarOf<V>>, KindOf<T>>;

template <class R, class T>
concept ResultsOf = std::ranges::input_range<const R> &&
    ResultOf<std::ranges::range_value_t<R>, T> && !StructOfScalars<R>;

template <class M, class T>
concept EigenResultOf = EigenDense<M> && ResultOf<typename M::Scalar, T>;

template <class V, class T>
concept TensorOf = AnyTensor<V> && ResultOf<typename V::value_type, T>;

/// A tuple, a pair or an array.
template <class V, class T>
concept TensorsOf = (std::tuple_size<V>::value > 0) && TensorOf<std::tuple_element_t<0, V>, T>;

/// One of as many outputs as a kernel finds at run time.
template <Real T>
struct NamedTensor {
  std::string name;
  Tensor<T> tensor;
  Format format;
};

/// For each element of each output, how far the paths that were followed move it. Empty without a
/// fork.
using Shifts = std::vector<std::vector<double>>;

/// One run of a kernel.
struct Evaluation {
  std::vector<Gathered> outputs;
  Findings findings;
  Shifts shifts{};
};

/// What does not depend on the number type is in the library, which spares each user compiling it.
class ERRBOUND_API Gatherer {
 public:
  Gatherer(std::optional<Format> output, Format compute);
  Gatherer(const Gatherer& other);
  Gatherer& operator=(const Gatherer&) = delete;
  ~Gatherer();

  template <Real T, class A>
  void add_argument(const Binding<T, A>& binding) {
    using Written = Binding<T, Out<Unstored>>;
    if constexpr (std::derived_from<Binding<T, A>, Written>)
      add_argument(static_cast<const Written&>(binding));
  }

  template <Real T, StorageType F, class A>
  void add_argument(const Binding<T, As<F, A>>& binding) {
    add_argument(static_cast<const Binding<InFormat<T, F>, std::remove_cvref_t<A>>&>(binding));
  }

  template <Real T, Writable S>
  void add_argument(const Binding<T, Out<S>>& binding) {
    std::optional<Format> format = output_;
    if constexpr (Data<S>) format = format_of<ScalarOf<S>>;
    add(binding.elements, binding.argument.name(), binding.argument.shape(), format);
  }

  template <Real T, class V>
  void add_returned(const V& value) {
    if constexpr (TensorOf<V, T>) {
      add_tensor(value, "result", output_);
    } else if constexpr (std::same_as<V, std::vector<NamedTensor<T>>>) {
      for (const auto& own : value) add_tensor(own.tensor, own.name, own.format);
    } else if constexpr (TensorsOf<V, T>) {
      std::apply([this](const auto&... each) { (this->add_tensor(each, "", output_), ...); },
                 value);
    } else if constexpr (EigenResultOf<V, T>) {
      static_assert(EigenStorage<V>::value,
                    "errbound: an Eigen expression may refer to the kernel's local variables. "
                    "Return a Matrix or an Array, or add .eval()");
      add(row_by_row(value), "result", eigen_shape(value), output_);
    } else if constexpr (ResultsOf<V, T>) {
      add(value, "result", {static_cast<std::size_t>(std::ranges::distance(value))}, output_);
    } else if constexpr (ResultOf<V, T>) {
      add(std::span(&value, 1), "result", {}, output_);
    } else {
      static_assert(
          std::is_void_v<V>,
          "errbound: the kernel must return T, a range of T, tensors, or nothing. A plain float "
          "or double has no bound: make the kernel a template on its number type");
    }
  }

  /// Ends the run, and names the outputs that have no name. Throws Error if there are none, or if
  /// two names are equal.
  Evaluation finish() &&;

 private:
  /// What is reserved for each element. Bands come with bounds.
  enum class Room : std::uint8_t { none, bounds, bands };
  Gathered& begin_output(const std::string& name, const Shape& shape, Format format, Room room);

  template <Real T>
  void add_tensor(const Tensor<T>& x, const std::string& name, std::optional<Format> format) {
    if constexpr (TunedType<T>) {
      Gathered& gathered =
          begin_output(name, x.shape(), format.value_or(own_format<T>()), Room::none);
      gathered.is_tuned = true;
      if (x.size() > 0) tuned::store(x.source(), gathered.output, gathered.flags);
    } else {
      if constexpr (RangedType<T>) {
        if (const auto* own = as_summary<T>(x.source())) {
          Gathered& all =
              begin_output(name, x.shape(), format.value_or(own_format<T>()), Room::none);
          return all.output.bounds.push_back(store(own->value, all));
        }
      }
      add(View(x.size(), [&x](std::size_t i) { return at(x, i); }), name, x.shape(), format);
    }
  }

  template <std::ranges::range R>
  void add(const R& values, const std::string& name, Shape shape, std::optional<Format> format) {
    using V = std::ranges::range_value_t<R>;
    if (StructOfScalars<V>) shape.push_back(scalar_count<V>);
    Gathered& gathered = begin_output(name, shape, format.value_or(own_format<ScalarOf<V>>()),
                                      SampledType<ScalarOf<V>> ? Room::bands : Room::bounds);
    Output& output = gathered.output;
    for (const V& value : values) {
      for (const auto& x : Parts<V>::split(value)) output.bounds.push_back(store(x, gathered));
    }
  }

  template <Computed T>
  Format own_format() const {
    if constexpr (NumberType<T>) {
      return StorageType<typename T::Storage> ? fixed_format<typename T::Storage> : compute_;
    } else {
      return format_of<T>;
    }
  }

  template <Computed T>
  static Bound store(const T& x, Gathered& into) {
    if constexpr (BoundedType<T>) {
      return BoundRules<typename T::Engine::Value>::store(Access::target<T>(), into.output.format,
                                                          Access::state(x), into.flags);
    } else if constexpr (SampledType<T>) {
      into.output.typical.elements.push_back(SampleRules::store(
          Access::target<T>(), into.output.format, Access::state(x), into.squares));
      return x.bound();
    } else if constexpr (ReplayedType<T>) {
      into.sums.push_back(Access::state(x).computed ? Access::state(x).value.sum : SumTag{});
      return x.bound();
    } else if constexpr (NarrowType<T>) {
      return Rounded<double>(widen(x)).bound();
    } else if constexpr (std::floating_point<T>) {
      return Rounded<double>(x).bound();
    } else if constexpr (PointEngine<typename T::Engine>) {
      return Rounded<double>(static_cast<double>(x)).bound();
    } else {
      return x.bound();
    }
  }

  std::optional<Format> output_;
  Format compute_;
  std::vector<Gathered> outputs_;
};

template <Real T, class... Given, std::invocable<Given&...> Kernel>
decltype(auto) watched(Kernel& kernel, Given&... given) {
  const PlainWatch watch(in_each_thread<Kernel>);
  return kernel(given...);
}

/// The arguments are lvalues, so that the kernel may take them by reference.
template <Real T, class Kernel, class... Given>
void call(Gatherer& gatherer, Kernel& kernel, Given&&... given) {
  if constexpr (!std::invocable<Kernel&, Given&...>) {
    static_assert(std::invocable<Kernel&, Given&...>,
                  "errbound: the kernel does not take these arguments. Make it a generic lambda: "
                  "ranges arrive as std::span<const T>, scalars as T, in(p, n) as const T*, and "
                  "out(p, n) as T*");
  } else if constexpr (std::is_void_v<decltype(kernel(given...))>) {
    detail::watched<T>(kernel, given...);
  } else {
    gatherer.add_returned<T>(detail::watched<T>(kernel, given...));
  }
}

template <Real T, class A>
using BoundAs = decltype(std::declval<Binding<T, A>&>().get())&;

/// A kernel that is written for one number type alone does not run in the others.
template <class T, class Kernel, class... Args>
concept RunsIn = std::invocable<Kernel&, BoundAs<T, Args>...>;

/// The returned value comes first among the outputs. A Session must be in force; if this were
/// inline, a compiler could move the kernel's work out of it.
template <Real T, class Kernel, class... Args>
__attribute__((noinline)) Evaluation evaluate_once(Gatherer gatherer, Kernel& kernel,
                                                   const Args&... args) {
  // Otherwise Binding has said what is wrong, and further errors would bury that.
  if constexpr ((std::is_constructible_v<Binding<T, Args>, const Args&> && ...)) {
    std::tuple<Binding<T, Args>...> bindings(args...);
    std::apply(
        [&](auto&... binding) {
          detail::call<T>(gatherer, kernel, binding.get()...);
          (gatherer.add_argument(binding), ...);
        },
        bindings);
  }
  return std::move(gatherer).finish();
}

template <Real T, class Kernel, class... Args>
Evaluation evaluate(const Gatherer& gatherer, Kernel& kernel, const Args&... args) {
  return Session::settle([&] { return detail::evaluate_once<T>(gatherer, kernel, args...); });
}

}  // namespace errbound::detail
