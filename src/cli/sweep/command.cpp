#include <array>
#include <iostream>

#include "arithmetic/by_name.hpp"
#include "cli/destination.hpp"
#include "cli/report.hpp"
#include "cli/sweep/plan.hpp"
#include "cli/sweep/write.hpp"
#include "io/atomic_write.hpp"
#include "io/saved/c_text.hpp"

namespace errbound::cli {
namespace {

struct TableForm {
  std::string_view name;
  std::string_view extension;
  std::string (*write)(const Sweep&);
};

constexpr std::array table_forms{
    TableForm{"markdown", ".md", sweep_as_markdown}, TableForm{"csv", ".csv", sweep_as_csv},
    TableForm{"json", ".json", sweep_as_json}, TableForm{"c", ".h", sweep_as_c_header}};

TableForm chosen_form(const Options& options) {
  if (options.json && options.form.value_or("json") != "json") throw Error("give --as or --json");
  if (options.json || options.form || options.destination.empty()) {
    const std::string name = options.form.value_or(options.json ? "json" : "markdown");
    return detail::by_name(table_forms, std::mem_fn(&TableForm::name), name, "form");
  }
  for (const TableForm& form : table_forms) {
    if (options.destination.ends_with(form.extension)) return form;
  }
  throw Error("-o: end the name in .md, .csv, .json or .h, or give --as");
}

}  // namespace

int write_table(const Options& options, const std::function<Sweep()>& sweep) {
  const TableForm form = chosen_form(options);
  const bool to_file = !options.destination.empty() && options.destination != "-";
  if (form.name != "c" && !options.name.empty()) throw Error("--name is for a C header");
  const std::string prefix =
      detail::c_prefix(options.name, to_file ? options.destination : options.kernel);
  if (to_file) require_destination(options);

  Sweep result = sweep();
  result.c_prefix = prefix;
  const std::string text = form.write(result);
  if (to_file) {
    detail::write_atomically(options.destination, text);
  } else {
    std::cout << text;
  }
  if (options.report) save_page(options, sweep_as_page(result));
  return 0;
}

int table_command(const Options& options) {
  return write_table(options, [&] { return run_sweep(options, plan_sweep(options)); });
}

}  // namespace errbound::cli
