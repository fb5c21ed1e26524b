#pragma once

// Bounded: carries each operation out twice, on the set by the rules, and on the reference.
// Both engines are this code, with different types for the ends.

#include <algorithm>
#include <cstdint>
#include <string>

#include <errbound/error.hpp>
#include <errbound/verify/report.hpp>

#include "number/forward.hpp"
#include "number/operation_rules.hpp"

namespace errbound::detail {

template <EndType End, BeyondDouble Reference>
class BoundCalculator {
 public:
  using Value = Enclosure<End, Reference>;

  explicit BoundCalculator(Target target) : context_(target), model_(context_.model) {}

  Value constant(Nearest written) const {
    const double reference = round_to(context_.format(), written, Rounding::nearest);
    return make(literal_set<End>(model_, written), Reference{reference});
  }
  /// Loading from another storage format is a conversion, which may flush.
  Value input(double stored) const {
    const Model& memory = context_.setting[context_.storage];
    return make(converted(model_, memory, input_set<End>(memory, stored)), Reference{stored});
  }
  Value unwritten() const {
    return make(Set<End>::anything(flag::unwritten), Reference{not_a_number});
  }
  Value convert(const BoundCalculator& from, const Value& x) const {
    return make(converted(model_, from.model_, from.set_of(x)), x.reference);
  }

  Value apply(Unary operation, const Value& x) const {
    const Reference reference = apply_to_point(operation, x.reference);
    if (operation == Unary::negate) return make(negated(terms_of(x)), reference);
    if (operation == Unary::stored) return make(stored_in(context_.storage, x), reference);
    const Set<End> exact = exact_unary(operation, operand(x));
    return make(operation == Unary::abs ? exact : rounded(model_, exact), reference);
  }

  Value apply(Operation operation, const Value& x) const {
    return make(evaluated(model_, operation, operand(x)), real_function(operation, x.reference));
  }

  Value apply(Binary operation, const Value& a, const Value& b) const {
    const Reference reference = apply_to_points(operation, a.reference, b.reference);
    if (operation == Binary::add || operation == Binary::subtract) {
      const Terms<End>& second = terms_of(b);
      return make(add(terms_of(a), operation == Binary::add ? second : negated(second),
                      context_.setting.order),
                  reference);
    }
    return make(combine(operation, a, b), reference);
  }

  /// A product's set holds its unrounded value too, so this covers fused and separate alike.
  Value fma(const Value& a, const Value& b, const Value& c) const {
    return apply(Binary::add, apply(Binary::multiply, a, b), c);
  }

  Value select(Condition condition, const Value& a, const Value& b) const {
    return make(either(model_, terms_of(a), terms_of(b)),
                condition.reference() ? a.reference : b.reference);
  }

  Condition compare(Relation relation, const Value& a, const Value& b) const {
    return compare_sets(relation, operand(a), operand(b), &a == &b,
                        relates(relation, a.reference, b.reference));
  }

  std::uint64_t to_integer(const Value& x, IntegerRange range) const {
    if (const auto common = common_integer(operand(x), range)) return *common;
    note_undecided_branch();
    return truncated(x.reference, range).value_or(0);
  }

  Bound bound(const Value& x) const { return to_bound(set_of(x), x.reference); }

  Bound store(Format output, const Value& x, Flags& flags) const {
    const Set<End> set = stored_in(output, x);
    flags |= set.flags;
    return to_bound(set, x.reference);
  }

  std::string text(const Value& x) const {
    const Bound own = bound(x);
    return number_text(own.reference) + " in " + describe(own);
  }

  /// Under a declared order each term is complete before it joins the sum.
  Value accumulate(Order order, Value total, const Value& term, std::uint64_t times) const {
    const bool regroups = order.kind() == Order::Kind::any;
    Value batch = regroups ? term : make(set_of(term), term.reference);
    const auto join = [&](const Value& a, const Value& b) {
      return make(add(terms_of(a), terms_of(b), order), a.reference + b.reference);
    };
    if (order.kind() == Order::Kind::source) {
      for (; times > 0; --times) total = join(total, batch);
      return total;
    }
    // Gathering terms is associative, so equal ones can be doubled.
    for (; times > 1; times /= 2) {
      if (times % 2 == 1) total = join(total, batch);
      batch = join(batch, batch);
    }
    return times == 1 ? join(total, batch) : total;
  }

  Value finish_sum(Order order, const Value& total, std::uint64_t terms, bool with_start) const {
    if (order.kind() == Order::Kind::any) return total;
    if (order.kind() == Order::Kind::compensated) {
      return make(closed_by_kahan(model_, terms_of(total), terms), total.reference);
    }
    try {
      return make(closed(model_, terms_of(total), depth_of(order, terms, with_start)),
                  total.reference);
    } catch (const Error& error) {
      refuse(error.what());
      return total;
    }
  }

 private:
  Value make(const Terms<End>& terms, const Reference& reference) const {
    return {terms, reference, context_.setting.origin};
  }
  Value make(const Set<End>& set, const Reference& reference) const {
    return make(closed_terms(set), reference);
  }

  const Terms<End>& terms_of(const Value& x) const {
    if (x.origin != context_.setting.origin) {
      refuse(
          "a value was computed under another profile or order, outside this analysis; compute "
          "it inside the kernel, and not in a static variable");
    }
    return x.terms;
  }

  Set<End> set_of(const Value& x) const {
    if (x.terms.count > 2) note_unordered_sum(x.terms.count);
    return closed(model_, terms_of(x));
  }

  Set<End> operand(const Value& x) const { return read(model_, set_of(x)); }

  Set<End> stored_in(Format format, const Value& x) const {
    return converted(context_.setting[format], model_, set_of(x));
  }

  Terms<End> add(const Terms<End>& a, const Terms<End>& b, Order order) const {
    const Terms<End> all = merged(as_addend(model_, a), as_addend(model_, b));
    return order.kind() == Order::Kind::source ? closed_terms(closed(model_, all)) : all;
  }

  Set<End> combine(Binary operation, const Value& a, const Value& b) const {
    const Set<End> x = operand(a);
    if (operation == Binary::multiply && &a == &b) return squared(model_, x);
    const Set<End> y = operand(b);
    if (operation == Binary::multiply) return multiplied(model_, x, y);
    if (operation == Binary::divide) return divided(model_, x, y);
    if (operation == Binary::pow) return raised(model_, x, y);
    return operation == Binary::min ? -larger(model_, -x, -y) : larger(model_, x, y);
  }

  static Bound to_bound(const Set<End>& set, const Reference& reference) {
    const Set<double> ends = in_doubles(set);
    double value = nearest(reference).value;
    // The real result is in the set, and the reference's own rounding must not put it outside.
    if (!ends.has_no_number() && !std::isnan(value)) value = std::clamp(value, ends.lo, ends.hi);
    // Adding zero clears the sign that negated ends leave on a zero.
    return {value, ends.lo + 0.0, ends.hi + 0.0, ends.may_be_nan()};
  }

  Context context_;
  const Model& model_;
};

template <EndType End, BeyondDouble Reference>
struct CalculatorOf<Enclosure<End, Reference>> {
  using type = BoundCalculator<End, Reference>;
};

template <class Value>
void BoundRules<Value>::accumulate(Target target, Order order, S& total, const S& term,
                                   std::uint64_t times) {
  total = calculate<Value>(target, [&](const auto& with) {
    return S(with.accumulate(order, *Operand(with, total), *Operand(with, term), times));
  });
}

template <class Value>
State<Value> BoundRules<Value>::finish_sum(Target target, Order order, const S& total,
                                           std::uint64_t terms, bool with_start) {
  return calculate<Value>(target, [&](const auto& with) {
    return S(with.finish_sum(order, *Operand(with, total), terms, with_start));
  });
}

template <class Value>
State<Value> BoundRules<Value>::unwritten() {
  return calculate<Value>({Format::f64, false, Rounding::nearest},
                          [](const auto& with) { return S(with.unwritten()); });
}

template <class Value>
Bound BoundRules<Value>::store(Target target, Format output, const S& x, std::uint32_t& flags) {
  return calculate<Value>(
      target, [&](const auto& with) { return with.store(output, *Operand(with, x), flags); });
}

}  // namespace errbound::detail
