#include "analysis/probe_terms.hpp"

#include <algorithm>

#include <errbound/analysis/analyze.hpp>
#include <errbound/number/dot.hpp>

#include "analysis/draws.hpp"

namespace errbound::detail {
namespace {

/// Room for the total to step up or down by 2, from anywhere above 0.
constexpr std::uint64_t least_ceiling = 4;

/// What each sum of a probe may use.
struct Budget {
  std::uint64_t ceiling;  ///< Of each prefix's total.
  std::uint64_t twos;     ///< Terms of size 2.
  std::uint64_t flips;    ///< Signs in which a column differs from the first.
};

/// Claim: terms whose sizes total S, and whose own total is at most the ceiling, have a mass of at
/// most (S + ceiling) / 2 on either side. A flip adds at most 2 to a mass, and moves the total by 2
/// or 4, so that an odd total stays odd.
Budget budget_for(std::uint64_t k, std::size_t columns, ExactRange range) {
  std::uint64_t room = 2 * range.mass - k - least_ceiling;
  const auto take = [&room](std::uint64_t wanted, std::uint64_t cost) {
    const std::uint64_t taken = std::min(wanted, room / 2 / cost);
    room -= taken * cost;
    return taken;
  };
  Budget budget{least_ceiling, take(k / 2, 1), 0};
  // An odd number of ones makes the total odd.
  if ((k - budget.twos) % 2 == 0) budget.twos = budget.twos > 0 ? budget.twos - 1 : 1;
  if (columns > 1) budget.flips = take(std::min((k + 3) / 4, range.total / 8), 4);
  budget.ceiling += take(std::min(k / 2, range.total / 2 - least_ceiling), 1);
  return budget;
}

/// The total drifts up as far as it may, so that a lost block seldom totals 0.
void add_row(std::vector<double>& terms, std::uint64_t k, Budget budget, Draws& draws) {
  const auto ceiling = static_cast<double>(budget.ceiling);
  const double upward = 0.5 + std::min(0.25, 0.45 * ceiling / static_cast<double>(k + budget.twos));
  double total = 0;
  for (std::uint64_t left = k; left > 0; --left) {
    const bool is_two = draws.below(left) < budget.twos;
    budget.twos -= is_two ? 1 : 0;
    const double size = is_two ? 2 : 1;
    const bool up = total - size < 1 || (total + size <= ceiling && draws.chance(upward));
    terms.push_back(up ? size : -size);
    total += terms.back();
  }
}

}  // namespace

ExactRange exact_range(const Arithmetic& arithmetic, Formats formats, bool has_products) {
  Arithmetic unstored = arithmetic;
  unstored.order = Order::any();
  unstored.output = Format::f64;
  const auto is_exact_up_to = [&](std::uint64_t mass) {
    const auto kernel = [&](auto ones) {
      const auto all = repeated(ones[0], mass);
      return has_products ? dot(all, all) : sum(all);
    };
    const std::vector<double> one{1};
    return is_exact(prove_in<Declared, Fast>(unstored, formats, kernel, one).outputs[0][0]);
  };
  constexpr std::uint64_t beyond_any_memory = std::uint64_t{1} << 48;
  ExactRange range{1,
                   std::uint64_t{1} << info(arithmetic.output.value_or(formats.compute)).precision};
  while (range.mass < beyond_any_memory && is_exact_up_to(2 * range.mass)) range.mass *= 2;
  return range;
}

std::uint64_t most_probe_terms(ExactRange range) {
  // One term may have to be a 2.
  return 2 * range.mass - std::min(2 * range.mass, least_ceiling + 1);
}

std::optional<ProductProbe> product_probe(std::size_t m, std::size_t k, std::size_t n,
                                          ExactRange range) {
  if (k > most_probe_terms(range)) return std::nullopt;
  const Budget budget = budget_for(k, n, range);
  Draws draws(k);
  ProductProbe probe;
  for (std::size_t row = 0; row < m; ++row) add_row(probe.terms, k, budget, draws);
  probe.right.resize(k * n);
  for (std::size_t i = 0; i < k; ++i) probe.right[i * n] = draws.chance(0.5) ? 1 : -1;
  for (std::size_t j = 1; j < n; ++j) {
    const double sign = draws.chance(0.5) ? 1 : -1;
    for (std::size_t i = 0; i < k; ++i) probe.right[i * n + j] = sign * probe.right[i * n];
    for (std::uint64_t flip = 0; flip < budget.flips; ++flip)
      probe.right[draws.below(k) * n + j] *= -1;
  }
  probe.left = probe.terms;
  for (std::size_t i = 0; i < probe.left.size(); ++i) probe.left[i] *= probe.right[i % k * n];
  return probe;
}

}  // namespace errbound::detail
