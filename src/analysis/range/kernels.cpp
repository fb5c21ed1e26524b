#include "analysis/range/kernels.hpp"

#include <array>
#include <vector>

#include <errbound/error.hpp>
#include <errbound/verify/environment.hpp>

namespace errbound::detail {

Deviation sum_in_range(const Arithmetic& arithmetic, Formats declared, InputRange x,
                       std::uint64_t terms) {
  const DefaultEnvironment environment;
  const DeviationRules rules(arithmetic, declared);
  return rules.output(rules.sum(std::array{AlikeTerms{rules.input(x), terms}}));
}

/// Claim: in these orders no figure of a sum shrinks as terms are added, and its `least` is that of
/// one term. So the bound of the whole holds for every prefix.
Deviation scan_in_range(const Arithmetic& arithmetic, Formats declared, InputRange x,
                        std::uint64_t terms) {
  const Order::Kind kind = arithmetic.order.kind();
  if (kind == Order::Kind::lanes || kind == Order::Kind::grid) {
    throw Error("scan: lanes and grid describe one total; declare the scan's depth=H instead");
  }
  return sum_in_range(arithmetic, declared, x, terms);
}

Deviation dot_in_range(const Arithmetic& arithmetic, Formats declared, InputRange a, InputRange b,
                       std::uint64_t terms) {
  const DefaultEnvironment environment;
  const DeviationRules rules(arithmetic, declared);
  return rules.output(rules.dot(rules.input(a), rules.input(b), terms));
}

/// Claim: by induction over the steps, `cell` holds for every cell, since each is either a weighted
/// sum of such cells or keeps its first value.
Deviation stencil_in_range(const Arithmetic& arithmetic, Formats declared, InputRange x,
                           std::span<const double> weights, std::uint64_t steps) {
  const DefaultEnvironment environment;
  const DeviationRules rules(arithmetic, declared);
  std::vector<Deviation> factors;
  for (const double weight : weights) factors.push_back(rules.input({weight, weight}));
  const Deviation border = rules.input(x);
  Deviation cell = border;
  std::vector<AlikeTerms> terms(weights.size());
  for (std::uint64_t step = 1; step <= steps; ++step) {
    for (std::size_t i = 0; i < terms.size(); ++i) terms[i].each = rules.product(factors[i], cell);
    const Deviation total = rules.sum(terms);
    cell = either_deviation(border, step < steps ? rules.stored(total) : total);
    if (!cell.is_bounded()) {
      cell.most = cell.largest;  // Later steps are not followed.
      return cell;
    }
  }
  return rules.output(cell);
}

}  // namespace errbound::detail
