// Picks the rule for each node.

#include "analysis/range/graph.hpp"

namespace errbound::detail::range {
namespace {

/// The real value is that of the operand.
Step same_as(const Value& operand, const Value& result) {
  return {result, {{passed_on(operand), {}}}};
}

Value with_real(Value x, const Range& real) {
  const Range both = common(x.real, real);
  if (!both.has_no_number()) x.real = both;
  return tightened(x);
}

Step binary_step(const Context& context, const Node& node, const Value& a, const Value& b) {
  const Binary operation{node.operation};
  const auto sum = context.setting.order == Order::source() ? added : gathered;
  if (operation == Binary::add) return sum(context, a, b);
  if (operation == Binary::subtract) {
    Step step = sum(context, a, -b);
    if (step.dependences) step.dependences->back().slopes *= -1.0;
    return step;
  }
  const Value x = read(context, a);
  const Value y = read(context, b);
  if (operation == Binary::multiply)
    return multiplied(context, x, y, node.operands[0] == node.operands[1]);
  return operation == Binary::divide ? divided(context, x, y) : evaluated(context, operation, x, y);
}

/// Claim: the second formula errs from the first one's real value by its own error, and by the
/// distance between the two real values.
Value either_formula(const Context& context, const Value& first, Value second) {
  const double apart = distance(first.real, second.real);
  second.error = Deviation::within(sum_up(second.error.largest, apart));
  second.real = first.real;
  second.sum.cancels = true;
  second.is_stored = false;
  return one_of(context, first, second);
}

Value truth_value(const Range& real, const Range& computed, bool is_stable) {
  return opaque(real, computed, Deviation::within(is_stable ? 0 : 1), Format::f64);
}

Value compared(const Context& context, Relation relation, const Value& a, const Value& b,
               bool are_same) {
  const Value x = read(context, a);
  const Value y = read(context, b);
  const auto outcomes = [&](const Range& first, const Range& second) {
    const Condition own = compare_sets(relation, first, second, are_same, true);
    return Range{own.may_be_false() ? 0.0 : 1.0, own.may_be_true() ? 1.0 : 0.0};
  };
  return truth_value(outcomes(x.real, y.real), outcomes(x.computed, y.computed),
                     x.is_exact() && y.is_exact());
}

/// It leaves the graph as it was.
Value iterated(Graph& graph, Id before, Id after, std::uint64_t times) {
  if (after <= before) return graph.values[after];
  const std::span<Value> body = std::span(graph.values).subspan(before, after - before + 1);
  const std::vector<Value> saved(body.begin(), body.end());
  for (; times > 0 && body.back().span().is_finite(); --times) {
    body.front() = body.back();
    for (Id id = before + 1; id <= after; ++id) graph.values[id] = step_of(graph, id).value;
  }
  Value last = body.back();
  if (times > 0) last = unbounded(Range::anything(0), last.computed.flags, last.held);
  std::ranges::copy(saved, body.begin());
  return last;
}

Step step_by_rule(Graph& graph, Id id, std::size_t nesting) {
  const Node& node = graph.nodes[id];
  const Context context(node.target(), *graph.setting);
  const Value& a = graph.values[node.operands[0]];
  const Value& b = graph.values[node.operands[1]];
  const auto& [numbers, counts, flags, order] = graph.parameters[node.parameters];
  switch (node.kind) {
    case Kind::estimate: {
      if (flags[0]) return {stored_in(node.format, {numbers[0], numbers[1]})};
      const Range real{-numbers[0], numbers[0]};
      if (numbers[1] == infinity)
        return {unbounded(real, static_cast<Flags>(counts[0]), node.format)};
      return {opaque(real, around(real, numbers[1]), Deviation::within(numbers[1]), node.format)};
    }
    case Kind::unary:
      if (Unary{node.operation} == Unary::negate) return {-a, {{passed_on(a, -1), {}}}};
      if (const Value x = read(context, a);
          Unary{node.operation} == Unary::abs && !x.span().has(0) && x.span().is_finite())
        return x.real.lo > 0 ? Step{x, {{passed_on(x), {}}}} : Step{-x, {{passed_on(x, -1), {}}}};
      return {evaluated(context, Unary{node.operation}, read(context, a))};
    case Kind::function:
      return evaluated(context, Operation{node.operation}, read(context, a));
    case Kind::convert: {
      const Context from({Format{node.operation}, false, Rounding::nearest}, *graph.setting);
      return same_as(a, converted(context.setting, node.format, from.format(), closed(from, a)));
    }
    case Kind::cut:
      return same_as(a, cut(context, Format{node.operation}, read(context, a)));
    case Kind::loosen:
      return same_as(a, loosened(context, read(context, a), counts[0], counts[1], numbers[0]));
    case Kind::within:
      return same_as(a, with_real(a, {numbers[0], numbers[1]}));
    case Kind::negation:
      return {truth_value(shifted(-a.real, 1), shifted(-a.computed, 1), a.is_exact())};
    case Kind::finish_sum:
      return same_as(a, closed(context, a, order, counts[0], flags[0]));
    case Kind::repeat:
      return {repeated(context, a, counts[0])};
    case Kind::welford_mean:
      return {welford_mean(context, read(context, a), counts[0])};
    case Kind::binary:
      return binary_step(context, node, a, b);
    case Kind::add:
      return added(context, a, b);
    case Kind::gather:
      return gathered(context, a, b);
    case Kind::product_on_cores:
      return product_on_cores(context, read(context, a), read(context, b));
    case Kind::finish_dot:
      return same_as(a, as_dot(context, a, {node.operation, flags[1]}, counts[0],
                               flags[0] ? std::optional(b) : std::nullopt));
    case Kind::compare:
      return {compared(context, Relation{node.operation}, a, b, flags[0])};
    case Kind::conjunction:
      return {truth_value(exact_product(a.real, b.real), exact_product(a.computed, b.computed),
                          a.is_exact() && b.is_exact())};
    case Kind::either:
      return {either_formula(context, a, b)};
    case Kind::equivalent:
      return {with_real(with_real(one_of(context, a, b), a.real), b.real)};
    case Kind::one_of:
      return {one_of(context, a, b)};
    case Kind::iterated:
      return {iterated(graph, node.operands[0], node.operands[1], counts[0])};
    case Kind::proven_by:
      return {with_real(b, a.real)};
    case Kind::weight:
      return {weight(context, read(context, a), read(context, b),
                     {Family{node.operation}, counts[0], counts[1]}, flags[0])};
    case Kind::weighted_mean:
      return {weighted_mean(context, read(context, a), b)};
    case Kind::spread:
      return {spread(context, read(context, a), read(context, b),
                     read(context, graph.values[node.operands[2]]),
                     {counts[0], flags[0], flags[1]})};
    default:
      return {selected(graph, id, nesting)};
  }
}

}  // namespace

Step step_of(Graph& graph, Id id, std::size_t nesting) {
  if (graph.nodes[id].kind <= Kind::constant) return {graph.values[id]};
  ++graph.work;
  Step step = step_by_rule(graph, id, nesting);
  // Without slopes, nothing is known to be the same for two readers.
  if (!step.dependences) step.value.unshared = step.value.error.largest;
  return step;
}

}  // namespace errbound::detail::range
