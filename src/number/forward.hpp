#pragma once

// Defines Rules<Value> from an engine's Calculator: it sets the host's modes and turns literals
// into values. An engine's source file specialises Calculator, then instantiates Rules.

#include <concepts>
#include <functional>
#include <new>
#include <optional>
#include <string>
#include <type_traits>

#include <errbound/number/values.hpp>
#include <errbound/verify/text.hpp>
#include <errbound/verify/tolerance.hpp>

#include "number/host.hpp"
#include "number/meter.hpp"
#include "number/setting.hpp"
#include "rules/point.hpp"

namespace errbound::detail {

/// The rules of one engine in one Target, from which it is made. It has the operations of Rules, on
/// values in place of states, and `constant` for a literal.
template <class Value>
class Calculator;

/// The value of a state. Unless that is a literal, it is not copied.
template <class Value>
class Operand {
 public:
  ERRBOUND_INLINE Operand(const Calculator<Value>& calculator, const State<Value>& state)
      : state_(&state), value_(&state.value) {
    meet(state.owner);
    if (!state.computed)
      value_ = new (&constant_) Value(calculator.constant(nearest(state.literal)));
  }
  Operand(const Operand&) = delete;
  Operand& operator=(const Operand&) = delete;

  const Value& operator*() const { return *value_; }

  /// The same address as `other`'s value if both are one variable, which rules may exploit.
  const Value& beside(const Operand& other) const {
    return state_ == other.state_ ? *other : **this;
  }

 private:
  const State<Value>* state_;
  const Value* value_;
  union {
    Value constant_;
  };
};

/// How an engine has the host carry out its work.
template <class Value>
struct OnHost {
  template <std::invocable Work>
  static auto run(const Work& work) {
    return in_default_modes(work);
  }
};

/// A value that the work gives becomes a state.
template <class Value, std::invocable<const Calculator<Value>&> Work>
auto calculate(Target target, const Work& work) {
  using Given = std::invoke_result_t<Work, const Calculator<Value>&>;
  using Returned = std::conditional_t<std::same_as<Given, Value>, State<Value>, Given>;
  const Visit visit;
  count_operation<Value>();
  return OnHost<Value>::run([&]() -> Returned {
    const Calculator<Value> with(target);
    if constexpr (std::same_as<Given, Value>) {
      return Returned(this_place.owner, [&] { return work(with); });
    } else {
      return work(with);
    }
  });
}

/// It points to the value of a state, and to any other argument as it is.
template <class Value>
Operand<Value> argument_for(const Calculator<Value>& with, const State<Value>& state) {
  return {with, state};
}
auto* argument_for(const auto&, auto& other) { return &other; }

/// For a method that does not ask whether two operands are one variable.
template <class Value, auto Method, class... Arguments>
auto calculate_by(Target target, Arguments&... arguments) {
  return calculate<Value>(
      target, [&](const auto& with) { return (with.*Method)(*argument_for(with, arguments)...); });
}

template <class Value>
State<Value> Rules<Value>::input(Target target, double stored) {
  return calculate<Value>(target, [&](const auto& with) { return with.input(stored); });
}

template <class Value>
State<Value> Rules<Value>::convert(Target target, Target from, const S& x) {
  return calculate<Value>(target, [&](const auto& with) {
    const Calculator<Value> source(from);
    return with.convert(source, *Operand(source, x));
  });
}

template <class Value>
State<Value> Rules<Value>::apply(Target target, Unary operation, const S& x) {
  return calculate<Value>(
      target, [&](const auto& with) { return with.apply(operation, *Operand(with, x)); });
}

template <class Value>
State<Value> Rules<Value>::apply(Target target, Operation operation, const S& x) {
  return calculate<Value>(
      target, [&](const auto& with) { return with.apply(operation, *Operand(with, x)); });
}

template <class Value>
State<Value> Rules<Value>::apply(Target target, Binary operation, const S& a, const S& b) {
  return calculate<Value>(target, [&](const auto& with) {
    const Operand first(with, a);
    return with.apply(operation, *first, Operand(with, b).beside(first));
  });
}

template <class Value>
State<Value> Rules<Value>::fma(Target target, const S& a, const S& b, const S& c) {
  return calculate<Value>(target, [&](const auto& with) {
    const Operand first(with, a);
    return with.fma(*first, Operand(with, b).beside(first), *Operand(with, c));
  });
}

template <class Value>
State<Value> Rules<Value>::select(Target target, Condition condition, const S& a, const S& b) {
  if (condition.is_decided()) return condition.reference() ? a : b;
  return calculate<Value>(target, [&](const auto& with) {
    return with.select(condition, *Operand(with, a), *Operand(with, b));
  });
}

template <class Value>
Condition Rules<Value>::compare(Target target, Relation relation, const S& a, const S& b) {
  return calculate<Value>(target, [&](const auto& with) {
    const Operand first(with, a);
    const Operand second(with, b);
    const Condition found = with.compare(relation, *first, second.beside(first));
    Question question = found.question();
    if constexpr (requires { with.question(*first, *second); }) {
      if (!found.is_decided()) question = with.question(*first, second.beside(first));
    }
    question.if_true = relation == Relation::less    ? Question::less
                       : relation == Relation::equal ? Question::equal
                                                     : Question::less | Question::equal;
    return Condition(found.may_be_true(), found.may_be_false(), found.reference(), this_place.owner,
                     question);
  });
}

template <class Value>
std::uint64_t Rules<Value>::to_integer(Target target, const S& x, int digits, bool is_signed) {
  return calculate<Value>(target, [&](const auto& with) {
    return with.to_integer(*Operand(with, x), {digits, is_signed});
  });
}

template <class Value>
float Rules<Value>::to_float(Target target, const S& x) {
  return in_default_modes([&] { return static_cast<float>(bound(target, x).reference); });
}

template <class Value>
Bound Rules<Value>::bound(Target target, const S& x) {
  return calculate<Value>(target, [&](const auto& with) { return with.bound(*Operand(with, x)); });
}

template <class Value>
std::string Rules<Value>::text(Target target, const S& x) {
  return calculate<Value>(target, [&](const auto& with) { return with.text(*Operand(with, x)); });
}

/// What the engines of single values share. `Member` is that value, where a Value holds more.
/// A cast that C++ leaves undefined gives 0.
template <class Value, std::invocable<const Value&> auto Member = std::identity{}>
struct PointCalculator {
  static Value select(Condition condition, const Value& a, const Value& b) {
    return condition.reference() ? a : b;
  }
  static Condition compare(Relation relation, const Value& a, const Value& b) {
    return relates(relation, point(a), point(b));
  }
  static std::uint64_t to_integer(const Value& x, IntegerRange range) {
    return truncated(point(x), range).value_or(0);
  }
  static Bound bound(const Value& x) { return bound_of(nearest(point(x))); }
  static std::string text(const Value& x) { return number_text(nearest(point(x)).value); }
  static const auto& point(const Value& x) { return std::invoke(Member, x); }
};

}  // namespace errbound::detail
