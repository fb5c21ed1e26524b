#pragma once

// Bounded: carries each operation out twice, on the set by the rules, and on the reference.
// Both engines are this code, with different types for the ends.

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <string>

#include <errbound/verify/report.hpp>

#include "number/forward.hpp"
#include "rules/softmax.hpp"
#include "rules/tensor_cores.hpp"

namespace errbound::detail {

inline void refuse_foreign_value() {
  refuse(
      "a value was computed under another profile or order, outside this analysis; compute it "
      "inside the kernel, and not in a static variable");
}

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
    const bool is_stored =
        std::isnan(stored) || format_up(info(context_.storage), stored) == stored;
    const Model& memory = conversion(is_stored ? context_.storage : context_.format());
    return arrived(converted(conversion(context_.format()), memory, input_set<End>(memory, stored)),
                   Reference{stored}, memory.format.format);
  }
  Value unwritten() const {
    return make(Set<End>::anything(flag::unwritten), Reference{not_a_number});
  }
  Value convert(const BoundCalculator& from, const Value& x) const {
    return arrived(from.stored_in(context_.format(), x), x.reference, x.held);
  }

  Value apply(Unary operation, const Value& x) const {
    const Reference reference = apply_to_point(operation, x.reference);
    if (operation == Unary::negate) return opposite(x);
    if (is_store(operation)) {
      const Format memory = context_.memory(operation);
      const Format held = held_after(x.held, memory);
      return arrived(moved(context_.format(), memory, stored_in(memory, x), held), reference, held);
    }
    const Set<End> exact = exact_unary(operation, operand(x));
    return make(operation == Unary::abs ? exact : rounded(model_, exact), reference);
  }

  Value apply(Operation operation, const Value& x) const {
    return make(evaluated(model_, operation, operand(x)), real_function(operation, x.reference));
  }

  Value apply(Binary operation, const Value& a, const Value& b) const {
    if (operation == Binary::add) return add(a, b, context_.setting.order);
    if (operation == Binary::subtract) return add(a, opposite(b), context_.setting.order);
    return make(combine(operation, a, b), apply_to_points(operation, a.reference, b.reference));
  }

  /// A product's set holds its unrounded value too, so this covers fused and separate alike.
  Value fma(const Value& a, const Value& b, const Value& c) const {
    return apply(Binary::add, apply(Binary::multiply, a, b), c);
  }

  Value select(Condition condition, const Value& a, const Value& b) const {
    Value result = make(either_terms(model_, terms_of(a), terms_of(b)),
                        condition.reference() ? a.reference : b.reference,
                        a.held == b.held ? a.held : Format::f64);
    if (a.blocks.dots > 0 || b.blocks.dots > 0) result.blocks = either_use(use_of(a), use_of(b));
    result.units = joined(a.units, b.units);
    return result;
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

  Value loosen(const Value& x, std::uint64_t roundings, std::uint64_t underflows,
               double scale) const {
    return make(
        loosened(model_, conversion(context_.operand()), operand(x), roundings, underflows, scale),
        x.reference, x.held);
  }

  Value narrow(const Value& x, Format format) const {
    return make(cut_to(format, x), x.reference, held_after(x.held, format));
  }

  Value rescale(const Value& weight, const Value& x, const Value& maximum, Stages stages) const {
    return make(rescaled(model_, operand(weight), in_doubles(operand(x)),
                         in_doubles(operand(maximum)), stages),
                weight.reference);
  }

 protected:
  const Context& context() const { return context_; }
  const Model& model() const { return model_; }

  Value make(const Terms<End>& terms, const Reference& reference) const {
    return {terms, reference, context_.setting.origin, context_.format()};
  }
  Value make(const Set<End>& set, const Reference& reference) const {
    return make(closed_terms(set), reference);
  }
  template <class Values>
  requires std::same_as<Values, Terms<End>> || std::same_as<Values, Set<End>> Value
  make(const Values& values, const Reference& reference, Format held)
  const {
    Value result = make(values, reference);
    if (holds(result.held, held)) result.held = held;
    return result;
  }

  const Terms<End>& terms_of(const Value& x) const {
    if (x.origin != context_.setting.origin) refuse_foreign_value();
    return x.terms;
  }

  Set<End> set_of(const Value& x) const {
    if (x.terms.count > 2) note_unordered_sum(x.terms.count);
    const Model& additions = x.units.rounds_to_odd ? context_.additions(x.units, {}) : model_;
    const Set<End> ordinary =
        context_.setting.declared.sums_as_trees
            ? closed(additions, terms_of(x), std::bit_width(x.terms.count - 1))
            : closed(additions, terms_of(x));
    return x.blocks.dots > 0 ? hull(ordinary, on_tensor_cores(x.terms, x.blocks, x.units))
                             : ordinary;
  }

  Set<End> on_tensor_cores(const Terms<End>& terms, BlockUse use, DotUnits units) const {
    Set<End> result;
    for (const TensorCore& core : context_.cores(units)) {
      result = hull(result, added_in_blocks(model_, core, as_addend(model_, terms), use));
    }
    return result;
  }

  static BlockUse use_of(const Value& x) {
    if (x.blocks.dots > 0) return x.blocks;
    return {.others = float_up(count_up(std::max<std::uint64_t>(x.terms.count, 1)))};
  }

  Value opposite(const Value& x) const {
    Value result = make(negated(terms_of(x)), -x.reference, x.held);
    result.blocks = x.blocks;
    result.units = x.units;
    return result;
  }

  Set<End> operand(const Value& x) const { return read(model_, set_of(x)); }

  const Model& conversion(Format format) const { return context_.setting.conversion(format); }

  static Format held_after(Format held, Format format) {
    return covers(held, format) ? held : format;
  }

  /// The result of a conversion to this format. It stays held in a narrower one, by which tensor
  /// cores lift it. Where the conversion may have changed it, that takes another rounding.
  Value arrived(const Set<End>& x, const Reference& reference, Format held) const {
    const Format own = context_.format();
    if (covers(held, own) || !holds(own, held)) return make(x, reference, held);
    return make(hull(x, converted(conversion(held), conversion(own), x)), reference, held);
  }

  Set<End> moved(Format to, Format from, const Set<End>& x, Format held) const {
    if (to == from) return x;
    return covers(held, to) ? carried(conversion(to), conversion(from), x)
                            : converted(conversion(to), conversion(from), x);
  }

  Set<End> stored_in(Format format, const Value& x) const {
    return moved(format, context_.format(), set_of(x), x.held);
  }

  /// x as an operand, or its rounding to a narrower format.
  Set<End> cut_to(Format format, const Value& x) const {
    if (format == context_.format()) return operand(x);
    if (covers(x.held, format)) return carried(conversion(format), model_, set_of(x));
    const Set<End> values = cut(conversion(format), conversion(context_.format()), operand(x));
    // They are operands in this format again, which may round them.
    return covers(format, context_.format()) ? read(model_, values) : rounded(model_, values);
  }

  Set<End> factor(const Value& x) const { return cut_to(context_.operand(), x); }

  Value add(const Value& a, const Value& b, Order order) const {
    const Terms<End> first = as_addend(model_, terms_of(a));
    const Terms<End> second = as_addend(model_, terms_of(b));
    if (always_cancel_infinities(model_, first, second)) {
      return make(Set<End>::only_nan(first.flags | second.flags), a.reference + b.reference);
    }
    Value sum = make(merged(first, second), a.reference + b.reference);
    if (a.blocks.dots > 0 || b.blocks.dots > 0) sum.blocks = joined(use_of(a), use_of(b));
    sum.units = joined(a.units, b.units);
    return order.kind() == Order::Kind::source ? make(set_of(sum), sum.reference) : sum;
  }

  Set<End> combine(Binary operation, const Value& a, const Value& b) const {
    if (operation == Binary::multiply) {
      return &a == &b ? squared(model_, factor(a)) : multiplied(model_, factor(a), factor(b));
    }
    const Set<End> x = operand(a);
    const Set<End> y = operand(b);
    if (operation == Binary::divide) return divided(model_, x, y);
    if (operation == Binary::pow) return raised(model_, x, y);
    return operation == Binary::min ? -larger(model_, -x, -y) : larger(model_, x, y);
  }

  static Bound to_bound(const Set<End>& set, const Reference& reference) {
    const Set<double> ends = in_doubles(set);
    double value = nearest(reference).value;
    // Unless it saturated, the real result is in the set; its own rounding must not put it outside.
    if (value < ends.lo && next_up(value) == ends.lo && std::isfinite(ends.lo)) value = ends.lo;
    if (value > ends.hi && next_up(ends.hi) == value && std::isfinite(ends.hi)) value = ends.hi;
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
State<Value> BoundRules<Value>::loosen(Target target, const S& x, std::uint64_t roundings,
                                       std::uint64_t underflows, double scale) {
  return calculate<Value>(target, [&](const auto& with) {
    return S(with.loosen(*Operand(with, x), roundings, underflows, scale));
  });
}

template <class Value>
State<Value> BoundRules<Value>::narrow(Target target, const S& x, Format format) {
  return calculate<Value>(
      target, [&](const auto& with) { return S(with.narrow(*Operand(with, x), format)); });
}

template <class Value>
State<Value> BoundRules<Value>::rescale(Target target, const S& weight, const S& x,
                                        const S& maximum, Stages stages) {
  return calculate<Value>(target, [&](const auto& with) {
    return S(
        with.rescale(*Operand(with, weight), *Operand(with, x), *Operand(with, maximum), stages));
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
