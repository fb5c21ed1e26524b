// The forms for programs: CSV and JSON.

#include <fmt/format.h>

#include "cli/json.hpp"
#include "cli/sweep/write.hpp"
#include "io/message.hpp"

namespace errbound::cli {
namespace {

/// An apostrophe keeps a spreadsheet from taking the text for a formula. One that splits at
/// semicolons would start a cell after each, so there too.
std::string csv_text(std::string_view text) {
  std::string field = "\"";
  bool may_start_cell = true;
  for (const char c : detail::inert(text)) {
    if (may_start_cell && std::string_view("=+-@").find(c) != std::string_view::npos) field += '\'';
    may_start_cell = c == ';' || (may_start_cell && (c == ' ' || c == '"'));
    field.append(c == '"' ? 2 : 1, c);
  }
  return field + '"';
}

Json json_figure(double size) { return finite_or_null(rounded_up(size)); }

Json json_limits(AllcloseLimits limits) {
  return {{"rtol", json_figure(limits.rtol)}, {"atol", json_figure(limits.atol)}};
}

}  // namespace

std::string sweep_as_csv(const Sweep& sweep) {
  std::string text =
      "kernel,inputs,output,size,format,compute,result,operand,profile,rounding,order,valid_for,"
      "magnitude,proven_tolerance,proven_rtol,proven_atol,proven_run_rtol,proven_run_atol,"
      "statistical_tolerance,notes\n";
  for (const SweepRow& row : sweep.rows) {
    text += fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},", csv_text(sweep.kernel),
                        csv_text(sweep.inputs), csv_text(row.output), row.size, name(row.storage),
                        name(row.compute), name(row.result), row.operand ? name(*row.operand) : "",
                        csv_text(row.profile), name(row.rounding), to_string(row.order),
                        validity_name(sweep.validity));
    for (const double figure :
         {row.magnitude, row.proven, row.against_truth.rtol, row.against_truth.atol,
          row.against_run.rtol, row.against_run.atol}) {
      text += text_rounded_up(figure) + ',';
    }
    text += fmt::format("{},{}\n", row.typical ? text_rounded_up(*row.typical) : "",
                        csv_text(fmt::format("{}", fmt::join(row.notes, ". "))));
  }
  return text;
}

std::string sweep_as_json(const Sweep& sweep) {
  Json rows = Json::array();
  for (const SweepRow& row : sweep.rows) {
    rows.push_back(
        {{"output", row.output},
         {"size", row.size},
         {"format", name(row.storage)},
         {"compute", name(row.compute)},
         {"result", name(row.result)},
         {"operand", row.operand ? Json(name(*row.operand)) : Json()},
         {"profile", row.profile},
         {"rounding", name(row.rounding)},
         {"order", to_string(row.order)},
         {"valid_for", validity_name(sweep.validity)},
         {"magnitude", json_figure(row.magnitude)},
         {"proven",
          {{"tolerance", json_figure(row.proven)},
           {"against_truth", json_limits(row.against_truth)},
           {"against_run", json_limits(row.against_run)}}},
         {"statistical", row.typical ? Json{{"tolerance", json_figure(*row.typical)}} : Json()},
         {"reached", row.reached ? finite_or_null(*row.reached) : Json()},
         {"notes", row.notes}});
  }
  return json_text({{"kernel", sweep.kernel}, {"inputs", sweep.inputs}, {"rows", rows}});
}

}  // namespace errbound::cli
