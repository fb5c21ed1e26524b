#pragma once

// The number type behind the typical band: sixteen simulated runs, side by side. Nothing here is a
// proof. docs/proofs/band.md has the model.

#include <array>
#include <cstddef>
#include <cstdint>

#include <errbound/number/values.hpp>
#include <errbound/verify/band.hpp>

namespace errbound::detail {

inline constexpr std::size_t sample_runs = 16;

/// One figure for each run.
using PerRun = std::array<double, sample_runs>;

/// One number in all the runs. It is what most operations read.
struct ERRBOUND_API Simulated {
  PerRun errors;                 ///< NaN where they are not known. It has no default.
  DoubleDouble centre{};         ///< The real-number result.
  std::uint32_t generation = 0;  ///< The longest path of operations other than additions.
  Format held = Format::f64;     ///< Every run has rounded the value to this format.
  bool exact = false;            ///< All errors are zero.
  bool fusable = false;          ///< A product, or a chain that has one.
  bool on_cores = false;         ///< The same, of a product that tensor cores may add.
};

/// What a chain of additions keeps of its terms, to tell what other orders would do with them.
struct Chain {
  /// Of a long chain.
  struct Totals {
    double squares;      ///< Of the terms, in units of 4^scale.
    double sizes;        ///< Their total magnitude, in units of 2^scale.
    float drift;         ///< The largest that the lowest rungs have been, in gaps of 2^scale.
    float lanes_drift;   ///< That of lanes which resonate with the terms, in the same gaps.
    float joining_gap;   ///< The largest gap that joining those lanes meets, likewise.
    std::uint32_t seed;  ///< A hash of the first terms.
    std::array<float, 16> ladder;  ///< The terms' total rounding error, on grids that double.
  };

  std::uint64_t count = 0;
  std::uint64_t entry = 0;   ///< Of its last term: in the thread's TermLog, or else a name.
  std::int32_t scale = 0;    ///< Partial sums stay below 2^(scale + 1) in the usual orders.
  std::uint32_t serial = 0;  ///< Tells it from another chain of the same terms.
  std::uint32_t rises = 0;   ///< Terms of a later generation than all before them.
  std::uint32_t logged = 0;  ///< Its entries so far.
  union {
    std::array<double, 8> terms;  ///< Of a short chain. Only those that it has are set.
    Totals totals;
  };
};

/// Setting all of it would cost as much as an operation does, so only what is read is set.
struct ERRBOUND_API Sample : Simulated {
  Sample() = default;
  Sample(const Simulated& number) : Simulated(number) {}

  Chain chain;
};

template <>
inline constexpr bool has_array_rules<Sample> = true;

/// What only sampled numbers have. See BoundRules for the operations of the same names.
struct ERRBOUND_API SampleRules {
  using S = State<Sample>;

  /// total = total + term.
  ERRBOUND_HOST_DEVICE static void add_to(Target target, S& total, const S& term);
  ERRBOUND_HOST_DEVICE static void accumulate(Target target, Order order, S& total, const S& term,
                                              std::uint64_t times);
  ERRBOUND_HOST_DEVICE static S finish_sum(Target target, Order order, const S& total,
                                           std::uint64_t terms, bool with_start);
  ERRBOUND_HOST_DEVICE static S product_in_dot(Target target, const S& a, const S& b);
  ERRBOUND_HOST_DEVICE static bool uses_tensor_cores(Target target);
  ERRBOUND_HOST_DEVICE static S loosen(Target target, const S& x, std::uint64_t roundings);
  /// Whichever errs more.
  ERRBOUND_HOST_DEVICE static S either(Target target, const S& first, const S& second);
  static S narrow(Target target, const S& x, Format format);
  static S disturb(Target target, const S& x, double deviation, double seed);
  /// `drift` is 1, with the errors of some rescalings. This adds those of one by exp(step).
  static S rescale(Target target, const S& drift, double step);
  /// The band of x once stored in `output`. Adds each run's squared error, in spreads, to
  /// `squares`.
  static Band store(Target target, Format output, const S& x, PerRun& squares);
};

}  // namespace errbound::detail
