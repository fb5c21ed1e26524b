#include <errbound/analysis/audit.hpp>

#include <iostream>

#include "cli/json.hpp"
#include "cli/kernels/catalog.hpp"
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
          {"bugs", bugs},
          {"notes", audit.notes}};
}

}  // namespace

int audit_command(const Options& options) {
  const BuiltIn& kernel = find_kernel(options.kernel);
  Inputs inputs(kernel.name, kernel.parameters, options.parameters);
  const Request request = make_request(options, inputs, Goal::bound);
  const Audit audit =
      detail::audit(subject_of(kernel, request, inputs), {options.rtol, options.atol});
  detail::require_mapped_files_unchanged();
  if (options.json) {
    print(to_json(audit));
  } else {
    std::cout << audit;
  }
  return 0;
}

}  // namespace errbound::cli
