#pragma once

// The number type behind causes, audits and probes: real arithmetic with one fault planted in it.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <errbound/number/session.hpp>
#include <errbound/number/values.hpp>

namespace errbound::detail {

/// The terms from `first` up to `end` of each sum. Of those, each `period` has `run` at its start.
struct TermSet {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  std::uint64_t period = 1;
  std::uint64_t run = 1;

  /// How many of a sum's first `count` terms are in the set.
  std::uint64_t members_among(std::uint64_t count) const {
    const std::uint64_t span = std::clamp(count, first, end) - first;
    return span / period * run + std::min(span % period, run);
  }
};

inline constexpr std::size_t most_traced = 4;

struct Fault {
  enum class Kind : std::uint8_t {
    none,
    inputs,       ///< Arrays are rounded to `format` as they are read.
    operands,     ///< So are the factors of products.
    accumulator,  ///< So are the results of additions.
    operations,   ///< So are all inputs and results.
    flush,        ///< Subnormals become zero.
    lost,         ///< `terms` are left out.
    doubled,      ///< `terms` are added twice.
    steps,        ///< Each `errbound::steps` is off by `extra_steps`.
    trace,        ///< None, but the terms of the sums with the keys `traced` are recorded.
  };

  Kind kind = Kind::none;
  Format format = Format::f64;
  Rounding rounding = Rounding::nearest;
  TermSet terms{};
  int extra_steps = 0;
  /// A narrow accumulator, or a set of terms, is in each `sum` and `dot` alone, not in other
  /// additions.
  bool named_sums_only = false;
  std::uint64_t lanes = 0;  ///< Of a narrow accumulator there; 0 for the declared order.
  std::array<std::uint64_t, most_traced> traced{};
};

/// Which sum a value is, if it is one.
struct SumTag {
  std::uint64_t count = 0;  ///< Its terms so far.
  std::uint64_t key = 0;    ///< Counts the sums from 1, as they begin.
};

struct ERRBOUND_API Replayed {
  DoubleDouble value;
  SumTag sum;
  double positive = 0;  ///< The total of the sum's positive terms.
};

/// What a replay met on its way.
struct Encounters {
  std::uint64_t longest_sum = 0;
  std::uint64_t longest_named_sum = 0;  ///< Of `sum` or `dot`.
  double largest_partial_sum = 0;       ///< In any order.
  std::uint64_t zero_terms = 0;
  std::optional<std::uint64_t> steps{};  ///< Of the last `errbound::steps`, as it was given.
  bool products = false;
  bool functions = false;  ///< Division is one.
  bool subnormals = false;
  /// Of each traced sum. One alone stands for terms that are all equal.
  std::array<std::vector<double>, most_traced> terms{};
};

/// A Session with a fault in force.
class ERRBOUND_API ReplaySession : Session {
 public:
  ReplaySession(const Arithmetic& arithmetic, Formats declared, const Fault& fault);
  ~ReplaySession();
  ReplaySession(const ReplaySession&) = delete;
  ReplaySession& operator=(const ReplaySession&) = delete;

  static Encounters encounters();
};

struct ERRBOUND_API ReplayRules {
  using S = State<Replayed>;

  /// Whether the order matters. It does not for a narrow accumulator of equal terms either: a
  /// serial one soon stops growing, which spares millions of additions.
  ERRBOUND_HOST_DEVICE static bool follows_order(bool all_alike);
  /// A `sum` or a `dot` of this order begins in this thread. Returns the order to carry out.
  ERRBOUND_HOST_DEVICE static Order begin_sum(Order order, std::uint64_t terms);
  ERRBOUND_HOST_DEVICE static void end_sum();
  /// Adds a term `times` times. With 0, it adds a start value, which is no term.
  ERRBOUND_HOST_DEVICE static void accumulate(Target target, S& total, const S& term,
                                              std::uint64_t times);
  static std::uint64_t steps(std::uint64_t given);
};

}  // namespace errbound::detail
