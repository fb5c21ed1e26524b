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

/// Marks the running analysis as undecided. Outside one, it throws Error.
ERRBOUND_API ERRBOUND_HOST_DEVICE void note_undecided_branch(Owner owner = 0);

}  // namespace detail

namespace number {

/// The outcome of a comparison: true, false, or undecided when allowed executions differ.
/// `select`, `!`, `&` and `|` keep all three. Conversion to bool is a branch, so `&&` and `||` are.
class Condition {
 public:
  ERRBOUND_HOST_DEVICE constexpr Condition(bool value) : Condition(value, !value, value) {}
  ERRBOUND_HOST_DEVICE constexpr Condition(bool may_be_true, bool may_be_false, bool reference,
                                           detail::Owner owner = 0)
      : may_be_true_(may_be_true),
        may_be_false_(may_be_false),
        reference_(may_be_true && (reference || !may_be_false)),
        owner_(owner) {}

  ERRBOUND_HOST_DEVICE constexpr bool may_be_true() const { return may_be_true_; }
  ERRBOUND_HOST_DEVICE constexpr bool may_be_false() const { return may_be_false_; }
  ERRBOUND_HOST_DEVICE constexpr bool is_decided() const { return may_be_true_ != may_be_false_; }
  /// The outcome in real arithmetic.
  ERRBOUND_HOST_DEVICE constexpr bool reference() const { return reference_; }

  ERRBOUND_HOST_DEVICE constexpr operator bool() const {
    if (!is_decided()) detail::note_undecided_branch(owner_);
    return reference_;
  }

  ERRBOUND_HOST_DEVICE constexpr Condition operator!() const {
    return {may_be_false_, may_be_true_, !reference_, owner_};
  }
  ERRBOUND_HOST_DEVICE friend constexpr Condition operator&(Condition a, Condition b) {
    return {a.may_be_true_ && b.may_be_true_, a.may_be_false_ || b.may_be_false_,
            a.reference_ && b.reference_, a.is_decided() || a.owner_ == 0 ? b.owner_ : a.owner_};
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
