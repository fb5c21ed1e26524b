#include "bulk/softmax/softmax.hpp"

#include "bulk/softmax/band.hpp"
#include "bulk/softmax/proof.hpp"
#include "bulk/softmax/row.hpp"

namespace errbound::bulk::softmax {

std::optional<Tolerance> analyze(const Task& task, const Problem& problem) {
  if (element_count(problem) == 0) return std::nullopt;
  const Format output = task.arithmetic.output.value_or(task.formats.compute);
  const std::optional<Rules> rules =
      rules_of(detail::setting_of(task.arithmetic, task.formats), output, problem);
  if (!rules) return std::nullopt;
  return bulk::analyze(
      task, {[&](const detail::Setting& setting) { return prove(setting, *rules, problem); },
             [&](const detail::Setting& setting, const Output&) {
               return band_of(setting, *rules, problem);
             }});
}

}  // namespace errbound::bulk::softmax
