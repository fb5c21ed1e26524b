#pragma once

#include <errbound/attributes.hpp>
#include <errbound/number/concepts.hpp>

namespace errbound {
namespace detail {

/// Marks the running analysis as undecided. Outside one, it throws Error.
ERRBOUND_API ERRBOUND_HOST_DEVICE void note_undecided_branch();

}  // namespace detail

namespace number {

/// The outcome of a comparison: true, false, or undecided when allowed executions differ.
/// `select`, `!`, `&` and `|` keep all three. Conversion to bool is a branch, so `&&` and `||` are.
class Condition {
 public:
  ERRBOUND_HOST_DEVICE constexpr Condition(bool value) : Condition(value, !value, value) {}
  ERRBOUND_HOST_DEVICE constexpr Condition(bool may_be_true, bool may_be_false, bool reference)
      : may_be_true_(may_be_true),
        may_be_false_(may_be_false),
        reference_(may_be_true && (reference || !may_be_false)) {}

  ERRBOUND_HOST_DEVICE constexpr bool may_be_true() const { return may_be_true_; }
  ERRBOUND_HOST_DEVICE constexpr bool may_be_false() const { return may_be_false_; }
  ERRBOUND_HOST_DEVICE constexpr bool is_decided() const { return may_be_true_ != may_be_false_; }
  /// The outcome in real arithmetic.
  ERRBOUND_HOST_DEVICE constexpr bool reference() const { return reference_; }

  ERRBOUND_HOST_DEVICE constexpr operator bool() const {
    if (!is_decided()) detail::note_undecided_branch();
    return reference_;
  }

  ERRBOUND_HOST_DEVICE constexpr Condition operator!() const {
    return {may_be_false_, may_be_true_, !reference_};
  }
  ERRBOUND_HOST_DEVICE friend constexpr Condition operator&(Condition a, Condition b) {
    return {a.may_be_true_ && b.may_be_true_, a.may_be_false_ || b.may_be_false_,
            a.reference_ && b.reference_};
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
