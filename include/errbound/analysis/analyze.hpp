#pragma once

#include <functional>
#include <optional>
#include <tuple>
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

/// Gives nothing if the number type has given out.
using PathRun = std::function<std::optional<Evaluation>()>;

/// The hull of the runs along all paths or, where those are many, along some. A Session must be in
/// force.
ERRBOUND_API std::optional<Evaluation> follow_paths(const PathRun& run);

/// Refers to a kernel and its arguments, in one number type. It may be empty.
struct KernelRun {
  explicit operator bool() const { return call != nullptr; }
  Evaluation operator()(const Gatherer& gatherer) const { return call(gatherer, bound); }

  Evaluation (*call)(const Gatherer& gatherer, const void* bound) = nullptr;
  const void* bound = nullptr;
};

struct ScalarRuns {
  KernelRun in_balls;
  KernelRun in_sets;
  KernelRun sampled;
  std::size_t numbers = 0;  ///< In the arguments.
};

ERRBOUND_API Tolerance prove_scalars(const Arithmetic& arithmetic, Formats declared,
                                     const ScalarRuns& runs, bool band_follows = false);

/// With a need, it also finds what a declared order would give, if the bounds miss that need.
ERRBOUND_API Tolerance analyze_scalars(std::optional<Need> need, const Arithmetic& arithmetic,
                                       Formats declared, const ScalarRuns& runs);

/// The kernel must have the tolerance's outputs.
ERRBOUND_API void add_band_of(const KernelRun& sampled, Tolerance& tolerance,
                              const Arithmetic& arithmetic, Formats declared, const Shifts& shifts);

/// Balls have inline rules for these alone.
template <FormatTag F>
inline constexpr bool suits_balls = std::same_as<F, float> || std::same_as<F, double>;

/// It must outlive the runs that it gives.
template <class Kernel, class... Args>
class BoundKernel {
 public:
  explicit BoundKernel(Kernel& kernel, const Args&... args) : all_(kernel, args...) {}

  template <Real T>
  KernelRun in() const {
    return {run<T>, this};
  }

  template <FormatTag F>
  KernelRun sampled() const {
    using T = number::Number<engine::Sampling, F>;
    if constexpr (RunsIn<T, Kernel, Args...>) return {run<T>, this};
    return {};
  }

  template <FormatTag F, BoundEngine E, bool TriesBalls = suits_balls<F>>
  ScalarRuns runs(KernelRun for_band = {}) const {
    ScalarRuns own{{}, {run<Bounded<F, E>>, this}, for_band};
    using T = number::Number<engine::Balls, F>;
    if constexpr (TriesBalls && std::same_as<E, Fast>) {
      if constexpr (RunsIn<T, Kernel, Args...>) own.in_balls = {run<T>, this};
    }
    own.numbers = std::apply(
        [](Kernel&, const Args&... args) {
          return (std::size_t{0} + ... + detail::numbers_in(args));
        },
        all_);
    return own;
  }

 private:
  template <Real T>
  static Evaluation run(const Gatherer& gatherer, const void* bound) {
    return std::apply(
        [&](Kernel& kernel, const Args&... args) {
          return detail::evaluate<T>(gatherer, kernel, args...);
        },
        static_cast<const BoundKernel*>(bound)->all_);
  }

  std::tuple<Kernel&, const Args&...> all_;
};

/// With fewer terms, the twins take only milliseconds.
inline constexpr std::uint64_t least_tuned_terms = 1 << 15;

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
      Shifts shifts;
      {
        const Session session(arithmetic, declared);
        if (!tuned::serves(arithmetic.order)) return std::nullopt;
        const tuned::Run run(with_band, declared.tuning == Tuning::always ? 0 : least_tuned_terms);
        std::optional<Evaluation> all = follow_paths([&]() -> std::optional<Evaluation> {
          Evaluation one =
              detail::evaluate<T>({arithmetic.output, declared.compute}, kernel, args...);
          if (run.has_declined()) return std::nullopt;
          return one;
        });
        if (!all) return std::nullopt;
        for (const Gathered& own : all->outputs) has_scalars = has_scalars || !own.is_tuned;
        shifts = std::move(all->shifts);
        tolerance = to_tolerance(std::move(*all), arithmetic, declared);
        tolerance.tuned_terms = run.terms();
      }
      add_order_advice(tolerance, need, declared, [&](Formats as_trees) {
        return detail::analyze_tuned<F, E>(false, {}, arithmetic, as_trees, kernel, args...);
      });
      if (with_band && !wants_typical_band(tolerance)) {
        for (Output& output : tolerance.outputs) output.typical = {};
      }
      if (with_band && has_scalars) {
        add_band_of(BoundKernel<Kernel, Args...>(kernel, args...).template sampled<F>(), tolerance,
                    arithmetic, declared, shifts);
      }
      return tolerance;
    }
  }
  return std::nullopt;
}

template <FormatTag F, BoundEngine E, bool TriesBalls = suits_balls<F>, class Kernel, class... Args>
Tolerance prove_in(const Arithmetic& arithmetic, Formats declared, Kernel& kernel,
                   const Args&... args) {
  if constexpr ((TensorArgument<Args> || ...)) {
    auto tuned = detail::analyze_tuned<F, E>(false, {}, arithmetic, declared, kernel, args...);
    if (tuned) return std::move(*tuned);
  }
  const BoundKernel<Kernel, Args...> bound(kernel, args...);
  return prove_scalars(arithmetic, declared, bound.template runs<F, E, TriesBalls>());
}

/// With a need, it also finds what a declared order would give, if the bounds miss that need.
template <FormatTag F, BoundEngine E, bool TriesBalls = suits_balls<F>, class Kernel, class... Args>
Tolerance analyze_for(std::optional<Need> need, const Arithmetic& arithmetic, Formats declared,
                      Kernel& kernel, const Args&... args) {
  if constexpr ((TensorArgument<Args> || ...)) {
    auto tuned = detail::analyze_tuned<F, E>(true, need, arithmetic, declared, kernel, args...);
    if (tuned) return std::move(*tuned);
  }
  const BoundKernel<Kernel, Args...> bound(kernel, args...);
  return analyze_scalars(need, arithmetic, declared,
                         bound.template runs<F, E, TriesBalls>(bound.template sampled<F>()));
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

/// The proven bound alone. A check against it is `suspect` only after many undecided branches.
template <StorageType F, BoundEngine E = Fast, class Kernel, class... Args>
Tolerance prove(const Arithmetic& arithmetic, Kernel&& kernel, const Args&... args) {
  return detail::prove_in<F, E>(arithmetic, {format_of<F>, format_of<F>}, kernel, args...);
}

/// A tolerance that admits whatever either admits: for a kernel that may use one of two formulas.
/// It keeps the first one's references. Throws Error unless their outputs are alike.
ERRBOUND_API Tolerance hull(const Tolerance& first, const Tolerance& second);

}  // namespace errbound
