#pragma once

// Hands a user's step to the library, which runs it over and over in each number type.

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <ranges>
#include <span>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

#include <errbound/analysis/evaluate.hpp>
#include <errbound/error.hpp>

namespace errbound {
namespace detail {

struct StepNumber {};

}  // namespace detail

/// As an argument of `iterate`, it reaches the step as the `std::size_t` count of earlier steps.
inline constexpr detail::StepNumber step_number{};

namespace detail {

template <Real T>
struct Binding<T, StepNumber> {
  explicit Binding(StepNumber) {}
};

template <Real T, class A>
decltype(auto) argument_at(std::size_t earlier_steps, Binding<T, A>& binding) {
  if constexpr (std::same_as<A, StepNumber>) {
    return earlier_steps;
  } else {
    return binding.get();
  }
}

template <class A>
inline constexpr bool is_output = false;
template <Writable S>
inline constexpr bool is_output<Out<S>> = true;

template <class R>
concept StateRange =
    std::ranges::input_range<const R> && StorageType<std::ranges::range_value_t<R>>;

/// A number, a range of numbers, or a tensor.
template <class S>
concept IterationState = StorageType<S> || StateRange<S> || TensorArgument<S>;

ERRBOUND_API void require_same_size(std::size_t state, std::size_t returned);

/// Appends the next state to `next`. The arguments are lvalues, as they are for any kernel.
template <bool IsScalar, NumberType T, class Step, class... Given>
void take_step(const std::vector<T>& state, std::vector<State<typename T::Engine::Value>>& next,
               Step& step, Given&&... given) {
  using Current = std::conditional_t<IsScalar, T, std::span<const T>>;
  if constexpr (!std::invocable<Step&, const Current&, Given&...>) {
    static_assert(std::invocable<Step&, const Current&, Given&...>,
                  "errbound: the step does not take these arguments. Make it a generic lambda: the "
                  "state comes first, as std::span<const T> or as T, then the further arguments");
  } else if constexpr (IsScalar) {
    const T current = state[0];
    static_assert(std::same_as<std::remove_cvref_t<decltype(step(current, given...))>, T>,
                  "errbound: a step that takes a T must return the next state as a T");
    next.push_back(Access::state(T(detail::watched<T>(step, current, given...))));
  } else {
    const Current current(state);
    auto returned = detail::watched<T>(step, current, given...);
    if constexpr (ResultsOf<decltype(returned), T>) {
      for (const auto& x : returned) next.push_back(Access::state(T(x)));
    } else {
      static_assert(ResultsOf<decltype(returned), T>,
                    "errbound: the step must return the next state, as a range of T");
    }
  }
}

/// Takes one step, after so many earlier ones.
template <class Value>
using Advance = std::function<void(std::size_t, std::vector<State<Value>>&)>;

/// Converts the arguments, so a Session must be in force. It refers to the step and the arguments.
template <class Value>
using Stepper = std::function<Advance<Value>()>;

template <NumberType T, bool IsScalar, class Step, class... Args>
Stepper<typename T::Engine::Value> stepper_in(Step& step, const Args&... args) {
  static_assert(!(is_output<Args> || ...),
                "errbound: a step returns the next state, so it takes no out or inout");
  using Value = typename T::Engine::Value;
  struct Working {
    std::tuple<Binding<T, Args>...> bindings;
    std::vector<T> state{};
  };
  return [&step, &args...]() -> Advance<Value> {
    const auto working = std::make_shared<Working>(Working{{Binding<T, Args>(args)...}});
    return [&step, working](std::size_t earlier, std::vector<State<Value>>& states) {
      std::vector<T>& state = working->state;
      state.resize(states.size());
      for (std::size_t i = 0; i < states.size(); ++i) Access::state(state[i]) = states[i];
      states.clear();
      std::apply(
          [&](auto&... binding) {
            detail::take_step<IsScalar>(state, states, step,
                                        detail::argument_at(earlier, binding)...);
          },
          working->bindings);
      require_same_size(state.size(), states.size());
    };
  };
}

/// A step in each number type, and its arithmetic.
struct Iteration {
  Arithmetic arithmetic;
  Formats declared;
  Target target;
  Stepper<AffineForm> affine;
  std::variant<Stepper<FastEnclosure>, Stepper<PreciseEnclosure>> plain;
  Stepper<Sample> sampled{};  ///< Without it there is no typical band.
  /// Whether the last state too passes through the storage format, before the output's.
  bool stores_last = false;
  /// Whether to finish the run in Bounded, even if it is far behind the one in Affine.
  bool always_plain = false;

  Format output() const { return arithmetic.output.value_or(declared.compute); }
};

template <FormatTag F, BoundEngine E, bool IsScalar, class Step, class... Args>
Iteration iteration_of(const Arithmetic& arithmetic, Formats declared, Step& step,
                       const Args&... args) {
  return {arithmetic, declared, Access::target<Affine<F>>(),
          detail::stepper_in<Affine<F>, IsScalar>(step, args...),
          detail::stepper_in<Bounded<F, E>, IsScalar>(step, args...)};
}

template <FormatTag F, BoundEngine E, bool IsScalar, class Step, class... Args>
Iteration sampled_iteration_of(const Arithmetic& arithmetic, Formats declared, Step& step,
                               const Args&... args) {
  auto iteration = detail::iteration_of<F, E, IsScalar>(arithmetic, declared, step, args...);
  iteration.sampled =
      detail::stepper_in<number::Number<engine::Sampling, F>, IsScalar>(step, args...);
  return iteration;
}

/// The state from which a run begins.
struct Start {
  std::vector<double> values;
  Format format = Format::f32;  ///< In which they were given.
  Shape shape;
  std::size_t step = 0;  ///< How many steps came before.
  /// Unless empty, each element may be anywhere between its ends, which the storage format holds.
  std::vector<Ends> ranges{};
  /// The values are the stored ones, and no digits were lost since. The typical band needs that.
  bool is_known = true;
};

template <IterationState S>
Start start_of(const S& state) {
  if constexpr (StorageType<S>) {
    return {{widen(state)}, format_of<S>, {}};
  } else if constexpr (TensorArgument<S>) {
    Start start = start_of(state.data);
    start.shape = state.shape;
    return start;
  } else {
    Start start{{}, format_of<std::ranges::range_value_t<S>>, {}};
    for (const auto& value : state) start.values.push_back(widen(value));
    start.shape = {start.values.size()};
    return start;
  }
}

/// The step, on a range if the state is a tensor. It refers to both.
template <class Step, IterationState S>
decltype(auto) flat_step(Step& step, const S& state) {
  if constexpr (TensorArgument<S>) {
    return [&step, &shape = state.shape]<Real T>(std::span<const T> now, auto&... given) {
      const Tensor<T> current(now, shape);
      const Tensor<T> next = step(current, given...);
      if (next.shape() != shape) {
        refuse("iterate", {shape, next.shape()}, "are the shapes of the state and of the next one");
      }
      return next.elements();
    };
  } else {
    return step;
  }
}

}  // namespace detail
}  // namespace errbound
