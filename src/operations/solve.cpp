// The residuals that solvers leave. docs/proofs/operations.md has the theorems.

#include <errbound/analysis/solve.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/explain.hpp"
#include "analysis/typical.hpp"
#include "number/sample_rounding.hpp"
#include "operations/direct_solver.hpp"

namespace errbound::detail {
namespace {

/// A direct solver's matrix is factored, and so held dense.
constexpr std::size_t largest_direct_order = 16384;

bool is_finite_throughout(std::span<const double> values) {
  return std::ranges::all_of(values, [](double x) { return std::isfinite(x); });
}

void require_fit(const LinearSystem& system, const Solver& solver) {
  const std::size_t n = system.order;
  const Sparsity* const sparsity = solver.sparsity;
  const bool is_square =
      sparsity != nullptr
          ? sparsity->shape() == Shape{n, n} && sparsity->rows().size() == system.a.size()
          : n > 0 && system.a.size() / n == n && system.a.size() % n == 0;
  if (n == 0) throw Error("solve: the system is empty");
  if (!is_square) throw Error(fmt::format("solve: a is not {0} by {0}", n));
  if (system.b.empty() || system.b.size() % n != 0 || system.x.size() != system.b.size()) {
    throw Error(
        fmt::format("solve: b has {} elements and x {}, but both must have the same "
                    "columns of {}",
                    system.b.size(), system.x.size(), n));
  }
  if (!is_finite_throughout(system.a) || !is_finite_throughout(system.b)) {
    throw Error("solve: a or b is not finite, so there is no solution");
  }
  for (const std::optional<double>& accuracy : {solver.rtol, solver.atol}) {
    if (accuracy && !(*accuracy >= 0 && *accuracy < infinity)) {
      throw Error("solve: rtol and atol must be finite, and not negative");
    }
    if (accuracy && (solver.growth || solver.method != Solver::Method::any)) {
      throw Error(
          "solve: rtol and atol declare an iterative solver, which has no method or growth");
    }
  }
  if (solver.growth && solver.method > Solver::Method::lu) {
    throw Error("solve: growth is for LU, but another method is declared");
  }
  if (solver.growth && !(*solver.growth >= 1)) throw Error("solve: growth must be at least 1");
}

/// What storing x in the output's format does to a row: relative to its terms, and to its entries.
RoundingError storing(const Setting& setting, Format output) {
  if (holds(output, setting.declared.compute)) return {};
  const Model& memory = setting.conversion(output);
  return {2 * memory.rounding_error().unit, std::max(memory.underflow, memory.flush_below)};
}

std::vector<Long> row_totals(const LinearSystem& system, const Solver& solver) {
  std::vector<Long> all(system.order);
  for_each_entry(system, solver,
                 [&](std::size_t i, std::size_t, double value) { all[i] += std::fabs(value); });
  return all;
}

Residual of_direct_solver(const Model& model, RoundingError stored, const LinearSystem& system,
                          const Solver& solver) {
  const std::size_t n = system.order;
  if (n > largest_direct_order) {
    throw Error(fmt::format("solve: a direct solver is checked up to the order {}; declare an rtol",
                            largest_direct_order));
  }
  const DirectSolver direct(model, system, solver);
  const std::vector<Long> totals = row_totals(system, solver);
  const std::size_t columns = system.b.size() / n;
  Output output{"a x",
                columns == 1 ? Shape{n} : Shape{n, columns},
                Format::f64,
                std::vector<Bound>(system.b.size()),
                {}};
  std::vector<Band> bands(system.b.size());
  Residual all;
  all.values.resize(system.b.size());
  std::optional<double> distance = 0;
  for (std::size_t k = 0; k < columns; ++k) {
    const Column column(system, solver, k);
    const bool is_finite = is_finite_throughout(column.x);
    const bool is_refuted = !is_finite && stored.unit == 0 && direct.must_succeed(column);
    const std::vector<Long> reaches = direct.reaches(column);
    const std::vector<Band> typical = direct.bands(column);
    for (std::size_t i = 0; i < n; ++i) {
      const Column::Row& row = column.rows[i];
      const double b = column.b[i];
      const double value = all.values[i * columns + k] = static_cast<double>(row.product);
      const Long host = column.doubt[i] + 0x1p-52L * std::fabs(value);
      const Long of_output = stored.tiny * totals[i];
      const double reach = upper_end(reaches[i] + stored.unit * row.sizes + of_output + host);
      const Long spread =
          std::hypot(Long{typical[i].spread}, stored.unit / 2 * std::sqrt(row.squares));
      output.bounds[i * columns + k] = is_finite ? Bound{b, sum_down(b, -reach), sum_up(b, reach)}
                                       : is_refuted
                                           ? Bound{b, -model.format.largest, model.format.largest}
                                           : Bound{b, -infinity, infinity, true};
      bands[i * columns + k] = is_finite
                                   ? Band{static_cast<double>(spread),
                                          static_cast<double>(typical[i].slack + host + of_output)}
                                   : Band{infinity, 0};
    }
    const auto own = is_finite ? direct.distance().of(column.residual, column.doubt) : std::nullopt;
    distance = own && distance ? std::optional(std::max(*own, *distance)) : std::nullopt;
  }
  PerRun together{};
  for (std::size_t run = 0; run < sample_runs; ++run) {
    together[run] = deals.front()[run] * deals.front()[run];
  }
  output.typical = typical_band(std::move(bands), together, system.b.size());
  all.tolerance.outputs.push_back(std::move(output));
  all.tolerance.arithmetic = direct.assumption();
  if (solver.method == Solver::Method::any) {
    all.advice = "if the rows of a differ in scale, declaring the method gives a sharper check";
  }
  if (!is_finite_throughout(system.x)) {
    all.notes.emplace_back(
        "x is not finite. That is proven wrong only where the worst rounding cannot make a "
        "singular");
  } else if (distance) {
    Sizes of_x;
    for (const double x : system.x) of_x.add(x, {});
    // So that it is still a bound when it is rounded to three digits.
    all.notes.push_back(
        fmt::format("no element of x is more than {:.3g} from the true solution "
                    "(proven); the largest is {:.3g}",
                    1.01 * *distance, static_cast<double>(of_x.largest)));
  } else {
    all.notes.emplace_back("a is too near to singular for a proven distance from the solution");
  }
  return all;
}

/// Claim: the solver's own residual errs by a sum of each row's terms, and its two norms by sums of
/// n squares, a root and a product. The square of each norm meets at most 2 n + 2 underflows.
Residual of_iterative_solver(const Model& model, RoundingError stored, const LinearSystem& system,
                             const Solver& solver) {
  const std::size_t columns = system.b.size() / system.order;
  const std::vector<Long> totals = row_totals(system, solver);
  const double rtol = solver.rtol.value_or(0);
  const double atol = solver.atol.value_or(0);
  const Long of_norms = 1 + growth(static_cast<double>(system.order + 16) * unit_of(model));
  const Long underflows =
      (1 + rtol) * std::sqrt((2 * static_cast<Long>(system.order) + 2) * model.underflow);
  Output output{"|b - a x|", columns == 1 ? Shape{} : Shape{columns}, Format::f64, {}, {}};
  Residual all;
  Long size = 0;
  for (std::size_t k = 0; k < columns; ++k) {
    const Column column(system, solver, k);
    Long squares = 0;
    Long roundings = 0;
    for (std::size_t i = 0; i < system.order; ++i) {
      const Column::Row& row = column.rows[i];
      const Long own =
          growth((row.terms + 2) * unit_of(model)) * (row.sizes + std::fabs(column.b[i])) +
          stored.unit * row.sizes + stored.tiny * totals[i] +
          (2 * row.terms + 1) * model.underflow + column.doubt[i];
      squares += column.residual[i] * column.residual[i];
      roundings += own * own;
    }
    const Long declared = rtol * std::sqrt(column.of_b.squares) + atol;
    if (!std::isfinite(roundings)) roundings = is_finite_throughout(column.x) ? HUGE_VALL : 0;
    const Long allowed = (declared + underflows) * of_norms + std::sqrt(roundings);
    all.values.push_back(static_cast<double>(std::sqrt(squares)));
    output.bounds.push_back({0, 0, upper_end(allowed)});
    size = std::max({size, std::sqrt(column.of_b.squares), 8 * declared});
  }
  all.tolerance.outputs.push_back(std::move(output));
  all.tolerance.arithmetic =
      fmt::format("an iterative solver that reaches rtol {:g} and atol {:g}", rtol, atol);
  all.tolerance.caveats.emplace_back(
      "a solver that updates its residual may report a smaller one than its x really has");
  // A quarter, as by default, of the residual of x = 0.
  all.need = Need::absolute(static_cast<double>(std::clamp<Long>(size / 4, 0x1p-1022L, 0x1p1023L)));
  return all;
}

}  // namespace

Residual residual_of(const Arithmetic& arithmetic, Formats formats, const LinearSystem& system,
                     const Solver& solver) {
  const DefaultEnvironment environment;
  require_fit(system, solver);
  if (arithmetic.operand || arithmetic.order != Order::any()) {
    throw Error("solve: its bound holds for any order, and takes no narrower operands");
  }
  const Setting& setting = setting_of(arithmetic, formats);
  const Model& model = setting[formats.compute];
  const Format output = arithmetic.output.value_or(formats.compute);
  const RoundingError stored = storing(setting, output);
  Residual all = solver.rtol || solver.atol ? of_iterative_solver(model, stored, system, solver)
                                            : of_direct_solver(model, stored, system, solver);
  all.tolerance.arithmetic =
      describe(arithmetic, formats, {{"", {}, output, {}, {}}}) + "; " + all.tolerance.arithmetic;
  return all;
}

}  // namespace errbound::detail
