#include <algorithm>
#include <set>
#include <tuple>
#include <vector>

#include <fmt/core.h>
#include <boost/crc.hpp>

#include "cli/sweep/write.hpp"
#include "io/saved/c_text.hpp"
#include "rules/nearest.hpp"

namespace errbound::cli {
namespace {

constexpr std::string_view c_preamble = R"(// Tolerances of {kernel}, from `errbound table`.
// Inputs: {inputs}
// {validity}
// Each function gives the row for one size. A figure that has no proof is -1, and so is every
// figure of a size that is not in the table: no result passes them.

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)
{pragma}typedef ulong {prefix}_size;
#else
typedef unsigned long long {prefix}_size;
#endif

#ifdef __CUDACC__
#define ERRBOUND_FUNCTION_{prefix} static inline __host__ __device__
#else
#define ERRBOUND_FUNCTION_{prefix} static inline
#endif

typedef struct {{
  // 1 if the table has this size.
  int found;
  // 1 for all inputs in the stated ranges, 0 only for the data set.
  int valid_for_range;
  // Proven: |true| <= magnitude, and |got - true| <= tolerance.
  {real} magnitude, tolerance;
  // Proven: |got - true| <= atol + rtol |true|, with true as a double. A float is another run.
  {real} rtol, atol;
  // Proven: |got - other| <= run_atol + run_rtol |other|, for another run in this arithmetic.
  {real} run_rtol, run_atol;
  // Statistical: what rounding does in practice. It proves nothing.
  {real} typical;
}} {prefix}_row;
)";

/// A literal that is at least `size` however it is rounded, and that no flush makes zero.
std::string c_figure(double size, Format type) {
  if (size == 0) return "0";
  const double held =
      detail::round_to(type, {std::max(size, info(type).smallest_normal)}, Rounding::up);
  if (!(rounded_up(held) <= info(type).largest)) return "-1";
  return text_rounded_up(held) + (type == Format::f32 ? "f" : "");
}

std::string c_row(const Sweep& sweep, const SweepRow& row, Format type) {
  std::string figures;
  const auto add_pair = [&](AllcloseLimits limits) {
    const std::string rtol = c_figure(limits.rtol, type);
    const std::string atol = c_figure(limits.atol, type);
    figures += rtol == "-1" || atol == "-1" ? "-1, -1, " : rtol + ", " + atol + ", ";
  };
  add_pair(row.against_truth);
  add_pair(row.against_run);
  std::string code;
  for (const std::string& note : row.notes) code += "  // " + detail::c_literal(note) + '\n';
  return code + fmt::format(
                    "  if (size == {}) {{\n    const {}_row row = {{1, {:d}, {}, {}, {}{}}};\n"
                    "    return row;\n  }}\n",
                    row.size, sweep.c_prefix, sweep.validity == Validity::range,
                    c_figure(row.magnitude, type), c_figure(row.proven, type), figures,
                    row.typical ? c_figure(*row.typical, type) : "-1");
}

/// The rows that differ only in their size. Two profiles may have one name, so a series also ends
/// where the sizes start again.
std::vector<std::vector<const SweepRow*>> series_of(const Sweep& sweep) {
  const auto key = [](const SweepRow& row) {
    return std::tie(row.output, row.storage, row.profile, row.order);
  };
  std::vector<std::vector<const SweepRow*>> all;
  for (const SweepRow& row : sweep.rows) {
    const auto found = std::find_if(all.begin(), all.end(), [&](const auto& series) {
      return key(*series.back()) == key(row) && series.back()->size < row.size;
    });
    (found == all.end() ? all.emplace_back() : *found).push_back(&row);
  }
  return all;
}

}  // namespace

std::string sweep_as_c_header(const Sweep& sweep) {
  const std::string& prefix = sweep.c_prefix;
  // Many OpenCL devices have no doubles, unless the kernel itself uses them.
  const bool has_doubles = sweep.any([](const SweepRow& row) { return row.result == Format::f64; });
  const Format type = has_doubles ? Format::f64 : Format::f32;
  const bool has_sample = sweep.validity == Validity::sample;
  std::string code = fmt::format(
      c_preamble, fmt::arg("kernel", detail::c_literal(sweep.kernel)),
      fmt::arg("inputs", detail::c_literal(sweep.inputs)),
      fmt::arg("validity", has_sample ? "They are proven only for this data set."
                                      : "They are proven for all inputs in these ranges."),
      fmt::arg("prefix", prefix), fmt::arg("real", has_doubles ? "double" : "float"),
      fmt::arg("pragma", has_doubles ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : ""));

  std::set<std::string> names;
  for (const std::vector<const SweepRow*>& series : series_of(sweep)) {
    const SweepRow& first = *series.front();
    const std::string stem = detail::c_identifier(
        fmt::format("{} {} {} {} {}", prefix, sweep.has_several_outputs() ? first.output : "",
                    name(first.storage), first.profile, to_string(first.order)));
    std::string function = stem;
    for (int copy = 2; !names.insert(function).second; ++copy) {
      function = fmt::format("{}_{}", stem, copy);
    }
    code += fmt::format(
        "\n// Output {}: {}, profile {}, rounding {}, order {}.\n"
        "ERRBOUND_FUNCTION_{prefix} {prefix}_row {function}({prefix}_size size) {{\n"
        "  const {prefix}_row none = {{0, 0, -1, -1, -1, -1, -1, -1, -1}};\n",
        detail::c_literal(first.output), describe_formats(first), detail::c_literal(first.profile),
        name(first.rounding), to_string(first.order), fmt::arg("prefix", prefix),
        fmt::arg("function", function));
    for (const SweepRow* row : series) code += c_row(sweep, *row, type);
    code += "  return none;\n}\n";
  }
  // With the contents in the guard, two tables of one name clash instead of hiding each other.
  boost::crc_32_type checksum;
  checksum.process_bytes(code.data(), code.size());
  code.insert(code.find("\n#if ") + 1,
              fmt::format("#ifndef {0}\n#define {0}\n\n",
                          fmt::format("ERRBOUND_TABLE_{}_{:08X}", prefix, checksum.checksum())));
  return code + "\n#endif\n";
}

}  // namespace errbound::cli
