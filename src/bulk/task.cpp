#include "bulk/task.hpp"

#include <utility>

#include <errbound/analysis/analyze.hpp>

#include "analysis/explain.hpp"
#include "analysis/typical.hpp"
#include "bulk/census.hpp"

namespace errbound::bulk {
namespace {

std::optional<Tolerance> prove_as(const Task& task, detail::Formats formats, const Passes& passes) {
  const detail::Session session(task.arithmetic, formats);
  std::optional<detail::Evaluation> evaluation =
      passes.prove(detail::setting_of(task.arithmetic, formats));
  detail::Session::finish();
  if (!evaluation) return std::nullopt;
  detail::name_outputs(evaluation->outputs);
  return detail::to_tolerance(std::move(*evaluation), task.arithmetic, formats);
}

}  // namespace

std::optional<Tolerance> analyze(const Task& task, const Passes& passes) {
  const detail::DefaultEnvironment environment;
  std::optional<Tolerance> tolerance = prove_as(task, task.formats, passes);
  if (!tolerance || !task.with_band) return tolerance;
  if (tolerance->undecided_branch) return tolerance;
  Output& output = tolerance->outputs.front();
  const Census census(output);
  if (task.need && tolerance->unordered_sum.terms >= detail::long_sum &&
      census.misses(*task.need)) {
    detail::Formats as_trees = task.formats;
    as_trees.sums_as_trees = true;
    if (const auto advice = prove_as(task, as_trees, passes)) {
      tolerance->unordered_sum.tolerances_as_tree = {
          Census(advice->outputs.front()).tolerance_of_most()};
    }
  }
  if (census.inexact() == 0) return tolerance;
  const detail::Session session(task.arithmetic, task.formats);
  std::optional<Bands> bands =
      passes.band(detail::setting_of(task.arithmetic, task.formats), output);
  if (!bands) return std::nullopt;
  output.typical =
      detail::typical_band(std::move(bands->elements), bands->squares, census.inexact());
  return tolerance;
}

}  // namespace errbound::bulk
