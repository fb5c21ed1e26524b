// Ranged: each operation adds its nodes to the running Recording.

#include <errbound/verify/report.hpp>

#include "analysis/range/recording.hpp"
#include "number/bound_rules.hpp"
#include "rules/upper.hpp"

namespace errbound::detail {

using range::Id;

namespace {

Recording& recording() {
  Recording* const own = running().recording;
  if (own == nullptr) throw Error("a number of worst_case is used after that analysis has ended");
  return *own;
}

template <class Code>
requires std::is_enum_v<Code> std::uint8_t code_of(Code code) {
  return static_cast<std::uint8_t>(code);
}

/// Only a negation makes a question true of unordered values.
Id condition_of(const Question& question) {
  const auto own = static_cast<Id>(question.first.name);
  if ((question.if_true & Question::unordered) == 0) return own;
  return recording().add_condition({.kind = range::Kind::negation, .operands = {own}});
}

Question question_for(Id condition) {
  return {{.name = condition, .kind = Identity::Kind::recorded}};
}

}  // namespace

template <>
class Calculator<Recorded> {
 public:
  using Value = Recorded;

  explicit Calculator(Target target)
      : context_(target), grade_(target.grade), all_(recording()), lock_(all_.lock()) {}

  Value constant(Nearest written) const {
    const Format format = context_.format();
    return make(all_.add_constant(format, written, [&] {
      const double real = round_to(format, written, Rounding::nearest);
      const range::Range set = literal_set<double>(context_.model, written);
      if (set.is(real)) return range::stored_in(format, set);
      const range::Range reals = std::isnan(real) ? set : range::Range::point(real);
      range::Value x = range::opaque(reals, set, range::Deviation::within(infinity), format);
      if (relative_error(x) < 1) x.error = {x.error.largest, relative_error(x), 0};
      return x;
    }));
  }
  Value input(double stored) const {
    const bool is_held = format_up(info(context_.storage), stored) == stored;
    const Format format = is_held ? context_.storage : Format::f64;
    return loaded(format, Calculator({format, false, Rounding::nearest}).constant({stored}).node);
  }
  Value input(const Box& box, Id element) const {
    const Format format = box.format.value_or(context_.storage);
    return loaded(format, all_.add_input(box, element, format));
  }
  Value any_between(Format format, Ends ends) const {
    if (std::isnan(ends.lo) || std::isnan(ends.hi))
      return estimate({infinity, infinity}, flag::input_not_finite);
    return loaded(format, all_.add({range::Kind::estimate, 0, format},
                                   {.numbers = {ends.lo, ends.hi}, .flags = {true}}));
  }
  Value unwritten() const { return estimate({0, infinity}, flag::unwritten); }
  Value estimate(RangeRules::Sizes sizes, Flags flags) const {
    return add(range::Kind::estimate, 0, {}, {{sizes.real, sizes.error}, {flags}});
  }

  Value convert(const Calculator& from, const Value& x) const {
    return add(range::Kind::convert, code_of(from.context_.format()), {x});
  }

  Value apply(Unary operation, const Value& x) const {
    if (!is_store(operation)) return add(range::Kind::unary, code_of(operation), {x});
    const Format memory = context_.memory(operation);
    return loaded(memory, stored_in(memory, x));
  }
  Value apply(Operation operation, const Value& x) const {
    return add(range::Kind::function, code_of(operation), {x});
  }
  Value apply(Binary operation, const Value& a, const Value& b) const {
    return add(range::Kind::binary, code_of(operation), {a, b});
  }
  /// A product's error covers its unrounded value too.
  Value fma(const Value& a, const Value& b, const Value& c) const {
    return add(range::Kind::binary, code_of(Binary::add), {apply(Binary::multiply, a, b), c},
               {.flags = {true}});
  }

  Value select(Condition condition, const Value& a, const Value& b) const {
    const Identity::Kind kind = condition.question().first.kind;
    if (kind == Identity::Kind::recorded)
      return add(range::Kind::select, 0, {a, b, make(condition_of(condition.question()))});
    const bool are_equal = kind == Identity::Kind::equivalent || source_of(a) == source_of(b);
    return add(are_equal ? range::Kind::equivalent : range::Kind::either, 0, {a, b});
  }

  Condition compare(Relation relation, const Value& a, const Value& b) const {
    return outcome_of(comparison(relation, a, b));
  }

  /// Each halving of the integers in the range is a branch.
  std::uint64_t to_integer(const Value& x, IntegerRange integers) const {
    if (all_.trouble() != Recording::Trouble::none) return 0;
    const range::Range wholes =
        exact_unary(Unary::trunc, all_.as_compared(id_of(x), as_read(x).span()));
    if (!wholes.is_finite() || !truncated(wholes.lo, integers) || !truncated(wholes.hi, integers) ||
        range::most(wholes) > 0x1p52) {
      refuse("for some input in the range, a cast to an integer may be out of that type's range");
      return 0;
    }
    const Calculator exact({Format::f64, false, Rounding::nearest});
    double lo = wholes.lo;
    for (double hi = wholes.hi; lo < hi;) {
      const double middle = std::floor(lo / 2 + hi / 2);
      const bool is_lower = middle < 0 ? compare(Relation::less_equal, x, exact.constant({middle}))
                                       : compare(Relation::less, x, exact.constant({middle + 1}));
      (is_lower ? hi : lo) = is_lower ? middle : middle + 1;
    }
    return truncated(lo, integers).value_or(0);
  }

  /// It holds the real and the computed values. The reference is the least real size.
  Bound bound(const Value& x) const {
    const range::Value own = as_read(x);
    const range::Range all = own.span();
    const double size = own.real.is(0) ? 0 : std::max(range::least(own.real), least_double);
    return {own.real.hi < 0 ? -size : size, all.lo, all.hi, all.may_be_nan()};
  }
  Bound store(Format output, const Value& x, Flags&) const {
    return {static_cast<double>(stored_in(output, x))};
  }
  std::string text(const Value& x) const { return "any of " + describe(bound(x)); }

  Value loosen(const Value& x, std::uint64_t roundings, std::uint64_t underflows,
               double scale) const {
    return add(range::Kind::loosen, 0, {x}, {{scale}, {roundings, underflows}});
  }
  Value narrow(const Value& x, Format format) const {
    return add(range::Kind::cut, code_of(format), {x});
  }
  Value rescale(const Value&, const Value& x, const Value& maximum, Stages stages) const {
    return weight(x, maximum, stages, false);
  }
  Value weight(const Value& x, const Value& largest, Stages stages, bool at_any_scale) const {
    return add(range::Kind::weight, code_of(stages.family), {x, largest},
               {.counts = {stages.rescales, stages.terms}, .flags = {at_any_scale}});
  }

  /// In source order each addition is charged by itself, unless the terms must stay together.
  Value accumulate(Order order, const Value& total, Value term, std::uint64_t times,
                   bool stays_open = false) const {
    if (order != Order::any() && value_of(term).is_open()) term = convert(*this, term);
    if (times > 1) term = add(range::Kind::repeat, 0, {term}, {.counts = {times}});
    if (times == 0) return total;
    const bool is_closed = order == Order::source() && times == 1 && !stays_open;
    return add(is_closed ? range::Kind::add : range::Kind::gather, 0, {total, term});
  }

  Value finish_sum(Order order, const Value& total, std::uint64_t terms, bool with_start) const {
    if (order == Order::any() || all_.graph().nodes[total.node].kind == range::Kind::add)
      return total;
    if (~declared_depth(order, terms, with_start) == 0) return total;
    return add(range::Kind::finish_sum, 0, {total}, {{}, {terms}, {with_start}, order});
  }

  void add_start(Order order, OpenDot<Value>& dot, const Value& start) const {
    dot.open = State<Value>(order == Order::any() ? start : convert(*this, start));
    add_term(order, dot, start, 1);
  }

  void add_product(Order order, OpenDot<Value>& dot, const Value& a, const Value& b,
                   std::uint64_t times) const {
    const DotUnits units = context_.units(a.held, b.held);
    dot.units = joined(dot.units, units);
    add_term(order, dot,
             context_.cores(units).empty() ? apply(Binary::multiply, a, b)
                                           : add(range::Kind::product_on_cores, 0, {a, b}),
             times);
  }

  Value finish_dot(Order order, const OpenDot<Value>& dot, std::uint64_t terms,
                   bool with_start) const {
    const Value total = *Operand(*this, dot.ordinary);
    if (all_.graph().nodes[total.node].kind == range::Kind::add) return total;
    const Value whole =
        add(range::Kind::finish_dot, dot.units.factor_bits, {total, *Operand(*this, dot.open)},
            {{}, {terms}, {with_start, dot.units.rounds_to_odd}});
    return finish_sum(order, whole, terms, with_start);
  }

  Value add(range::Kind kind, std::uint8_t operation, std::initializer_list<Value> operands,
            const range::Parameters& parameters = {}) const {
    range::Node node{kind, operation, context_.format(), grade_};
    std::ranges::transform(operands, node.operands.begin(),
                           [this](const Value& x) { return id_of(x); });
    return make(all_.add(node, parameters));
  }

  range::Value as_read(const Value& x) const {
    if (all_.trouble() != Recording::Trouble::none) return range::unbounded({-1, 1}, 0, x.held);
    return range::read(context_, value_of(x));
  }

 private:
  Value make(Id node) const {
    const Format held = all_.graph().values[node].held;
    return {node, all_.serial(), holds(context_.format(), held) ? held : context_.format()};
  }

  Id id_of(const Value& x) const {
    if (x.recording == all_.serial()) return x.node;
    refuse_foreign_value();
    return Recording::zero;
  }
  const range::Value& value_of(const Value& x) const { return all_.graph().values[id_of(x)]; }

  Value loaded(Format from, Id node) const {
    if (from == context_.format()) return make(node);
    return add(range::Kind::convert, code_of(from), {make(node)});
  }
  Id stored_in(Format to, const Value& x) const {
    return all_.add(
        {range::Kind::convert, code_of(context_.format()), to, Grade::full, {id_of(x)}});
  }

  /// The earliest node that has the same real value, by way of roundings alone.
  Id source_of(const Value& x) const {
    const std::vector<range::Node>& nodes = all_.graph().nodes;
    Id id = id_of(x);
    while (range::Kind::convert <= nodes[id].kind && nodes[id].kind <= range::Kind::within)
      id = nodes[id].operands[0];
    return id;
  }

  /// A tensor's condition is a choice between 1 and 0, which is then compared with 0.
  Id comparison(Relation relation, const Value& a, const Value& b) const {
    const range::Node choice = all_.graph().nodes[id_of(a)];
    const auto is = [this](Id id, double number) {
      return all_.graph().values[id].is_constant() && all_.graph().values[id].real.is(number);
    };
    if (relation == Relation::equal && choice.kind == range::Kind::select && is(id_of(b), 0)) {
      const auto [if_true, if_false, condition] = choice.operands;
      if (is(if_true, 0) && is(if_false, 1)) return condition;
      if (is(if_true, 1) && is(if_false, 0))
        return all_.add_condition({.kind = range::Kind::negation, .operands = {condition}});
    }
    // Equal literals share a node, but one may be rounded where the other is not.
    const auto is_literal = [this](const Value& x) {
      return all_.graph().nodes[id_of(x)].kind == range::Kind::constant && !value_of(x).is_exact();
    };
    const bool has_literal = is_literal(a) || is_literal(b);
    if (has_literal || a.node == b.node)
      return add(range::Kind::compare, code_of(relation), {a, b}, {.flags = {!has_literal}}).node;
    return all_.add_condition({range::Kind::compare,
                               code_of(relation),
                               context_.format(),
                               Grade::full,
                               {id_of(a), id_of(b)}});
  }

  Condition outcome_of(Id condition) const {
    const range::Value& own = all_.graph().values[condition];
    if (own.is_constant() && all_.trouble() == Recording::Trouble::none) return own.real.is(1);
    return {true, true, true, 0, question_for(condition)};
  }

  void add_term(Order order, OpenDot<Value>& dot, const Value& term, std::uint64_t times) const {
    const bool has_cores =
        !context_.setting.platform->tensor_cores.empty() && context_.format() != Format::f64;
    dot.ordinary =
        State<Value>(accumulate(order, *Operand(*this, dot.ordinary), term, times, has_cores));
  }

  Context context_;
  Grade grade_;
  Recording& all_;
  std::unique_lock<std::recursive_mutex> lock_;
};

static Recorded accumulated(const Calculator<Recorded>& with, Order order, Recorded total,
                            const Recorded& term, std::uint64_t times) {
  return with.accumulate(order, total, term, times);
}

template struct Rules<Recorded>;
template struct BoundRules<Recorded>;

bool take_recorded_branch(const Question& question) {
  return in_default_modes([&] {
    const auto lock = recording().lock();
    const bool is_recorded = question.first.kind == Identity::Kind::recorded;
    const bool is_negated = (question.if_true & Question::unordered) != 0;
    return recording().take(is_recorded ? static_cast<Id>(question.first.name) : Recording::zero) !=
           is_negated;
  });
}

Question conjunction(Question a, Question b, Owner owner) {
  const Visit visit;
  meet(owner);
  return in_default_modes([&] {
    const auto lock = recording().lock();
    return question_for(recording().add_condition(
        {.kind = range::Kind::conjunction, .operands = {condition_of(a), condition_of(b)}}));
  });
}

namespace {

template <std::same_as<State<Recorded>>... States>
State<Recorded> added(Target target, range::Kind kind, const range::Parameters& parameters,
                      const States&... operands) {
  return calculate<Recorded>(target, [&](const auto& with) {
    return with.add(kind, 0, {*Operand(with, operands)...}, parameters);
  });
}

}  // namespace

State<Recorded> RangeRules::input(Target target, const Box& box, std::size_t element) {
  return calculate<Recorded>(
      target, [&](const auto& with) { return with.input(box, static_cast<Id>(element)); });
}

State<Recorded> RangeRules::any_input(Target target, const Box& box) {
  return input(target, box, Recording::any_element);
}

State<Recorded> RangeRules::any_between(Target target, Format format, Ends ends) {
  return calculate_by<Recorded, &Calculator<Recorded>::any_between>(target, format, ends);
}

bool RangeRules::summarises(std::size_t size, bool has_ranges) {
  const Visit visit;
  const auto lock = recording().lock();
  return recording().summarises(size, has_ranges);
}

State<Recorded> RangeRules::one_of(Target target, const S& a, const S& b) {
  return added(target, range::Kind::one_of, {}, a, b);
}

State<Recorded> RangeRules::iterated(Target target, const S& before, const S& after,
                                     std::uint64_t times) {
  if (times >= 1 << 22) throw Error("a range takes at most 2^22 steps");
  return added(target, range::Kind::iterated, {.counts = {times}}, before, after);
}

State<Recorded> RangeRules::within(Target target, const S& x, Ends ends) {
  return added(target, range::Kind::within, {{ends.lo, ends.hi}}, x);
}

State<Recorded> RangeRules::proven_by(Target target, const S& formula, const S& proof) {
  return added(target, range::Kind::proven_by, {}, formula, proof);
}

State<Recorded> RangeRules::weight(Target target, const S& x, const S& largest, Stages stages,
                                   bool at_any_scale) {
  return calculate_by<Recorded, &Calculator<Recorded>::weight>(target, x, largest, stages,
                                                               at_any_scale);
}

State<Recorded> RangeRules::weighted_mean(Target target, const S& of_largest, const S& largest) {
  return added(target, range::Kind::weighted_mean, {}, of_largest, largest);
}

State<Recorded> RangeRules::welford_mean(Target target, const S& x, std::uint64_t size) {
  return added(target, range::Kind::welford_mean, {.counts = {size}}, x);
}

State<Recorded> RangeRules::spread(Target target, const S& x, const S& centred, const S& eps,
                                   Row row) {
  return added(target, range::Kind::spread,
               {{}, {row.size}, {row.subtracts_mean, row.covers_welford}}, x, centred, eps);
}

RangeRules::Sizes RangeRules::sizes_of(Target target, const S& x) {
  return calculate<Recorded>(target, [&](const auto& with) {
    const range::Value own = with.as_read(*Operand(with, x));
    return Sizes{range::most(own.real), own.error.largest};
  });
}

State<Recorded> RangeRules::estimate(Target target, Sizes sizes) {
  return calculate_by<Recorded, &Calculator<Recorded>::estimate>(target, sizes, flag::overflow);
}

}  // namespace errbound::detail
