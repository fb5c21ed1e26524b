#pragma once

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

/// Whether a typical band could tell more than the bounds do.
ERRBOUND_API bool wants_typical_band(const Tolerance& tolerance);
ERRBOUND_API void add_typical_band(Tolerance& tolerance, Evaluation sampled);

/// Whether long sums in any order may be why the bounds miss an error of the needed size.
ERRBOUND_API bool wants_order_advice(const Tolerance& tolerance, Need need);
ERRBOUND_API void add_order_advice(Tolerance& tolerance, const Tolerance& as_trees);

template <FormatTag F, BoundEngine E, class Kernel, class... Args>
Tolerance prove_in(const Arithmetic& arithmetic, Formats declared, Kernel& kernel,
                   const Args&... args) {
  const Session session(arithmetic, declared);
  return to_tolerance(
      detail::evaluate<Bounded<F, E>>({arithmetic.output, declared.compute}, kernel, args...),
      arithmetic, declared);
}

/// The kernel must have the tolerance's outputs.
template <FormatTag F, class Kernel, class... Args>
Tolerance with_typical_band(Tolerance tolerance, const Arithmetic& arithmetic, Formats declared,
                            Kernel& kernel, const Args&... args) {
  using T = number::Number<engine::Sampling, F>;
  if constexpr (RunsIn<T, Kernel, Args...>) {
    if (wants_typical_band(tolerance)) {
      const Session session(arithmetic, declared);
      add_typical_band(tolerance,
                       detail::evaluate<T>({arithmetic.output, declared.compute}, kernel, args...));
    }
  }
  return tolerance;
}

/// With a need, it also finds what a declared order would give, if the bounds miss that need.
template <FormatTag F, BoundEngine E, class Kernel, class... Args>
Tolerance analyze_for(std::optional<Need> need, const Arithmetic& arithmetic, Formats declared,
                      Kernel& kernel, const Args&... args) {
  Tolerance tolerance = detail::prove_in<F, E>(arithmetic, declared, kernel, args...);
  if (need && wants_order_advice(tolerance, *need)) {
    Formats as_trees = declared;
    as_trees.sums_as_trees = true;
    add_order_advice(tolerance, detail::prove_in<F, E>(arithmetic, as_trees, kernel, args...));
  }
  return detail::with_typical_band<F>(std::move(tolerance), arithmetic, declared, kernel, args...);
}

template <FormatTag F, BoundEngine E, class Kernel, class... Args>
Tolerance analyze_in(const Arithmetic& arithmetic, Formats declared, Kernel& kernel,
                     const Args&... args) {
  return detail::analyze_for<F, E>(Need(), arithmetic, declared, kernel, args...);
}

}  // namespace detail

/// Returns the proven bound and the typical band of every output element. It runs the kernel in
/// `Bounded<F, E>`, and again in other number types.
///
/// Floating-point ranges reach the kernel as `std::span<const T>` and scalars as `T`; integers,
/// enums and ranges of them pass through; see arguments.hpp for pointers. Throws Error on bad
/// usage. Analyses in different threads take turns.
template <StorageType F, BoundEngine E = Fast, class Kernel, class... Args>
Tolerance analyze(const Arithmetic& arithmetic, Kernel&& kernel, const Args&... args) {
  return detail::analyze_in<F, E>(arithmetic, {format_of<F>, format_of<F>}, kernel, args...);
}

/// The proven bound alone, from one run of the kernel. A check against it is never `suspect`.
template <StorageType F, BoundEngine E = Fast, class Kernel, class... Args>
Tolerance prove(const Arithmetic& arithmetic, Kernel&& kernel, const Args&... args) {
  return detail::prove_in<F, E>(arithmetic, {format_of<F>, format_of<F>}, kernel, args...);
}

/// A tolerance that admits whatever either admits: for a kernel that may use one of two formulas.
/// It keeps the first one's references. Throws Error unless their outputs are alike.
ERRBOUND_API Tolerance hull(const Tolerance& first, const Tolerance& second);

}  // namespace errbound
