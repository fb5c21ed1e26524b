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
  bool operator==(const TermSet&) const = default;
};

/// Which sums a fault is in. By default it is in every addition. A loop is a `sum`, a `dot`, or
/// additions that start from 0.
struct Scope {
  bool loops_only = false;
  std::uint64_t length = 0;  ///< Unless 0, only each `sum` and `dot` of so many terms.
  std::uint32_t layer = 0;   ///< Unless 0, only the loops of this layer: see Replayed.

  bool operator==(const Scope&) const = default;
};

/// The values that one line of a kernel makes. A template tells nothing of its lines, but such
/// values come from one kind of operation, equally far from the inputs.
struct ValueStage {
  enum class Maker : std::uint8_t { other, sum, product, quotient, function };

  std::uint16_t depth = 0;  ///< In operations, of which a whole sum is one. It saturates.
  Maker maker = Maker::other;

  bool operator==(const ValueStage&) const = default;
};

inline constexpr std::size_t most_traced = 4;
inline constexpr std::size_t most_narrow_stages = 4;

struct Fault {
  enum class Kind : std::uint8_t {
    none,
    inputs,         ///< Arrays are rounded to `format` as they are read.
    operands,       ///< So are the factors of products.
    accumulator,    ///< So are the results of additions.
    intermediates,  ///< So are the values of `stages`; if there are none, those of every stage.
    operations,     ///< So are all inputs and results.
    flush,          ///< Subnormals become zero.
    lost,           ///< `terms` are left out.
    doubled,        ///< `terms` are added twice.
    lost_last,      ///< The last term of a sum is left out, however long that is.
    short_divisor,  ///< A division by the scope's length is by one less.
    steps,          ///< Each `errbound::steps` is off by `extra_steps`.
    trace,          ///< None, but the terms of the sums with the keys `traced` are recorded.
  };

  Kind kind = Kind::none;
  Format format = Format::f64;
  Rounding rounding = Rounding::nearest;
  TermSet terms{};
  int extra_steps = 0;
  Scope scope{};
  std::optional<Order> order{};  ///< Of each `sum` and `dot`, in place of its own.
  std::array<ValueStage, most_narrow_stages> stages{};
  /// The values of `format` are taken times this. Any but 1 gives a decoy: errors of the same size
  /// and structure, which no device has.
  double grid = 1;
  /// Stores and casts to a format below the operations' round, as on a device.
  bool stores_round = false;
  std::array<std::uint64_t, most_traced> traced{};

  bool operator==(const Fault&) const = default;
};

/// The last long sum on which a value depends.
struct SourceSum {
  std::uint64_t count = 0;
  std::uint64_t key = 0;
  std::uint32_t layer = 0;
  double gain = 0;  ///< The value's change over the sum's; NaN unless that is constant.
};

/// Which sum a value is, if it is one.
struct SumTag {
  std::uint64_t count = 0;  ///< Its terms so far.
  std::uint64_t key = 0;    ///< Counts the sums from 1, as they begin.
  SourceSum source{};
};

struct ERRBOUND_API Replayed {
  DoubleDouble value;
  SumTag sum;
  double positive = 0;  ///< The total of the sum's positive terms.
  DoubleDouble last{};  ///< Its last term.
  ValueStage stage{};
  std::uint32_t layer = 0;  ///< The most loops on one path from the inputs.
  bool is_loop = false;
  bool is_scalar = false;  ///< It depends on no array, so the host may have computed it.
};

/// What a replay met on its way. Only one without a fault notes all of it.
struct Encounters {
  std::uint64_t operations = 0;
  std::uint64_t longest_sum = 0;
  std::uint64_t longest_loop = 0;
  std::vector<std::uint64_t> named_lengths{};  ///< The longest few of `sum` and `dot`, descending.
  /// The longest loop of each layer, unless there are many layers.
  std::vector<std::uint64_t> layers{};
  std::vector<ValueStage> stages{};  ///< By depth, unless there are many.
  double largest_partial_sum = 0;    ///< In any order.
  std::uint64_t zero_terms = 0;
  std::optional<std::uint64_t> steps{};  ///< Of the last `errbound::steps`, as it was given.
  int input_bits = 0;                    ///< The most significant bits in an array's element.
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

  static Encounters encounters();
};

struct ERRBOUND_API ReplayRules {
  using S = State<Replayed>;

  /// Whether the order matters. It does not for a narrow accumulator of very many equal terms
  /// either: a serial one soon stops growing, which spares millions of additions.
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
