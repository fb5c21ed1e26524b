#pragma once

// What each engine keeps of a number. Only the library reads these fields.
// The types are exported, because the rules of a hidden type are hidden too.

#include <array>
#include <cstdint>

#include <errbound/arithmetic/order.hpp>
#include <errbound/number/rules.hpp>

namespace errbound::detail {

/// A 256-bit MPFR number, held as plain data so that headers need no MPFR.
struct ERRBOUND_API Wide {
  enum class Kind : std::uint8_t { zero, regular, infinite, nan };

  Wide() = default;
  Wide(double value);

  std::array<std::uint64_t, 4> limbs{};
  std::int64_t exponent = 0;
  Kind kind = Kind::zero;
  bool negative = false;
};

/// high + low, where high is the double nearest to the sum.
struct ERRBOUND_API DoubleDouble {
  double high = 0;
  double low = 0;
};

/// Every value that an allowed execution may give. With two or more `count` it is an open sum: the
/// ends then bound the exact sum of the terms, and the additions' rounding is still to be charged.
template <class End>
struct ERRBOUND_API Terms {
  End lo{};
  End hi{};
  End lo_rest{};            ///< Of an open sum: what the host's additions left out of `lo`.
  End hi_rest{};            ///< The same for `hi`.
  End positive{};           ///< Of an open sum: at least the total of its positive terms.
  End negative{};           ///< The same for the magnitudes of its negative terms.
  std::uint64_t count = 0;  ///< Terms that may be non-zero. It saturates.
  std::uint32_t flags = 0;  ///< Whether it may be NaN, and why it may not be finite.
  std::int32_t grain = 0;   ///< Of an open sum: every term is a multiple of 2^grain.
};

/// The dot products in an open sum that may run on tensor cores. Each figure is rounded up.
struct BlockUse {
  float dots = 0;
  float products = 0;
  float others = 0;  ///< Terms that are not these products. They may enter a block as accumulators.
  float lifted = 0;  ///< The largest product, with subnormal factors lifted.
};

/// What the formats of their factors allow the dot products in an open sum.
struct DotUnits {
  std::uint8_t factor_bits = 53;  ///< The least of any product. It chooses the tensor cores.
  bool rounds_to_odd = false;
};

template <class End, class Reference>
struct ERRBOUND_API Enclosure {
  Terms<End> terms;
  Reference reference{};     ///< The real-number result.
  std::uint32_t origin = 0;  ///< The arithmetic under which it was computed.
  /// The set holds what rounding to this format makes of the value, so no such rounding widens it.
  Format held = Format::f64;
  DotUnits units{};
  BlockUse blocks{};
  std::uint64_t name = 0;  ///< See Identity; 0 for none.
  Lineage lineage = 0;
  /// After a jump: no value, or no real total of an open sum, lies strictly between these.
  double hole_from = 0;
  double hole_to = 0;
};

using FastEnclosure = Enclosure<double, DoubleDouble>;
using PreciseEnclosure = Enclosure<Wide, Wide>;

/// A value inside one step of an iteration. Its ideal value is `centre` plus `weight` times the
/// deviation of a node, which depends on the step's state alone.
struct ERRBOUND_API AffineForm {
  double centre = 0;
  double weight = 0;
  double radius = 0;        ///< At least the distance from the centre to the ideal value.
  double error = 0;         ///< At least the distance from the ideal value to any execution's.
  double positive = 0;      ///< Of an open sum, as in Terms.
  double negative = 0;      ///< The same.
  std::uint64_t count = 0;  ///< With two terms or more, `error` lacks the additions' rounding.
  std::uint32_t node = 0;   ///< On the tape; 0 for none.
  std::uint32_t stamp = 0;  ///< The step that recorded the node.
  std::uint32_t origin = 0;
  bool is_state = false;      ///< An element of the state, which no operation has touched.
  Format held = Format::f64;  ///< As in Enclosure, but it only chooses what a dot may run on.
};

/// A set of reals; empty if lo > hi.
struct ERRBOUND_API Ends {
  double lo = 0;
  double hi = 0;
};

/// Throws Error unless the ends are in order.
ERRBOUND_API State<Ends> interval_between(Target target, Literal lower, Literal upper);

/// A dot product under way.
template <class Value>
struct OpenDot {
  State<Value> ordinary;  ///< The products, as an ordinary sum of the declared order.
  State<Value> open;      ///< For tensor cores, the same terms if that order is not `any`.
  BlockUse start;         ///< What the start value brings to them.
  double lifted = 0;
  DotUnits units;
};

/// The algorithms by which a kernel may get the weights exp(x - maximum). See
/// docs/proofs/families.md.
enum class Family : std::uint8_t {
  two_passes,          ///< As written.
  softmax,             ///< Also online, and in base two.
  attention,           ///< Also with roundings in base two that do not cancel.
  attention_in_parts,  ///< Also normalised after each block, or merged by log-sum-exp.
};

/// How one weight comes about, in a sum of `terms`.
struct Stages {
  Family family = Family::two_passes;
  std::uint64_t rescales = 0;
  std::uint64_t terms = 1;
};

/// Beyond this maximum, a softmax subtracts it before it multiplies by log2(e).
constexpr double largest_folded(double epsilon) { return 1 / (16 * epsilon); }

/// What only the engines that prove a bound have.
template <class Value>
struct ERRBOUND_API BoundRules {
  using S = State<Value>;

  /// Adds a term `times` times to a sum that has this order, and charges nothing yet.
  ERRBOUND_HOST_DEVICE static void accumulate(Target target, Order order, S& total, const S& term,
                                              std::uint64_t times);
  ERRBOUND_HOST_DEVICE static S finish_sum(Target target, Order order, const S& total,
                                           std::uint64_t terms, bool with_start);
  ERRBOUND_HOST_DEVICE static void start_dot(Target target, Order order, OpenDot<Value>& total,
                                             const S& start);
  ERRBOUND_HOST_DEVICE static void add_product(Target target, Order order, OpenDot<Value>& total,
                                               const S& a, const S& b, std::uint64_t times);
  ERRBOUND_HOST_DEVICE static S finish_dot(Target target, Order order, const OpenDot<Value>& total,
                                           std::uint64_t terms, bool with_start);
  // See alternatives.hpp.
  static S loosen(Target target, const S& x, std::uint64_t roundings, std::uint64_t underflows,
                  double scale);
  static S narrow(Target target, const S& x, Format format);
  static S rescale(Target target, const S& weight, const S& x, const S& maximum, Stages stages);
  /// What an output holds before the kernel writes it.
  static S unwritten();
  /// The bound of x once stored in `output`. Adds the reasons why it may not be finite to `flags`.
  static Bound store(Target target, Format output, const S& x, std::uint32_t& flags);
};

/// `depth_of`, for a thread that may not throw. After a refusal it limits nothing.
ERRBOUND_API std::uint64_t declared_depth(Order order, std::uint64_t terms,
                                          bool with_start = false);

}  // namespace errbound::detail
