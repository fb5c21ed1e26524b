#include "bulk/sums/rows.hpp"

#include "bulk/sums/band.hpp"
#include "bulk/sums/proof.hpp"

namespace errbound::bulk::sums {

std::optional<Tolerance> analyze_rows(const Task& task, const Rows& rows) {
  const Format compute = task.formats.compute;
  if (!holds(compute, Format::f32) || !holds(compute, task.formats.storage) ||
      task.arithmetic.order == Order::source()) {
    return std::nullopt;
  }
  RowProof proof(rows, task.arithmetic.output.value_or(compute), task.with_band);
  const auto prove = [&](const detail::Setting& setting) { return proof.evaluate(setting); };
  const auto band = [&](const detail::Setting& setting, const Output& proven) {
    return bands_of(rows, setting, proven, proof.outlines());
  };
  return analyze(task, {prove, band});
}

}  // namespace errbound::bulk::sums
