// A choice between two values, where the real and the computed condition may each go either way.
// Each of the four cases narrows what was compared, and the operations between that and the choice
// are bounded again.

#include <algorithm>
#include <set>

#include "analysis/range/graph.hpp"

namespace errbound::detail::range {
namespace {

// Beyond these limits, values stay as they are for the whole box.
constexpr std::size_t most_operations = 128;
constexpr int deepest_nesting = 2;

/// What a comparison has found of its first operand.
enum class Finding : std::uint8_t { below, at_most, equal, unequal, at_least, above };

Finding finding_of(Relation relation, bool outcome) {
  using enum Finding;
  if (relation == Relation::equal) return outcome ? equal : unequal;
  if (relation == Relation::less) return outcome ? below : at_least;
  return outcome ? at_most : above;
}

Finding mirrored(Finding finding) {
  if (finding == Finding::equal || finding == Finding::unequal) return finding;
  return Finding{static_cast<std::uint8_t>(5 - static_cast<int>(finding))};
}

/// The part of x that has this relation to a member of `other`. If x holds only values of a format,
/// a strict relation leaves out the other's end.
Range narrowed(Range x, Finding finding, const Range& other, const FormatInfo* format) {
  using enum Finding;
  if (finding == unequal) {
    if (!other.is(x.lo) && !other.is(x.hi)) return x;
    finding = other.is(x.lo) ? above : below;
  }
  const auto after = [format](double end, bool is_strict) {
    return is_strict && format != nullptr && std::isfinite(end) ? format_up(*format, next_up(end))
                                                                : end;
  };
  if (finding <= equal) x.hi = std::min(x.hi, -after(-other.hi, finding == below));
  if (finding >= equal) x.lo = std::max(x.lo, after(other.lo, finding == above));
  return x;
}

/// Nothing if no input and no execution has both findings.
///
/// Claim: another reader of x sees a value within twice its unshared error of the compared one. But
/// rounding is monotone, so none crosses a constant of the format that the compared one lies
/// beyond.
std::optional<Value> given(const Context& context, Value x, const Value& other, Finding real,
                           Finding computed) {
  const Value seen = read(context, x);
  const Value bar = read(context, other);
  if (seen.span().may_be_nan() || bar.span().may_be_nan()) return x;
  const bool is_strict = computed == Finding::below || computed == Finding::above;
  const bool stays_beyond = is_strict && !x.is_open() && bar.is_constant() && bar.is_stored &&
                            !(0 < most(bar.real) && most(bar.real) < context.model.flush_below);
  const double slack = stays_beyond ? 0 : 2 * seen.unshared;
  const FormatInfo* format = x.is_stored && x.is_exact() ? &info(x.held) : nullptr;
  x.real = narrowed(x.real, real, bar.real, format);
  if (slack < infinity && (slack == 0 || computed != Finding::unequal))
    x.computed = narrowed(x.computed, computed, around(bar.computed, slack), format);
  if (x.real.has_no_number() || x.computed.has_no_number()) return std::nullopt;
  x.real = common(x.real, around(x.computed, x.error.largest));
  if (x.real.has_no_number()) return std::nullopt;
  x = tightened(x);
  return x.computed.has_no_number() ? std::nullopt : std::optional(x);
}

/// The latest operations on the way from what was compared to the two values, in their order.
std::vector<Id> operations_between(const Graph& graph, const Node& comparison, const Node& choice) {
  Id first = ~Id{0};
  std::set<Id> changed;
  for (const Id operand : comparison.used()) {
    if (graph.values[operand].is_constant()) continue;
    first = std::min(first, operand);
    changed.insert(operand);
  }
  std::set<Id> pending{choice.operands[0], choice.operands[1]};
  std::vector<Id> latest;
  while (!pending.empty() && *pending.rbegin() > first && latest.size() < most_operations) {
    const Id id = pending.extract(*pending.rbegin()).value();
    const Node& node = graph.nodes[id];
    if (node.summarises() || changed.contains(id)) continue;
    latest.push_back(id);
    pending.insert(node.used().begin(), node.used().end());
  }
  std::vector<Id> between;
  for (auto id = latest.rbegin(); id != latest.rend(); ++id) {
    if (std::ranges::none_of(graph.nodes[*id].used(),
                             [&](Id own) { return changed.contains(own); }))
      continue;
    changed.insert(*id);
    between.push_back(*id);
  }
  return between;
}

/// The kernel computes `computed` where the real condition chooses `real`.
Value mistaken(const Value& real, Value computed, double at_most) {
  computed.real = real.real;
  computed.error = Deviation::within(at_most);
  computed.is_stored = false;
  computed.sum.cancels = true;
  return tightened(computed);
}

class Choice {
 public:
  Choice(Graph& graph, Id id, int nesting)
      : graph_(graph),
        node_(graph.nodes[id]),
        condition_(graph.nodes[node_.operands[2]]),
        context_(node_.target(), *graph.setting),
        nesting_(nesting) {
    if (condition_.kind == Kind::compare) between_ = operations_between(graph, condition_, node_);
  }

  /// Nothing if this case cannot occur.
  std::optional<Value> in_case(bool real, bool computed) {
    if (condition_.kind != Kind::compare) return outcome(real, computed);
    const Context comparing(condition_.target(), *graph_.setting);
    const Relation relation{condition_.operation};
    const Finding in_reals = finding_of(relation, real);
    const Finding in_floats = finding_of(relation, computed);
    Value& x = graph_.values[condition_.operands[0]];
    Value& y = graph_.values[condition_.operands[1]];
    if (&x == &y) return outcome(real, computed);
    const auto first = given(comparing, x, y, in_reals, in_floats);
    const auto second = given(comparing, y, x, mirrored(in_reals), mirrored(in_floats));
    if (!first || !second) return std::nullopt;

    std::vector<std::pair<Value*, Value>> before{{&x, std::exchange(x, *first)},
                                                 {&y, std::exchange(y, *second)}};
    for (const Id id : between_) {
      if (graph_.nodes[id].kind == Kind::select && nesting_ + 1 >= deepest_nesting) continue;
      Value& own = graph_.values[id];
      before.emplace_back(&own, std::exchange(own, step_of(graph_, id, nesting_ + 1).value));
    }
    const Value result = outcome(real, computed);
    for (const auto& [place, value] : before) *place = value;
    return result;
  }

 private:
  const Value& side(bool condition) const {
    return graph_.values[node_.operands[condition ? 0 : 1]];
  }

  /// Claim: where the two conditions differ, the real operands are within their errors of each
  /// other.
  Value outcome(bool real, bool computed) const {
    if (real == computed) return side(real);
    const bool picks_operand = condition_.kind == Kind::compare &&
                               Relation{condition_.operation} != Relation::equal &&
                               std::minmax(node_.operands[0], node_.operands[1]) ==
                                   std::minmax(condition_.operands[0], condition_.operands[1]);
    const auto error = [&](bool which) { return read(context_, side(which)).error.largest; };
    return mistaken(side(real), side(computed),
                    picks_operand ? sum_up(error(real), 2 * error(computed)) : infinity);
  }

  Graph& graph_;
  const Node& node_;
  const Node& condition_;
  Context context_;
  int nesting_;
  std::vector<Id> between_;
};

}  // namespace

Value selected(Graph& graph, Id id, int nesting) {
  const Node& node = graph.nodes[id];
  const Value condition = graph.values[node.operands[2]];
  if (condition.is_constant()) return graph.values[node.operands[condition.real.is(1) ? 0 : 1]];
  const Context context(node.target(), *graph.setting);
  Choice choice(graph, id, nesting);
  std::optional<Value> all;
  for (const bool real : {true, false}) {
    for (const bool computed : {true, false}) {
      if (!condition.real.has(real ? 1 : 0) || !condition.computed.has(computed ? 1 : 0) ||
          (real != computed && condition.is_exact())) {
        continue;
      }
      if (const auto own = choice.in_case(real, computed))
        all = all ? one_of(context, *all, *own) : *own;
    }
  }
  // Only a case of an outer choice that cannot occur has none.
  return all.value_or(graph.values[node.operands[0]]);
}

}  // namespace errbound::detail::range
