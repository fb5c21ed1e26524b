#pragma once

#include <functional>
#include <optional>
#include <utility>

#include <errbound/analysis/evaluate.hpp>
#include <errbound/arithmetic/arithmetic.hpp>
#include <errbound/verify/need.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound {
namespace detail {

/// Throws Error if the declared order went unused.
ERRBOUND_API Tolerance to_tolerance(Evaluation evaluation, const Arithmetic& arithmetic,
                                    Formats declared);

/// For a kernel that rounds in plain floats: nothing is proven, and the band lacks those roundings.
ERRBOUND_API void withdraw_proof(Tolerance& tolerance);

/// Whether a typical band could tell more than the bounds do.
ERRBOUND_API bool wants_typical_band(const Tolerance& tolerance);
ERRBOUND_API void add_typical_band(Tolerance& tolerance, Evaluation sampled);

/// Runs `prove` with sums as trees, if long sums in any order may be why the bounds miss the need.
ERRBOUND_API void add_order_advice(Tolerance& tolerance, std::optional<Need> need, Formats declared,
                                   const std::function<std::optional<Tolerance>(Formats)>& prove);

/// With fewer numbers in its arguments, a kernel takes only milliseconds in Bounded.
inline constexpr std::size_t least_numbers_for_balls = 4096;

/// Nothing where Bounded would do better: on an undecided branch, or a value that may not be
/// finite. Nor can balls tell plain arithmetic from their own, so where there may be some, that
/// must be left to the run for the band.
template <FormatTag F, class Kernel, class... Args>
std::optional<Tolerance> prove_in_balls(const Arithmetic& arithmetic, Formats declared,
                                        bool band_follows, Kernel& kernel, const Args&... args) {
  const BallSession session(arithmetic, declared);
  if (!BallSession::serves()) return std::nullopt;
  Evaluation evaluation = detail::evaluate<number::Number<engine::Balls, F>>(
      {arithmetic.output, declared.compute}, kernel, args...);
  if (!BallSession::serves() || evaluation.findings.undecided_branch) return std::nullopt;
  const bool may_be_plain = std::exchange(evaluation.findings.plain_arithmetic, false);
  Tolerance tolerance = to_tolerance(std::move(evaluation), arithmetic, declared);
  if (may_be_plain && !(band_follows && wants_typical_band(tolerance))) return std::nullopt;
  return tolerance;
}

/// With fewer terms, the twins take only milliseconds.
inline constexpr std::uint64_t least_tuned_terms = 1 << 15;

/// The kernel must have the tolerance's outputs.
template <FormatTag F, class Kernel, class... Args>
Tolerance with_typical_band(Tolerance tolerance, const Arithmetic& arithmetic, Formats declared,
                            Kernel& kernel, const Args&... args) {
  using T = number::Number<engine::Sampling, F>;
  if constexpr (RunsIn<T, Kernel, Args...>) {
    if (wants_typical_band(tolerance)) {
      const Session session(arithmetic, declared);
      Evaluation sampled =
          detail::evaluate<T>({arithmetic.output, declared.compute}, kernel, args...);
      if (sampled.findings.plain_arithmetic) withdraw_proof(tolerance);
      add_typical_band(tolerance, std::move(sampled));
    }
  }
  return tolerance;
}

/// One run gives the proof and the band. Nothing unless the kernel takes a tensor, and tuned
/// operations can take all of its work.
template <FormatTag F, BoundEngine E, class Kernel, class... Args>
std::optional<Tolerance> analyze_tuned(bool with_band, std::optional<Need> need,
                                       const Arithmetic& arithmetic, Formats declared,
                                       Kernel& kernel, const Args&... args) {
  using T = number::Number<engine::Tuned, F>;
  if constexpr (std::same_as<E, Fast> && (TensorArgument<Args> || ...)) {
    if constexpr (RunsIn<T, Kernel, Args...>) {
      if (declared.tuning == Tuning::never) return std::nullopt;
      Tolerance tolerance;
      bool has_scalars = false;
      {
        const Session session(arithmetic, declared);
        if (!tuned::serves(arithmetic.order)) return std::nullopt;
        const tuned::Run run(with_band, declared.tuning == Tuning::always ? 0 : least_tuned_terms);
        Evaluation evaluation =
            detail::evaluate<T>({arithmetic.output, declared.compute}, kernel, args...);
        if (run.has_declined()) return std::nullopt;
        for (const Gathered& own : evaluation.outputs) has_scalars = has_scalars || !own.is_tuned;
        tolerance = to_tolerance(std::move(evaluation), arithmetic, declared);
        tolerance.tuned_terms = run.terms();
      }
      add_order_advice(tolerance, need, declared, [&](Formats as_trees) {
        return detail::analyze_tuned<F, E>(false, {}, arithmetic, as_trees, kernel, args...);
      });
      if (with_band && !wants_typical_band(tolerance)) {
        for (Output& output : tolerance.outputs) output.typical = {};
      }
      if (!with_band || !has_scalars) return tolerance;
      return detail::with_typical_band<F>(std::move(tolerance), arithmetic, declared, kernel,
                                          args...);
    }
  }
  return std::nullopt;
}

/// Balls have inline rules for these alone.
template <FormatTag F>
inline constexpr bool suits_balls = std::same_as<F, float> || std::same_as<F, double>;

template <FormatTag F, BoundEngine E, bool TriesBalls = suits_balls<F>, class Kernel, class... Args>
Tolerance prove_before(bool band_follows, const Arithmetic& arithmetic, Formats declared,
                       Kernel& kernel, const Args&... args) {
  if constexpr (TriesBalls && std::same_as<E, Fast>) {
    if constexpr (RunsIn<number::Number<engine::Balls, F>, Kernel, Args...>) {
      if ((std::size_t{0} + ... + detail::numbers_in(args)) >= least_numbers_for_balls) {
        std::optional<Tolerance> tolerance =
            detail::prove_in_balls<F>(arithmetic, declared, band_follows, kernel, args...);
        if (tolerance) return std::move(*tolerance);
      }
    }
  }
  const Session session(arithmetic, declared);
  return to_tolerance(
      detail::evaluate<Bounded<F, E>>({arithmetic.output, declared.compute}, kernel, args...),
      arithmetic, declared);
}

template <FormatTag F, BoundEngine E, bool TriesBalls = suits_balls<F>, class Kernel, class... Args>
Tolerance prove_in(const Arithmetic& arithmetic, Formats declared, Kernel& kernel,
                   const Args&... args) {
  if (auto tuned = detail::analyze_tuned<F, E>(false, {}, arithmetic, declared, kernel, args...)) {
    return std::move(*tuned);
  }
  return detail::prove_before<F, E, TriesBalls>(false, arithmetic, declared, kernel, args...);
}

/// With a need, it also finds what a declared order would give, if the bounds miss that need.
template <FormatTag F, BoundEngine E, bool TriesBalls = suits_balls<F>, class Kernel, class... Args>
Tolerance analyze_for(std::optional<Need> need, const Arithmetic& arithmetic, Formats declared,
                      Kernel& kernel, const Args&... args) {
  if (auto tuned = detail::analyze_tuned<F, E>(true, need, arithmetic, declared, kernel, args...)) {
    return std::move(*tuned);
  }
  constexpr bool has_band = RunsIn<number::Number<engine::Sampling, F>, Kernel, Args...>;
  const auto prove_with = [&](Formats own) {
    return detail::prove_before<F, E, TriesBalls>(has_band, arithmetic, own, kernel, args...);
  };
  Tolerance tolerance = prove_with(declared);
  add_order_advice(tolerance, need, declared, prove_with);
  return detail::with_typical_band<F>(std::move(tolerance), arithmetic, declared, kernel, args...);
}

}  // namespace detail

/// Returns the proven bound and the typical band of every output element. It runs the kernel in
/// `Bounded<F, E>`, and again in other number types.
///
/// Floating-point ranges reach the kernel as `std::span<const T>` and scalars as `T`; integers,
/// enums and ranges of them pass through; see arguments.hpp for pointers and tensors. Throws Error
/// on bad usage. Analyses in different threads run at once.
template <StorageType F, BoundEngine E = Fast, class Kernel, class... Args>
Tolerance analyze(const Arithmetic& arithmetic, Kernel&& kernel, const Args&... args) {
  return detail::analyze_for<F, E>(Need(), arithmetic, {format_of<F>, format_of<F>}, kernel,
                                   args...);
}

/// The proven bound alone. A check against it is never `suspect`.
template <StorageType F, BoundEngine E = Fast, class Kernel, class... Args>
Tolerance prove(const Arithmetic& arithmetic, Kernel&& kernel, const Args&... args) {
  return detail::prove_in<F, E>(arithmetic, {format_of<F>, format_of<F>}, kernel, args...);
}

/// A tolerance that admits whatever either admits: for a kernel that may use one of two formulas.
/// It keeps the first one's references. Throws Error unless their outputs are alike.
ERRBOUND_API Tolerance hull(const Tolerance& first, const Tolerance& second);

}  // namespace errbound
