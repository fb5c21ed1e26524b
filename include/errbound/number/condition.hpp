#pragma once

#include <cstdint>

#include <errbound/attributes.hpp>
#include <errbound/number/concepts.hpp>

namespace errbound {
namespace detail {

/// Names the run of a kernel in which a value was made; 0 for none. A thread that reads the value
/// learns from it whom it works for.
using Owner = std::uint32_t;

ERRBOUND_API ERRBOUND_HOST_DEVICE Owner current_owner();

/// A hash of the formula and the inputs that gave a value, so that one which is computed again
/// has the same. A rounding to a whole number changes only the last three bits.
using Lineage = std::uint64_t;

ERRBOUND_HOST_DEVICE constexpr Lineage descendant(std::uint64_t operation, Lineage a,
                                                  Lineage b = 0) {
  return ((a << 23 | a >> 41) + b + operation + 1) * 0x9e37'79b9'7f4a'7c15 | 7;
}

/// What a value shares with its roundings to whole numbers.
ERRBOUND_HOST_DEVICE constexpr Lineage stem_of(Lineage lineage) { return lineage | 7; }

/// Tells whether two operands are one value.
struct Identity {
  enum class Kind : std::uint8_t {
    unknown,
    constant,    ///< It is the same in every execution, and its name is its bits.
    result,      ///< Only the copies of one operation's result have its name, unless that is 0.
    recorded,    ///< Its name is the whole condition's, in the record of `worst_case`.
    equivalent,  ///< It chooses between formulas that have one real value.
  };

  std::uint64_t name = 0;
  Lineage lineage = 0;
  Kind kind = Kind::unknown;
};

/// What an undecided comparison asks, so that a path can answer it alike each time.
struct Question {
  static constexpr std::uint8_t less = 1, equal = 2, greater = 4, unordered = 8, any = 15;

  Identity first{};
  Identity second{.kind = Identity::Kind::constant};
  std::uint8_t if_true = greater;  ///< The orders of the two for which it holds.
  std::uint8_t possible = any;
};

/// Which way the running analysis goes at an undecided branch. Outside one, it throws Error.
ERRBOUND_API ERRBOUND_HOST_DEVICE bool take_branch(Question question, bool reference, Owner owner);

/// The question whether both hold, for two that are recorded.
ERRBOUND_API ERRBOUND_HOST_DEVICE Question conjunction(Question a, Question b, Owner owner);

}  // namespace detail

namespace number {

/// The outcome of a comparison: true, false, or undecided when allowed executions differ.
/// `select`, `!`, `&` and `|` keep all three. Conversion to bool is a branch, so `&&` and `||` are.
class Condition {
 public:
  ERRBOUND_HOST_DEVICE constexpr Condition(bool value) : Condition(value, !value, value) {}
  ERRBOUND_HOST_DEVICE constexpr Condition(bool may_be_true, bool may_be_false, bool reference,
                                           detail::Owner owner = 0, detail::Question question = {})
      : may_be_true_(may_be_true),
        may_be_false_(may_be_false),
        reference_(may_be_true && (reference || !may_be_false)),
        owner_(owner),
        question_(question) {}

  ERRBOUND_HOST_DEVICE constexpr bool may_be_true() const { return may_be_true_; }
  ERRBOUND_HOST_DEVICE constexpr bool may_be_false() const { return may_be_false_; }
  ERRBOUND_HOST_DEVICE constexpr bool is_decided() const { return may_be_true_ != may_be_false_; }
  /// The outcome in real arithmetic.
  ERRBOUND_HOST_DEVICE constexpr bool reference() const { return reference_; }
  ERRBOUND_HOST_DEVICE constexpr const detail::Question& question() const { return question_; }

  ERRBOUND_HOST_DEVICE constexpr operator bool() const {
    return is_decided() ? reference_ : detail::take_branch(question_, reference_, owner_);
  }

  ERRBOUND_HOST_DEVICE constexpr Condition operator!() const {
    detail::Question opposite = question_;
    opposite.if_true ^= detail::Question::any;
    return {may_be_false_, may_be_true_, !reference_, owner_, opposite};
  }
  ERRBOUND_HOST_DEVICE friend constexpr Condition operator&(Condition a, Condition b) {
    if (a.is_decided()) return a.reference_ ? b : a;
    if (b.is_decided()) return b.reference_ ? a : b;
    const detail::Owner owner = a.owner_ == 0 ? b.owner_ : a.owner_;
    const bool is_recorded = a.question_.first.kind == detail::Identity::Kind::recorded &&
                             b.question_.first.kind == detail::Identity::Kind::recorded;
    return {
        true, true, a.reference_ && b.reference_, owner,
        is_recorded ? detail::conjunction(a.question_, b.question_, owner) : detail::Question{}};
  }
  ERRBOUND_HOST_DEVICE friend constexpr Condition operator|(Condition a, Condition b) {
    return !((!a) & (!b));
  }
  // Without these, the built-in operators would be as good a match.
  ERRBOUND_HOST_DEVICE friend constexpr Condition operator&(Condition a, bool b) {
    return a & Condition(b);
  }
  ERRBOUND_HOST_DEVICE friend constexpr Condition operator&(bool a, Condition b) { return b & a; }
  ERRBOUND_HOST_DEVICE friend constexpr Condition operator|(Condition a, bool b) {
    return a | Condition(b);
  }
  ERRBOUND_HOST_DEVICE friend constexpr Condition operator|(bool a, Condition b) { return b | a; }
  ERRBOUND_HOST_DEVICE constexpr Condition& operator&=(Condition c) { return *this = *this & c; }
  ERRBOUND_HOST_DEVICE constexpr Condition& operator|=(Condition c) { return *this = *this | c; }

 private:
  bool may_be_true_;
  bool may_be_false_;
  bool reference_;
  detail::Owner owner_;
  detail::Question question_;
};

}  // namespace number

using number::Condition;

namespace detail {

/// `select` between scalars, or between such choices. It becomes whichever number type it meets.
template <Untyped A, Untyped B>
struct Choice {
  Condition condition;
  A if_true;
  B if_false;
};

template <Untyped A, Untyped B>
inline constexpr bool is_choice<Choice<A, B>> = true;

}  // namespace detail
}  // namespace errbound
