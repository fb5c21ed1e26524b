#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include <errbound/analysis/analyze.hpp>
#include <errbound/analysis/stepping.hpp>

namespace errbound {

/// The steps after which `iterate` bounds the state: one count, or several in rising order.
class ERRBOUND_API Schedule {
 public:
  template <detail::Integer Count>
  Schedule(Count steps) : Schedule({static_cast<std::int64_t>(steps)}) {}
  /// Throws Error if there are none, if one is negative, or if they do not rise.
  Schedule(std::initializer_list<std::int64_t> steps);
  Schedule(std::vector<std::size_t> steps);

  const std::vector<std::size_t>& steps() const { return steps_; }
  std::size_t last() const { return steps_.back(); }

 private:
  std::vector<std::size_t> steps_;
};

namespace detail {

/// The schedule counts from step 0, and begins no earlier than the start.
ERRBOUND_API Tolerance analyze_iteration(const Iteration& iteration, const Start& start,
                                         const Schedule& schedule);

}  // namespace detail

/// The proven bound and the typical band of the state after repeated steps. Errors cancel from step
/// to step as they really do, where the bound of `analyze` on the loop would explode.
///
/// `step(state, args...)` returns the next state. A range reaches it as `std::span<const T>`, a
/// number as `T`, and a tensor as `Tensor<T>`. The further arguments are those of `analyze`,
/// without outputs, and `step_number`. No sum is regrouped across steps. The last output is named
/// "result", and the others "step100" and so on. Throws Error on bad usage.
template <StorageType F, BoundEngine E = Fast, class Step, detail::IterationState S, class... Args>
Tolerance iterate(const Arithmetic& arithmetic, Step&& step, const S& state,
                  const Schedule& schedule, const Args&... args) {
  const detail::Formats declared{format_of<F>, format_of<F>};
  auto&& flat = detail::flat_step(step, state);
  return detail::analyze_iteration(
      detail::sampled_iteration_of<F, E, StorageType<S>>(arithmetic, declared, flat, args...),
      detail::start_of(state), schedule);
}

/// The same without the typical band, as `prove` is to `analyze`.
template <StorageType F, BoundEngine E = Fast, class Step, detail::IterationState S, class... Args>
Tolerance prove_iteration(const Arithmetic& arithmetic, Step&& step, const S& state,
                          const Schedule& schedule, const Args&... args) {
  const detail::Formats declared{format_of<F>, format_of<F>};
  auto&& flat = detail::flat_step(step, state);
  return detail::analyze_iteration(
      detail::iteration_of<F, E, StorageType<S>>(arithmetic, declared, flat, args...),
      detail::start_of(state), schedule);
}

}  // namespace errbound
