#pragma once

// Bounded: carries each operation out twice, on the set by the rules, and on the reference.
// Both engines are this code, with different types for the ends.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string>

#include <errbound/verify/report.hpp>

#include "number/bound_rules.hpp"
#include "number/names.hpp"
#include "rules/host_image.hpp"
#include "rules/softmax.hpp"
#include "rules/tensor_cores.hpp"

namespace errbound::detail {

template <EndType End, BeyondDouble Reference>
class Calculator<Enclosure<End, Reference>> {
 public:
  using Value = Enclosure<End, Reference>;

  explicit Calculator(Target target) : context_(target), model_(context_.model) {}

  Value constant(Nearest written) const {
    const double reference = round_to(context_.format(), written, Rounding::nearest);
    return descended(make(literal_set<End>(model_, written), Reference{reference}),
                     descendant(0, hash_of(written.value)));
  }
  /// Loading from another storage format is a conversion, which may flush.
  Value input(double stored) const {
    const Model& memory = context_.loading(stored);
    return arrived(converted(conversion(context_.format()), memory, input_set<End>(memory, stored)),
                   Reference{stored}, memory.format.format);
  }
  Value unwritten() const {
    return make(Set<End>::anything(flag::unwritten), Reference{not_a_number});
  }
  Value convert(const Calculator& from, const Value& x) const {
    return descended(arrived(from.stored_in(context_.format(), x), x.reference, x.held),
                     descendant(context_.format(), x.lineage));
  }

  Value apply(Unary operation, const Value& x) const {
    return descended(result_of(operation, x), descendant(operation, x.lineage));
  }

  Value apply(Operation operation, const Value& x) const {
    return descended(result_of(operation, x), descendant(operation, x.lineage));
  }

  Value apply(Binary operation, const Value& a, const Value& b) const {
    Value result =
        descended(result_of(operation, a, b), descendant(operation, a.lineage, b.lineage));
    if (operation == Binary::max || operation == Binary::min)
      keep_identity(result, operation, a, b);
    return result;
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
    // A longer sum is not split, since that doubles the work of each addition.
    if (result.terms.count <= 8 && result.blocks.dots == 0 &&
        real_total(result.terms).is_finite()) {
      const Set<double> x = in_doubles(read(model_, real_total(a.terms)));
      const Set<double> y = in_doubles(read(model_, real_total(b.terms)));
      result.hole_from = std::min(x.hi, y.hi);
      result.hole_to = std::max(x.lo, y.lo);
    }
    return result;
  }

  Condition compare(Relation relation, const Value& a, const Value& b) const {
    return compare_sets(relation, operand(a), operand(b), &a == &b || is_same(a, b),
                        relates(relation, a.reference, b.reference));
  }

  Question question(const Value& a, const Value& b) const {
    const bool may_be_nan = operand(a).may_be_nan() || operand(b).may_be_nan();
    return {
        .first = identity(a),
        .second = identity(b),
        .possible = may_be_nan ? Question::any : std::uint8_t{Question::any ^ Question::unordered}};
  }

  std::uint64_t to_integer(const Value& x, IntegerRange range) const {
    const Set<End> set = operand(x);
    if (const auto common = common_integer(set, range)) return *common;
    if (set.is_finite() && truncated(set.lo, range) && truncated(set.hi, range)) {
      const Set<double> wholes = in_doubles(exact_unary(Unary::trunc, set));
      const double reference = nearest(integral(Unary::trunc, x.reference)).value;
      if (const auto whole =
              take_whole(identity(x), Unary::trunc, wholes.lo, wholes.hi, reference)) {
        return *truncated(*whole, range);
      }
    }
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

  Value finish_sum(Order order, const Value& total, std::uint64_t terms, bool with_start) const {
    if (order.kind() == Order::Kind::any) return total;
    const Set<End> set = order.kind() == Order::Kind::compensated
                             ? closed_by_kahan(model_, terms_of(total), terms)
                             : closed(context_.additions(total.units, order), terms_of(total),
                                      declared_depth(order, terms, with_start));
    return descended(make(set, total.reference),
                     descendant(order.kind(), total.lineage, order.count()));
  }

  void add_start(Order order, OpenDot<Value>& dot, const Value& start) const {
    dot.start = order.kind() == Order::Kind::any ? use_of(start) : BlockUse{.others = 1};
    add_term(order, dot, start, 1);
  }

  void add_product(Order order, OpenDot<Value>& dot, const Value& a, const Value& b,
                   std::uint64_t times) const {
    const DotUnits units = context_.units(a.held, b.held);
    dot.units = joined(dot.units, units);
    if (context_.cores(units).empty()) {
      add_term(order, dot, apply(Binary::multiply, a, b), times);
      return;
    }
    const Factor x = block_factor(a, b);
    const Factor y = block_factor(b, a);
    dot.lifted = std::max(dot.lifted, product_up(x.lifted, y.lifted));
    const Set<End> product = multiplied(model_, x.values, y.values);
    add_term(order, dot, make(product, a.reference * b.reference), times);
  }

  Value finish_dot(Order order, const OpenDot<Value>& dot, std::uint64_t terms,
                   bool with_start) const {
    Value total = *Operand(*this, dot.ordinary);
    if (order.kind() != Order::Kind::source) total.units = joined(total.units, dot.units);
    total = finish_sum(order, total, terms, with_start);
    if (context_.cores(dot.units).empty() || terms == 0) return total;
    const BlockUse use = joined(dot.start, {1, float_up(count_up(terms)), 0, float_up(dot.lifted)});
    // The sum stays open, since whatever is added to it later may be the unit's accumulator.
    if (order.kind() == Order::Kind::any) {
      total.blocks = use;
      return total;
    }
    const Set<End> in_blocks = on_tensor_cores(terms_of(*Operand(*this, dot.open)), use, dot.units);
    return make(hull(set_of(total), in_blocks), total.reference);
  }

  Value add(const Value& a, const Value& b, Order order) const {
    const Terms<End> first = as_addend(model_, terms_of(a));
    const Terms<End> second = as_addend(model_, terms_of(b));
    if (always_cancel_infinities(model_, first, second)) {
      return make(Set<End>::only_nan(first.flags | second.flags), a.reference + b.reference);
    }
    Value sum = make(merged(first, second), a.reference + b.reference);
    if (a.blocks.dots > 0 || b.blocks.dots > 0) sum.blocks = joined(use_of(a), use_of(b));
    sum.units = joined(a.units, b.units);
    const auto size = [](const Value& x) { return std::fabs(nearest(x.reference).value); };
    if (size(sum) < size(b) * 0x1p-60 && (is_open(first) || first.lo < first.hi))
      note_compensation();
    return descended(order.kind() == Order::Kind::source ? completed(sum) : sum,
                     descendant(Binary::add, a.lineage, b.lineage));
  }

  Value completed(const Value& x) const {
    return descended(make(set_of(x), x.reference), x.lineage);
  }

 private:
  Value result_of(Unary operation, const Value& x) const {
    if (has_hole(x))
      return on_both_sides(x, [&](const Value& own) { return result_of(operation, own); });
    const Reference reference = apply_to_point(operation, x.reference);
    if (operation == Unary::negate) return opposite(x);
    if (is_store(operation)) {
      const Format memory = context_.memory(operation);
      const Format held = held_after(x.held, memory);
      return arrived(moved(context_.format(), memory, stored_in(memory, x), held), reference, held);
    }
    const Set<End> exact = exact_unary(operation, operand(x), model_.directed);
    if (operation == Unary::abs) return make(exact, reference, x.held);
    Value result = make(rounded(model_, exact), reference);
    const Set<double> wholes = in_doubles(exact);
    if (wholes.hi - wholes.lo == 1 && result.terms.lo == wholes.lo &&
        result.terms.hi == wholes.hi) {
      result.hole_from = wholes.lo;
      result.hole_to = wholes.hi;
    }
    return result;
  }

  Value result_of(Operation operation, const Value& x) const {
    const Set<End> argument = operand(x);
    if constexpr (std::same_as<End, double>) {
      const bool by_host = context_.setting.declared.functions_by_host &&
                           context_.format() != Format::f64 && argument.is_finite();
      if (const auto own =
              by_host ? host_image(model_, operation, argument.lo, argument.hi) : std::nullopt) {
        return make(evaluated(model_, operation, argument, {own->lo, own->hi}),
                    libm_function(operation, x.reference));
      }
    }
    return make(evaluated(model_, operation, argument), real_function(operation, x.reference));
  }

  Value result_of(Binary operation, const Value& a, const Value& b) const {
    if (has_hole(a)) {
      const bool same = &a == &b || is_same(a, b);
      return on_both_sides(
          a, [&](const Value& own) { return result_of(operation, own, same ? own : b); });
    }
    if (has_hole(b))
      return on_both_sides(b, [&](const Value& own) { return result_of(operation, a, own); });
    if (operation == Binary::add) return add(a, b, context_.setting.order);
    if (operation == Binary::subtract) return add(a, opposite(b), context_.setting.order);
    // Rounding is monotone, so it makes of an extreme the extreme of what it makes of the operands.
    const bool stays_held =
        (operation == Binary::min || operation == Binary::max) && a.held == b.held;
    return make(combine(operation, a, b), apply_to_points(operation, a.reference, b.reference),
                stays_held ? a.held : Format::f64);
  }

  static Value descended(Value x, Lineage lineage) {
    x.lineage = lineage;
    return x;
  }

  /// `held` counts only if it is narrower than this format.
  Value make(const Terms<End>& terms, const Reference& reference, Format held = Format::f64) const {
    const Format own = context_.format();
    const std::uint64_t name = next_name();
    return {.terms = terms,
            .reference = reference,
            .origin = context_.setting.origin,
            .held = holds(own, held) ? held : own,
            .name = name,
            .lineage = new_lineage(name)};
  }
  Value make(const Set<End>& set, const Reference& reference, Format held = Format::f64) const {
    return make(closed_terms(set), reference, held);
  }

  static bool is_same(const Value& a, const Value& b) {
    return a.name == b.name && a.name > name_counts;
  }

  Identity identity(const Value& x) const {
    const Set<double> set = in_doubles(operand(x));
    if (!set.is(set.lo)) return identity_of(x.name, x.lineage);
    return {hash_of(set.lo + 0.0), x.lineage, Identity::Kind::constant};
  }

  /// Claim: `min` and `max` return the value that was compared, unless they may flush it.
  void keep_identity(Value& result, Binary operation, const Value& a, const Value& b) const {
    const Set<End> x = operand(a);
    const Set<End> y = operand(b);
    const bool is_clear = !x.may_be_nan() && !y.may_be_nan() && (x.hi < y.lo || y.hi < x.lo);
    const bool is_less =
        is_clear ? x.hi < y.lo
                 : running().route.deems_less(identity(a), identity(b),
                                              relates(Relation::less, a.reference, b.reference));
    const bool first = is_less == (operation == Binary::min);
    result.lineage = (first ? a : b).lineage;
    if (is_clear && !(first ? x : y).has(0)) result.name = (first ? a : b).name;
  }

  static bool has_hole(const Value& x) { return x.hole_from < x.hole_to; }

  /// Claim: each execution has its value on one side of the hole. A side holds the set that it came
  /// from, and so keeps the invariant.
  template <std::invocable<const Value&> Rule>
  Value on_both_sides(const Value& x, const Rule& rule) const {
    Value lower = x;
    lower.hole_to = lower.hole_from;
    lower.name = 0;
    Value upper = lower;
    lower.terms.hi = x.hole_from;
    upper.terms.lo = x.hole_to;
    return select(Condition(true, true, true), rule(lower), rule(upper));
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
    if (to == from) return info(to).specials == Specials::none ? overflowed(conversion(to), x) : x;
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

  Set<End> combine(Binary operation, const Value& a, const Value& b) const {
    if (operation == Binary::multiply) {
      const Set<End> first = cut_to(context_.operand(), a);
      return &a == &b ? squared(model_, first)
                      : multiplied(model_, first, cut_to(context_.operand(), b));
    }
    const Set<End> x = operand(a);
    const Set<End> y = operand(b);
    if (operation == Binary::divide) return divided(model_, x, y);
    if (operation >= Binary::pow) return evaluated(model_, operation, x, y);
    return operation == Binary::min ? -larger(model_, -x, -y) : larger(model_, x, y);
  }

  struct Factor {
    Set<End> values;
    double lifted;  ///< At least 2^e, for the exponent e that the unit gives it.
  };

  void add_term(Order order, OpenDot<Value>& dot, const Value& term, std::uint64_t times) const {
    const auto add_to = [&](State<Value>& total, Order own, const Value& addend) {
      total = State<Value>(accumulated(*this, own, *Operand(*this, total), addend, times));
    };
    add_to(dot.ordinary, order, term);
    const bool has_cores =
        !context_.setting.platform->tensor_cores.empty() && context_.format() != Format::f64;
    if (has_cores && order.kind() != Order::Kind::any) {
      add_to(dot.open, Order::any(), completed(term));
    }
  }

  /// Tensor cores take no f32. Unless an operand format is declared, such a factor becomes TF32, or
  /// takes the format of its partner. A subnormal counts as the smallest normal number of its
  /// format, and a zero as that of f32.
  Factor block_factor(const Value& x, const Value& partner) const {
    const Context& own = context_;
    Factor factor{cut_to(own.operand(), x),
                  std::max(info(x.held).smallest_normal, info(own.operand()).smallest_normal)};
    Format taken_in = x.held;
    if (x.held == Format::f32 && own.operand() == Format::f32) {
      factor.values = hull(cut_to(Format::tf32, x), cut_to(partner.held, x));
      factor.lifted = info(partner.held).smallest_normal;
      taken_in = partner.held;
    }
    factor.values = flushed_below(own.core_flush(taken_in), factor.values);
    const double size = double_up(exact_abs(factor.values).hi);
    factor.lifted = size == 0 ? info(Format::f32).smallest_normal : std::max(size, factor.lifted);
    return factor;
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

}  // namespace errbound::detail
