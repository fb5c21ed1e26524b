#pragma once

// Checks a long run piece by piece, each piece from the device's own earlier state.

#include <cstddef>
#include <iosfwd>
#include <ranges>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include <errbound/analysis/iterate.hpp>
#include <errbound/analysis/verify.hpp>

namespace errbound {

/// The steps between two states, and the check of the later one.
struct Stretch {
  std::size_t from = 0;
  std::size_t to = 0;
  Report report;
};

struct ERRBOUND_API StretchReport {
  std::vector<Stretch> stretches;

  /// `fail` if any stretch has it, else `suspect`, else `inconclusive`, else `pass`.
  Verdict verdict() const;
  /// The first that is `fail` or `suspect`; null if there is none.
  const Stretch* first_wrong() const;
  /// That one; else the first that is `inconclusive`; else the one with the widest bound.
  const Stretch& most_telling() const;

  explicit operator bool() const { return verdict() == Verdict::pass; }
};

ERRBOUND_API std::string to_string(const StretchReport& report);
ERRBOUND_API std::ostream& operator<<(std::ostream& stream, const StretchReport& report);

namespace detail {

/// A device's state after so many steps.
struct Checkpoint {
  std::size_t step;
  Result state;
};

/// The states from which a device may have gone on, if it wrote this one out.
ERRBOUND_API Start resumed_from(const Checkpoint& checkpoint, const Arithmetic& arithmetic,
                                Formats declared);

/// Throws Error unless there are two states or more, alike in size, and their steps rise.
ERRBOUND_API StretchReport check_stretches(Iteration iteration,
                                           std::span<const Checkpoint> checkpoints, Need need);

template <std::ranges::range R>
using StateAt = std::remove_cvref_t<std::tuple_element_t<1, std::ranges::range_value_t<R>>>;

/// Pairs of a step and a state.
template <class R>
concept Checkpoints = std::ranges::forward_range<const R> &&
    Integer<std::remove_cvref_t<std::tuple_element_t<0, std::ranges::range_value_t<R>>>> &&
    (StorageType<StateAt<R>> || StateRange<StateAt<R>>);

}  // namespace detail

/// Checks each of a device's states against the bound that `iterate` gives from the one before.
/// That verifies a run of any length, a chaotic one too, if the states are close enough together.
///
/// `states` holds pairs of a step and a state, as a `std::map<int, std::vector<float>>` does. The
/// first is taken as right. The step and the further arguments are those of `iterate`.
template <StorageType F, BoundEngine E = Fast, class Step, detail::Checkpoints R, class... Args>
StretchReport verify_stretches(const Criteria& criteria, Step&& step, const R& states,
                               const Args&... args) {
  std::vector<detail::Checkpoint> checkpoints;
  if constexpr (std::ranges::sized_range<const R>) checkpoints.reserve(std::ranges::size(states));
  for (const auto& [count, state] : states) {
    checkpoints.push_back({Schedule(count).last(), Result(state)});
  }
  constexpr bool is_scalar = StorageType<detail::StateAt<R>>;
  return detail::check_stretches(
      detail::sampled_iteration_of<F, E, is_scalar>(criteria.arithmetic,
                                                    {format_of<F>, format_of<F>}, step, args...),
      checkpoints, criteria.need);
}

}  // namespace errbound
