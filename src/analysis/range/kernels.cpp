#include "analysis/range/rules.hpp"

#include <array>
#include <vector>

#include <errbound/error.hpp>
#include <errbound/verify/environment.hpp>

namespace errbound::detail {
namespace {

/// Claim: by induction over the steps, `cell` holds for every cell, since each is either a weighted
/// sum of such cells or keeps its first value.
Deviation stencil_in_range(const DeviationRules& rules, const Deviation& border,
                           std::span<const double> weights, std::uint64_t steps) {
  std::vector<Deviation> factors;
  for (const double weight : weights) factors.push_back(rules.input({weight, weight}));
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

}  // namespace

Deviation deviation_in_range(const Arithmetic& arithmetic, Formats declared,
                             const RangeKernel& kernel) {
  // Claim: in the other orders no figure of a sum shrinks as terms are added, and its `least` is
  // that of one term. So the bound of the whole holds for every prefix.
  const Order::Kind kind = arithmetic.order.kind();
  if (kernel.form == RangeForm::scan && (kind == Order::Kind::lanes || kind == Order::Kind::grid)) {
    throw Error("scan: lanes and grid describe one total; declare the scan's depth=H instead");
  }
  const DefaultEnvironment environment;
  const DeviationRules rules(arithmetic, declared);
  const Deviation x = rules.input(kernel.x);
  if (kernel.form == RangeForm::stencil) {
    return stencil_in_range(rules, x, kernel.weights, kernel.size);
  }
  return rules.output(kernel.form == RangeForm::dot
                          ? rules.dot(x, rules.input(kernel.y), kernel.size)
                          : rules.sum(std::array{AlikeTerms{x, kernel.size}}));
}

}  // namespace errbound::detail
