#pragma once

#include <utility>

#include <errbound/analysis/evaluate.hpp>
#include <errbound/arithmetic/arithmetic.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound {
namespace detail {

/// Throws Error if the declared order went unused.
ERRBOUND_API Tolerance to_tolerance(Evaluation evaluation, const Arithmetic& arithmetic,
                                    Formats declared);

template <FormatTag F, BoundEngine E, class Kernel, class... Args>
Tolerance analyze_in(const Arithmetic& arithmetic, Formats declared, Kernel& kernel,
                     const Args&... args) {
  const Session session(arithmetic, declared);
  return to_tolerance(
      detail::evaluate<Bounded<F, E>>({arithmetic.output, declared.compute}, kernel, args...),
      arithmetic, declared);
}

}  // namespace detail

/// Runs the kernel in `Bounded<F, E>` and returns the proven bound of every output element.
///
/// Floating-point ranges reach the kernel as `std::span<const T>` and scalars as `T`; integers,
/// enums and ranges of them pass through; see arguments.hpp for pointers. Throws Error on bad
/// usage. Analyses in different threads take turns.
template <StorageType F, BoundEngine E = Fast, class Kernel, class... Args>
Tolerance analyze(const Arithmetic& arithmetic, Kernel&& kernel, const Args&... args) {
  return detail::analyze_in<F, E>(arithmetic, {format_of<F>, format_of<F>}, kernel, args...);
}

/// A tolerance that admits whatever either admits: for a kernel that may use one of two formulas.
/// It keeps the first one's references. Throws Error unless their outputs are alike.
ERRBOUND_API Tolerance hull(const Tolerance& first, const Tolerance& second);

}  // namespace errbound
