#include "analysis/range/linear.hpp"

#include <bit>

#include "rules/upper.hpp"

namespace errbound::detail::range {
namespace {

// Work is the nodes that sweeps visit. Sweeps that tighten nothing soon use up their credit.
constexpr std::int64_t first_credit = 1 << 16;
constexpr std::int64_t credit_for_each_node = 16;
constexpr std::int64_t most_credit = 1 << 22;
constexpr std::uint64_t visits_for_a_rule = 16;
constexpr std::uint64_t most_work = std::uint64_t{1} << 32;

/// The real result of a smooth operation on two numbers.
Range result_at(const Node& node, double first, double second) {
  const Range a = Range::point(first);
  const Range b = Range::point(second);
  if (node.kind == Kind::unary) return exact_unary(Unary{node.operation}, a);
  if (node.kind == Kind::function) return image(Operation{node.operation}, a);
  if (node.kind == Kind::add || node.kind == Kind::gather) return exact_sum(a, b);
  if (node.kind == Kind::product_on_cores) return exact_product(a, b);
  if (node.kind != Kind::binary) return a;
  const Binary operation{node.operation};
  if (operation <= Binary::subtract) return exact_sum(a, operation == Binary::add ? b : -b);
  if (operation == Binary::max) return exact_max(a, b);
  if (operation == Binary::min) return -exact_max(-a, -b);
  if (operation == Binary::multiply) return exact_product(a, b);
  return operation == Binary::divide ? exact_quotient(a, b) : image(operation, a, b);
}

}  // namespace

LinearBounds::LinearBounds(Graph& graph, std::span<const Id> outputs)
    : graph_(graph), readers_(graph.nodes.size()) {
  for (const Node& node : graph.nodes) {
    for (const Id operand : node.used()) {
      const bool is_shared = std::exchange(readers_[operand], readers_[operand] == 0 ? 1 : 2) > 0;
      has_shared_results_ = has_shared_results_ || (is_shared && !graph.nodes[operand].is_leaf());
    }
  }
  for (const Id output : outputs) readers_[output] = 2;
  if (!has_shared_results_) return;
  links_.resize(graph.nodes.size());
  centres_.resize(graph.nodes.size());
  pending_.resize(graph.nodes.size() / 64 + 1);
}

void LinearBounds::evaluate(const std::function<void(Id)>& refine) {
  credit_ = first_credit;
  work_ = 0;
  for (Id id = 0; id < graph_.nodes.size(); ++id) {
    const Step step = step_of(graph_, id);
    graph_.values[id] = step.value;
    if (refine) refine(id);
    if (!has_shared_results_) continue;
    link(id, step);
    credit_ = std::min(credit_ + credit_for_each_node, most_credit);
    if (readers_[id] > 1 && step.dependences && credit_ > 0 && work_ < most_work) tighten(id);
  }
}

/// Claim (the mean value theorem): an operand acts through one slope, up to the distance of its
/// other slopes from that one times its own radius, or its own error.
void LinearBounds::link(Id id, const Step& step) {
  const Node& node = graph_.nodes[id];
  const Range& real = graph_.values[id].real;
  Link& own = links_[id] = {};
  double& centre = centres_[id] = real.is_finite() ? real.lo / 2 + real.hi / 2 : 0;
  if (step.dependences && real.is_finite()) {
    const Range exact = result_at(node, centres_[node.operands[0]], centres_[node.operands[1]]);
    if (exact.is_finite()) centre = exact.lo;
    centre = std::clamp(centre, real.lo, real.hi);
    Upper radius = distance(exact, Range::point(centre));
    Upper error;
    for (std::size_t i = 0; i < node.used().size(); ++i) {
      const Dependence& by = (*step.dependences)[i];
      const Link& operand = links_[own.operands[i] = node.operands[i]];
      const double slope = by.slopes.lower() / 2 + by.slopes.upper() / 2;
      const Upper others = std::isfinite(slope) ? norm(by.slopes - slope) : infinity;
      radius += others * operand.radius;
      error += others * by.error + Upper::size_of(slope) * by.absorbed;
      if (operand.radius > 0 || operand.error > 0) own.slopes[i] = slope;
    }
    own.fresh_radius = radius.value();
    own.fresh_error = error.value();
    own.error = graph_.values[id].error.largest;
  } else {
    if (real.is_finite()) centre = std::clamp(centre, real.lo, real.hi);
    own.fresh_radius = distance(real, Range::point(centre));
    own.fresh_error = own.error = real.is_finite() ? 0 : infinity;
  }
  own.radius = distance(real, Range::point(centre));
}

void LinearBounds::tighten(Id id) {
  Value& value = graph_.values[id];
  if (!value.span().is_finite()) return;
  Link& own = links_[id];
  const Totals totals = sweep(id);
  const double width = value.real.hi - value.real.lo;
  const double error = sum_up(totals.error, value.unshared);
  const bool gains = 2.02 * totals.radius < width || 1.01 * error < value.error.largest;
  const auto work = static_cast<std::int64_t>(totals.work);
  longest_sweep_ = std::max(longest_sweep_, work);
  credit_ += gains ? 4 * longest_sweep_ : -work;
  graph_.work += totals.work / visits_for_a_rule;
  work_ += totals.work;
  if (totals.radius < own.radius) {
    own.radius = totals.radius;
    value.real = common(value.real, around(Range::point(centres_[id]), totals.radius));
  }
  own.error = std::fmin(own.error, totals.error);
  value.error.largest = std::fmin(value.error.largest, error);
  value = tightened(value);
}

/// Claim: for any adjoints, d is the total of each node's adjoint times its fresh part, and of its
/// own d times what its adjoint lacks of the exact sum over its readers. The same holds for D. A
/// node that hardly matters is charged whole.
LinearBounds::Totals LinearBounds::sweep(Id from, std::span<double> adjoints) {
  constexpr double negligible = 0x1p-24;
  constexpr double underflows = 0x1p-1000;
  Totals totals;
  std::size_t waiting = 1;
  links_[from].adjoint = 1;
  pending_[from / 64] = std::uint64_t{1} << from % 64;
  for (std::size_t word = from / 64; waiting > 0; --waiting, ++totals.work) {
    while (pending_[word] == 0) --word;
    const auto bit = static_cast<unsigned>(63 - std::countl_zero(pending_[word]));
    pending_[word] ^= std::uint64_t{1} << bit;
    Link& own = links_[word * 64 + bit];
    const double adjoint = std::exchange(own.adjoint, 0);
    if (!adjoints.empty()) adjoints[word * 64 + bit] = adjoint;
    const double size = std::fabs(adjoint);
    const double lack = std::exchange(own.mass, 0) * (2 * host_unit) + underflows;
    const bool is_last = size * own.radius <= negligible * totals.radius &&
                         size * own.error <= negligible * totals.error;
    totals.radius += size * (is_last ? own.radius : own.fresh_radius) + lack * own.radius;
    totals.error += size * (is_last ? own.error : own.fresh_error) + lack * own.error;
    for (std::size_t i = 0; i < 2 && !is_last; ++i) {
      if (own.slopes[i] == 0) continue;
      const Id id = own.operands[i];
      Link& operand = links_[id];
      const double share = adjoint * own.slopes[i];
      operand.adjoint += share;
      operand.mass += std::fabs(share) + std::fabs(operand.adjoint);
      waiting += ~pending_[id / 64] >> id % 64 & 1;
      pending_[id / 64] |= std::uint64_t{1} << id % 64;
    }
  }
  totals.radius = real_sum(totals.radius, 2 * totals.work + 2).value();
  totals.error = real_sum(totals.error, 2 * totals.work + 2).value();
  return totals;
}

std::vector<double> LinearBounds::gradient(Id of) {
  std::vector<double> adjoints(graph_.nodes.size());
  if (has_shared_results_) sweep(of, adjoints);
  return adjoints;
}

}  // namespace errbound::detail::range
