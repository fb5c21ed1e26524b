
#include "analysis/iterate/progress.hpp"

namespace errbound::detail {

Evaluation run_sampled(const Iteration& iteration, Start start, const Schedule& schedule) {
  const Target target = iteration.target;
  const Advance<Sample> advance = iteration.sampled();
  start.ranges.clear();  // As a rule, a device goes on from the very values that it stored.
  std::vector<State<Sample>> state = start_state<Sample>(target, start);
  Evaluation evaluation;
  std::size_t step = start.step;
  for (const std::size_t wanted : schedule.steps()) {
    for (; step < wanted; ++step) {
      advance(step, state);
      if (is_stored(iteration, schedule, step + 1)) store_state(target, state);
    }
    Gathered& gathered = evaluation.outputs.emplace_back();
    for (const State<Sample>& x : state) {
      gathered.output.bounds.push_back(Rules<Sample>::bound(target, x));
      gathered.output.typical.elements.push_back(
          SampleRules::store(target, iteration.output(), x, gathered.squares));
    }
  }
  evaluation.findings = Session::finish();
  return evaluation;
}

}  // namespace errbound::detail
