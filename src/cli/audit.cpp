#include <errbound/analysis/audit.hpp>

#include <iostream>
#include <optional>
#include <string>
#include <utility>

#include "cli/json.hpp"
#include "cli/kernels/catalog.hpp"
#include "cli/replay_budget.hpp"
#include "io/mapping.hpp"

namespace errbound::cli {
namespace {

Json to_json(const Audit& audit) {
  Json bugs = Json::array();
  for (const PlantedBug& bug : audit.bugs) {
    bugs.push_back({{"name", bug.name},
                    {"max_error", json_number(bug.max_error)},
                    {"let_through", bug.let_through},
                    {"verdict", name(bug.verdict)}});
  }
  return {{"arithmetic", audit.arithmetic},
          {"rtol", audit.tolerance.rtol},
          {"atol", audit.tolerance.atol},
          {"false_alarms", name(audit.false_alarms)},
          {"count", audit.count},
          {"below_proven", audit.below_proven},
          {"below_typical", audit.below_typical},
          {"rejected", audit.rejected},
          {"bugs", bugs}};
}

}  // namespace

int audit_command(const Options& options) {
  const BuiltIn& kernel = find_kernel(options.kernel);
  Inputs inputs(kernel.name, kernel.parameters, options.parameters);
  const Request request = make_request(options, inputs, Goal::bound);
  std::optional<ReplayBudget> budget;
  const detail::Subject unlimited = subject_of(kernel, request, inputs);
  detail::Subject subject = unlimited;
  // An audit analyses once, before its replays.
  subject.analyze = [&](const Arithmetic&) {
    Outcome outcome = kernel.run(request, inputs);
    budget.emplace(outcome, options.all_replays);
    return std::move(outcome.tolerance);
  };
  subject.replay = [&](const detail::Fault& fault) {
    return budget->limit(unlimited).replay(fault);
  };
  const Audit audit = detail::audit(subject, {options.rtol, options.atol});
  const std::optional<std::string> note = budget->note("bugs were not planted");
  detail::require_mapped_files_unchanged();
  if (options.json) {
    Json json = to_json(audit);
    json["notes"] = note ? Json::array({*note}) : Json::array();
    print(json);
  } else {
    std::cout << audit;
    if (note) std::cout << "\n  note        " << *note << '\n';
  }
  return 0;
}

}  // namespace errbound::cli
