#pragma once

// A kernel with its arguments, as the library runs it again to try other explanations.

#include <functional>
#include <vector>

#include <errbound/analysis/analyze.hpp>

namespace errbound::detail {

/// The outputs under one fault. Each value is the `reference` of a bound.
struct Replay {
  std::vector<Gathered> outputs;
  Encounters met;
};

struct Subject {
  Arithmetic arithmetic;
  Formats formats;
  std::function<Tolerance(const Arithmetic&)> analyze;
  /// Empty if the kernel is no template on its number type.
  std::function<Replay(const Fault&)> replay;
  /// Whether replays of a large kernel have no budget. Only a command line has that choice.
  std::optional<bool> all_replays{};
};

template <FormatTag F, class Kernel, class... Args>
Replay replay_in(const Arithmetic& arithmetic, Formats declared, const Fault& fault, Kernel& kernel,
                 const Args&... args) {
  const ReplaySession session(arithmetic, declared, fault);
  Evaluation evaluation = detail::evaluate<number::Number<engine::Replaying, F>>(
      {arithmetic.output, declared.compute}, kernel, args...);
  return {std::move(evaluation.outputs), ReplaySession::encounters()};
}

/// It refers to the kernel and the arguments.
template <StorageType F, BoundEngine E, class Kernel, class... Args>
Subject subject_of(const Arithmetic& arithmetic, Kernel& kernel, const Args&... args) {
  static constexpr Formats formats{format_of<F>, format_of<F>};
  Subject subject{arithmetic, formats, {}, {}};
  subject.analyze = [&](const Arithmetic& other) {
    return detail::analyze_for<F, E>(std::nullopt, other, formats, kernel, args...);
  };
  if constexpr (RunsIn<number::Number<engine::Replaying, F>, Kernel, Args...>) {
    subject.replay = [&](const Fault& fault) {
      return detail::replay_in<F>(arithmetic, formats, fault, kernel, args...);
    };
  }
  return subject;
}

}  // namespace errbound::detail
