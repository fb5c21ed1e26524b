// Affine: picks the rule for each operation. What does not depend on the state, and what the linear
// rules cannot bound, is left to the rules of Bounded.

#include <array>
#include <bit>
#include <cstdint>
#include <string>

#include <errbound/verify/report.hpp>

#include "number/affine_functions.hpp"
#include "number/bound_rules.hpp"
#include "number/hash.hpp"
#include "number/per_thread.hpp"
#include "rules/softmax.hpp"
#include "rules/tensor_cores.hpp"

namespace errbound::detail {

using namespace affine;

template <>
class Calculator<AffineForm> {
 public:
  using Value = Form;

  explicit Calculator(Target target) : context_(target), model_(context_.model) {}

  /// A step meets the same few constants in every cell.
  Value constant(Nearest written) const {
    struct Known {
      const Model* model;
      Nearest written;
      double centre;
      double error;
    };
    auto& known = per_thread<std::array<Known, 32>>();
    const auto bits = std::bit_cast<std::uint64_t>(written.value);
    Known& entry = known[bits * golden_ratio >> 59];
    if (entry.model != &model_ || entry.written.value != written.value ||
        entry.written.side != written.side) {
      const Form form = enclosing(literal_set<double>(model_, written),
                                  round_to(context_.format(), written, Rounding::nearest));
      entry = {&model_, written, form.centre, form.error};
    }
    return make({.centre = entry.centre, .error = entry.error});
  }
  Value input(double stored) const {
    const Model& memory = context_.loading(stored);
    return held_in(
        context_.storage,
        enclosing(converted(own_conversion(), memory, input_set<double>(memory, stored)), stored));
  }
  Value unwritten() const { return make(unbounded(not_a_number)); }
  Value convert(const Calculator& from, const Value& x) const {
    return held_in(from.held_of(x),
                   converted(own_conversion(), from.own_conversion(), from.closed_form(x)));
  }

  Value apply(Unary operation, const Value& x) const {
    if (operation == Unary::negate) return negated(checked(x));
    if (is_store(operation)) {
      // The error of an element of the state covers its way through memory.
      if (x.is_state && operation == Unary::stored) return checked(x);
      return held_in(x.held, through_memory(conversion(context_.memory(operation)),
                                            own_conversion(), closed_form(x)));
    }
    const Form a = operand(x);
    if (operation == Unary::abs) return make(larger(model_, a, negated(a)));
    return make(
        enclosing(rounded(model_, exact_unary(operation, set_of(tightened(a)), model_.directed)),
                  integral(operation, a.centre)));
  }

  Value apply(Operation operation, const Value& x) const {
    const Form a = operand(x);
    const double centre = nearest(bracket(operation, a.centre, Precision::beyond_double)).value;
    const Form linear = a.node != 0 ? evaluated(model_, operation, a, centre) : unbounded(centre);
    if (is_bounded(linear)) return make(linear);
    return make(enclosing(evaluated(model_, operation, set_of(a)), centre));
  }

  Value apply(Binary operation, const Value& a, const Value& b) const {
    if (operation == Binary::multiply) return multiply(a, b);
    if (operation == Binary::add || operation == Binary::subtract) {
      return add(a, b, context_.setting.order, operation == Binary::subtract);
    }
    const Form x = operand(a);
    const Form y = operand(b);
    if (operation == Binary::max) return make(larger(model_, x, y));
    if (operation == Binary::min) return make(negated(larger(model_, negated(x), negated(y))));
    return make(operation == Binary::divide ? quotient(x, y) : function(operation, x, y));
  }

  /// A product's error covers its unrounded value too.
  Value fma(const Value& a, const Value& b, const Value& c) const {
    return apply(Binary::add, apply(Binary::multiply, a, b), c);
  }

  Value select(Condition condition, const Value& a, const Value& b) const {
    return held_in(a.held == b.held ? a.held : Format::f64,
                   condition.reference() ? either_form(model_, checked(a), checked(b))
                                         : either_form(model_, checked(b), checked(a)));
  }

  Condition compare(Relation relation, const Value& a, const Value& b) const {
    const Form x = operand(a);
    const Form y = operand(b);
    const bool reference = relates(relation, x.centre, y.centre);
    const Condition by_ranges = compare_sets(relation, set_of(x), set_of(y), &a == &b, reference);
    if (by_ranges.is_decided() || !is_bounded(x) || !is_bounded(y)) return by_ranges;
    return compare_sets(relation, difference(x, y), Set<double>::point(0), false, reference);
  }

  std::uint64_t to_integer(const Value& x, IntegerRange integers) const {
    if (const auto common = common_integer(set_of(tightened(operand(x))), integers)) return *common;
    note_undecided_branch();
    return truncated(x.centre, integers).value_or(0);
  }

  Bound bound(const Value& x) const { return to_bound(range(tightened(closed_form(x))), x.centre); }

  Bound store(Format output, const Value& x, Flags& flags) const {
    const Set<double> set =
        converted(conversion(output), own_conversion(), range(tightened(closed_form(x))));
    flags |= set.flags;
    return to_bound(set, x.centre);
  }

  std::string text(const Value& x) const {
    return number_text(x.centre) + " in " + describe(bound(x));
  }

  /// Claim: what `loosened` adds grows with the size, so the largest size limits it.
  Value loosen(const Value& x, std::uint64_t roundings, std::uint64_t underflows,
               double scale) const {
    const Form a = operand(x);
    if (!is_bounded(a)) return make(unbounded(a.centre));
    const double size = greatest(a).value();
    const Set<double> loose = loosened(model_, conversion(context_.operand()),
                                       Set<double>::point(size), roundings, underflows, scale);
    return held_in(x.held,
                   loose.is_finite() ? with_error(a, farthest(loose, size)) : unbounded(a.centre));
  }

  Value narrow(const Value& x, Format format) const { return held_in(format, cut_to(format, x)); }

  Value rescale(const Value& weight, const Value& x, const Value& maximum, Stages stages) const {
    return make(enclosing(rescaled(model_, set_of(operand(weight)), set_of(operand(x)),
                                   set_of(operand(maximum)), stages),
                          weight.centre));
  }

  Value completed(const Value& x) const { return make(closed_form(x)); }

  // This and `multiply` take most of the time. Flattening keeps their forms in registers.
  [[gnu::flatten]] Value add(const Value& a, const Value& b, Order order,
                             bool subtract = false) const {
    const Form second = as_term(model_, checked(b));
    const Form sum = merged(as_term(model_, checked(a)), subtract ? negated(second) : second);
    return make(order.kind() == Order::Kind::source ? closed(additions({}), sum) : sum);
  }

  Value finish_sum(Order order, const Value& total, std::uint64_t terms, bool with_start) const {
    if (order.kind() == Order::Kind::any) return total;
    if (order.kind() == Order::Kind::compensated)
      return make(closed_by_kahan(model_, total, terms));
    return make(closed(additions(order), total, declared_depth(order, terms, with_start)));
  }

  void add_start(Order order, OpenDot<Value>& dot, const Value& start) const {
    dot.ordinary = State<Value>(accumulated(*this, order, make({}), start, 1));
  }

  void add_product(Order order, OpenDot<Value>& dot, const Value& a, const Value& b,
                   std::uint64_t times) const {
    dot.units = joined(dot.units, context_.units(held_of(a), held_of(b)));
    dot.ordinary = State<Value>(accumulated(*this, order, *Operand(*this, dot.ordinary),
                                            apply(Binary::multiply, a, b), times));
  }

  /// Affine has no rules for tensor cores, nor for a sum that rounds to odd where others do not.
  Value finish_dot(Order order, const OpenDot<Value>& dot, std::uint64_t terms,
                   bool with_start) const {
    const Value total = finish_sum(order, *Operand(*this, dot.ordinary), terms, with_start);
    const bool has_rule = context_.cores(dot.units).empty() &&
                          (!dot.units.rounds_to_odd || context_.units().rounds_to_odd);
    return has_rule || terms == 0 ? total : make(unbounded(total.centre));
  }

 private:
  const Model& conversion(Format format) const { return context_.setting.conversion(format); }
  const Model& own_conversion() const { return conversion(context_.format()); }

  Value make(Form x) const {
    x.origin = context_.setting.origin;
    x.is_state = false;
    x.held = Format::f64;
    return x;
  }

  Value held_in(Format format, const Form& x) const {
    Value result = make(x);
    result.held = format;
    return result;
  }

  /// Any value may have come from memory.
  Format held_of(const Value& x) const {
    return holds(context_.storage, x.held) ? x.held : context_.storage;
  }

  /// A form does not tell which sums hold a dot, so where a dot of inputs may round to odd, all do.
  const Model& additions(Order order) const { return context_.additions(context_.units(), order); }

  const Form& checked(const Value& x) const {
    if (x.origin != context_.setting.origin) refuse_foreign_value();
    return x;
  }

  Form closed_form(const Value& x) const {
    if (x.count > 2) note_unordered_sum(x.count);
    return is_open(x) ? closed(additions({}), checked(x)) : checked(x);
  }
  Form operand(const Value& x) const { return flushed(model_, closed_form(x)); }
  Set<double> set_of(const Form& x) const { return explained(model_, range(x)); }

  Form cut_to(Format format, const Value& x) const {
    return format == context_.format() ? operand(x) : cut(model_, conversion(format), operand(x));
  }

  [[gnu::noinline]] Value multiply_cut(const Value& a, const Value& b) const {
    return make(multiplied(model_, cut_to(context_.operand(), a), cut_to(context_.operand(), b)));
  }

  [[gnu::flatten]] Value multiply(const Value& a, const Value& b) const {
    if (context_.operand() != context_.format()) return multiply_cut(a, b);
    return make(multiplied(model_, operand(a), operand(b)));
  }

  Form quotient(const Form& a, const Form& b) const {
    const bool varies = a.node != 0 || b.node != 0;
    const Form linear = varies ? divided(model_, a, b) : unbounded(a.centre / b.centre);
    if (is_bounded(linear)) return linear;
    return enclosing(divided(model_, set_of(a), set_of(b)), linear.centre);
  }

  /// Only a power keeps its dependence on the state.
  Form function(Binary operation, const Form& x, const Form& y) const {
    const double centre =
        nearest(bracket(operation, x.centre, y.centre, Precision::beyond_double)).value;
    const bool varies = operation == Binary::pow && (x.node != 0 || y.node != 0);
    const Form linear = varies ? raised(model_, x, y, centre) : unbounded(centre);
    if (is_bounded(linear)) return linear;
    return enclosing(evaluated(model_, operation, set_of(x), set_of(y)), centre);
  }

  static Bound to_bound(const Set<double>& set, double centre) {
    return {centre, set.lo + 0.0, set.hi + 0.0, set.may_be_nan()};
  }

  Context context_;
  const Model& model_;
};

template struct Rules<AffineForm>;
template struct BoundRules<AffineForm>;

}  // namespace errbound::detail
