#include "analysis/range/findings.hpp"

#include <algorithm>

namespace errbound::detail::range {
namespace {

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

}  // namespace

std::vector<Fact> facts_of(const Graph& graph, Id condition, bool outcome) {
  constexpr std::size_t most_conditions = 16;
  std::vector<Fact> facts;
  std::vector<std::pair<Id, bool>> known{{condition, outcome}};
  for (std::size_t i = 0; i < std::min(known.size(), most_conditions); ++i) {
    const auto [id, holds] = known[i];
    const Node& node = graph.nodes[id];
    const Id a = node.operands[0];
    const Id b = node.operands[1];
    if (node.kind == Kind::negation) known.emplace_back(a, !holds);
    if (node.kind == Kind::conjunction && holds) known.insert(known.end(), {{a, true}, {b, true}});
    if (node.kind != Kind::compare || a == b) continue;
    const Finding finding = finding_of(Relation{node.operation}, holds);
    facts.insert(facts.end(), {{a, finding, b, id}, {b, mirrored(finding), a, id}});
  }
  return facts;
}

/// Claim: another reader of x sees a value within twice its unshared error of the compared one. But
/// rounding is monotone, so none crosses a constant of the format that the compared one lies
/// beyond.
std::optional<Value> given(const Graph& graph, const Fact& fact, std::optional<Finding> real,
                           std::optional<Finding> computed) {
  const Context context(graph.nodes[fact.comparison].target(), *graph.setting);
  Value x = graph.values[fact.value];
  const Value seen = read(context, x);
  const Value bar = read(context, graph.values[fact.other]);
  if (seen.span().may_be_nan() || bar.span().may_be_nan()) return x;
  if (graph.nodes[fact.value].kind == Kind::constant) return x;
  const bool is_strict = computed == Finding::below || computed == Finding::above;
  const auto holds_bar = [&](const Model& model) {
    return format_up(model.format, bar.real.lo) == bar.real.lo &&
           !(0 < most(bar.real) && most(bar.real) < model.flush_below);
  };
  const bool stays_beyond = is_strict && !x.is_open() && bar.is_constant() &&
                            holds_bar(context.model) &&
                            holds_bar(context.setting.conversion(x.held));
  const double slack = stays_beyond ? 0 : 2 * seen.unshared;
  const FormatInfo* format = x.is_stored && x.is_exact() ? &info(x.held) : nullptr;
  if (real) x.real = narrowed(x.real, *real, bar.real, format);
  if (computed && seen.computed.is_finite() && (slack == 0 || computed != Finding::unequal))
    x.computed = narrowed(x.computed, *computed, around(bar.computed, slack), format);
  if (x.real.has_no_number() || x.computed.has_no_number()) return std::nullopt;
  x.real = common(x.real, around(x.computed, x.error.largest));
  if (x.real.has_no_number()) return std::nullopt;
  x = tightened(x);
  return x.computed.has_no_number() ? std::nullopt : std::optional(x);
}

}  // namespace errbound::detail::range
