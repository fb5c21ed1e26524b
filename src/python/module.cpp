// The extension errbound._core. _core.pyi declares it for Python.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <concepts>
#include <exception>
#include <list>

#include <errbound/analysis/audit.hpp>
#include <errbound/analysis/solve.hpp>
#include <errbound/analysis/verify.hpp>
#include <errbound/io/html_report.hpp>
#include <errbound/io/profile_file.hpp>
#include <errbound/io/saved_tolerance.hpp>

#include "analysis/ranks.hpp"
#include "python/program.hpp"
#include "rules/nearest.hpp"
#include "tensor/progress.hpp"

namespace errbound::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

using Numbers = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using Doubles = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;
using Indices = nb::ndarray<const std::int64_t, nb::c_contig, nb::device::cpu>;
using Text = std::optional<std::string>;

detail::tuned::Stored stored(const Numbers& array) {
  if (array.dtype() == nb::dtype<float>()) {
    return std::span(static_cast<const float*>(array.data()), array.size());
  }
  if (array.dtype() != nb::dtype<double>()) throw Error("an array must be float32 or float64");
  return std::span(static_cast<const double*>(array.data()), array.size());
}

std::optional<Format> format_if(const Text& text) {
  return text ? std::optional(parse_format(*text)) : std::nullopt;
}

/// Runs `work` without the GIL. `show` gets the terms so far, and Ctrl-C ends the work.
template <std::invocable Work>
auto watched(const nb::callable& show, const Work& work) {
  // No std::exception, which a replay would take for the kernel's refusal of its fault.
  struct Interruption {
    std::exception_ptr cause;
  };
  try {
    const nb::gil_scoped_release released;
    const detail::tuned::Progress progress([&](std::uint64_t terms) {
      const nb::gil_scoped_acquire acquired;
      try {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        show(terms);
      } catch (const nb::python_error&) {
        throw Interruption{std::current_exception()};  // NOLINT(hicpp-exception-baseclass)
      }
    });
    return work();
  } catch (const Interruption& interruption) {
    std::rethrow_exception(interruption.cause);
  }
}

/// An output's name, its result, the format of that, and whether it is indices of the output.
using Given = std::tuple<std::string, Numbers, std::string, bool>;

/// Results beside the tolerance that judges them. It refers to both.
class Submission {
 public:
  Submission(const Tolerance& tolerance, const std::vector<Given>& all) : tolerance_(&tolerance) {
    for (const auto& [name, array, format, is_indices] : all) {
      const Shape shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
      const auto result_of = [&, own = parse_format(format)](auto values) {
        return Result(Result::Values(values), own).shaped(shape);
      };
      if (!is_indices) {
        results_.push_back(std::visit(result_of, stored(array)).named(name));
        continue;
      }
      if (!with_ranks_) tolerance_ = &with_ranks_.emplace(tolerance);
      Output& output = *std::ranges::find(with_ranks_->outputs, name, &Output::name);
      detail::Ranking own =
          detail::ranking(output, std::get<std::span<const double>>(stored(array)), shape);
      output = std::move(own.output);
      const std::span<const double> chosen = chosen_.emplace_back(std::move(own.chosen));
      results_.push_back(result_of(chosen).named(output.name));
    }
  }
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;

  const Tolerance& tolerance() const { return *tolerance_; }
  std::span<const Result> results() const { return results_; }
  bool has_indices() const { return with_ranks_.has_value(); }

 private:
  const Tolerance* tolerance_;
  std::optional<Tolerance> with_ranks_;
  std::list<std::vector<double>> chosen_;
  std::vector<Result> results_;
};

Profile profile_of(const std::string& name, bool is_file) {
  return is_file ? read_profile(name) : profile(name);
}

void start_program(Program* self, const std::string& profile_name, bool is_file,
                   const std::string& order, const Text& operand, bool tf32,
                   const std::string& compute, const std::string& storage, bool is_large) {
  Arithmetic arithmetic(profile_of(profile_name, is_file), parse_order(order));
  arithmetic.operand = format_if(operand);
  for (TensorCore& core : arithmetic.profile.tensor_cores) {
    // Only the last of several is for fp8.
    const bool is_wide = &core == &arithmetic.profile.tensor_cores.front();
    const int bits = info(is_wide ? Format::tf32 : Format::e4m3).precision;
    if (!tf32 || !is_wide) core.factor_bits = std::min(core.factor_bits, bits);
  }
  const auto tuning = is_large ? detail::Tuning::always : detail::Tuning::when_large;
  new (self) Program{
      arithmetic,
      {.compute = parse_format(compute), .storage = parse_format(storage), .tuning = tuning}};
}

void declare(Program& self, std::optional<std::size_t> blocks, const Text& partials,
             std::optional<std::uint64_t> stores, std::size_t conv) {
  if (blocks) self.algorithms.blocks = static_cast<BlockFormat>(*blocks);
  if (partials) self.algorithms.partials = Partials{parse_format(*partials), stores};
  self.algorithms.conv = static_cast<ConvAlgorithm>(conv);
}

nb::dict as_dict(const WorstOutput& own) {
  nb::dict witness;
  for (const WitnessInput& input : own.witness) {
    const nb::ndarray<nb::numpy, const double> values(input.values.data(), input.shape.size(),
                                                      input.shape.data());
    witness[input.name.c_str()] = nb::cast(values, nb::rv_policy::copy);
  }
  nb::dict all;
  all["name"] = own.name;
  all["error"] = own.error;
  all["relative"] = own.relative;
  all["rtol"] = own.rtol;
  all["atol"] = own.atol;
  all["lo"] = own.lo;
  all["hi"] = own.hi;
  all["may_be_nan"] = own.may_be_nan;
  all["may_overflow"] = own.may_overflow;
  all["reached"] = own.reached;
  all["witness"] = witness;
  all["budget_ended"] = own.budget_ended;
  all["notes"] = own.notes;
  return all;
}

/// The text, and the figures of all outputs together and then of each.
std::tuple<std::string, nb::list> find_worst_case(const Program& self, std::size_t boxes,
                                                  double slack, std::size_t runs) {
  const WorstCase worst = [&] {
    const nb::gil_scoped_release released;
    return worst_case(self, {boxes, slack, runs});
  }();
  nb::list figures;
  figures.append(as_dict(worst));
  for (const WorstOutput& own : worst.outputs) figures.append(as_dict(own));
  return {to_string(worst), figures};
}

void add_instruction(Program& self, const std::string& operation, const Shape& shape,
                     const std::vector<std::optional<std::size_t>>& operands,
                     const std::vector<Indices>& integers, const std::vector<double>& numbers,
                     const Text& format, const std::optional<Numbers>& values) {
  Instruction own{operation, shape, operands, {}, numbers, format_if(format), {}};
  for (const Indices& list : integers) own.integers.emplace_back(list.data(), list.size());
  if (values) own.values = stored(*values);
  if (operation == "between") {
    own.box = std::make_shared<const detail::Box>(
        detail::Box{shape,
                    {{numbers.at(0), numbers.at(1)}},
                    "in" + std::to_string(integers.at(0).data()[0]),
                    own.format});
  }
  self.owners.push_back(
      std::make_shared<std::pair<std::vector<Indices>, std::optional<Numbers>>>(integers, values));
  self.instructions.push_back(std::move(own));
}

/// Returns whether the time was enough.
bool add_causes(const Program& self, Report& report, const Tolerance& tolerance,
                const std::vector<Given>& given, double seconds, const nb::callable& show) {
  const auto is_late = [seconds, start = std::chrono::steady_clock::now()] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() >
           seconds;
  };
  bool is_whole = true;
  detail::Subject subject = subject_of(self);
  subject.replay = [&, own = subject.replay](const detail::Fault& fault) {
    is_whole = is_whole && !is_late();
    if (!is_whole) throw Error("no time is left");  // The search then leaves that fault out.
    return own(fault);
  };
  watched(show, [&] {
    const Submission own(tolerance, given);
    if (!own.has_indices()) detail::add_causes(report, subject, tolerance, own.results());
  });
  return is_whole;
}

void bind_program(nb::module_& module) {
  nb::class_<Program>(module, "Program")
      .def("__init__", start_program, "profile"_a, "is_file"_a, "order"_a, "operand"_a.none(),
           "tf32"_a, "compute"_a, "storage"_a, "is_large"_a)
      .def("declare", declare, "blocks"_a.none(), "partials"_a.none(), "stores"_a.none(), "conv"_a)
      .def("add", add_instruction, "operation"_a, "shape"_a, "operands"_a, "integers"_a,
           "numbers"_a, "format"_a.none(), "values"_a.none())
      .def("give",
           [](Program& self, const std::string& name, std::size_t instruction,
              const std::string& format) {
             self.outputs.push_back({name, instruction, parse_format(format)});
           })
      .def(
          "analyze",
          [](const Program& self, std::optional<Need> need, const nb::callable& show) {
            return watched(show, [&] { return analyze(self, self.arithmetic, need); });
          },
          "need"_a.none(), "show"_a)
      .def("worst_case", find_worst_case, "boxes"_a, "slack"_a, "runs"_a)
      .def("add_causes", add_causes)
      .def("audit", [](const Program& self, double rtol, double atol, const nb::callable& show) {
        return watched(show, [&] { return detail::audit(subject_of(self), {rtol, atol}); });
      });
}

void bind_tolerance(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> released;
  nb::class_<Need>(module, "Need")
      .def(nb::init<>())
      .def_static("absolute", &Need::absolute)
      .def_static("percent", &Need::percent);
  nb::class_<Output>(module, "Output")
      .def_ro("name", &Output::name)
      .def_ro("shape", &Output::shape)
      .def_prop_ro("format", [](const Output& self) { return name(self.format); })
      .def_prop_ro(
          "is_exact",
          [](const Output& self) { return std::ranges::all_of(self.bounds, detail::is_exact); })
      .def(
          "bounds",
          [](const Output& self) {
            constexpr std::int64_t stride = sizeof(Bound) / sizeof(double);
            return nb::ndarray<nb::numpy, const double>(self.bounds.data(), {self.bounds.size(), 3},
                                                        nb::handle(), {stride, 1});
          },
          nb::rv_policy::reference_internal);
  nb::class_<Tolerance>(module, "Tolerance")
      .def_ro("arithmetic", &Tolerance::arithmetic)
      .def_ro("outputs", &Tolerance::outputs)
      .def_prop_ro("longest_sum", [](const Tolerance& self) { return self.unordered_sum.terms; })
      .def("drop_band",
           [](Tolerance& self, const std::string& note) {
             for (Output& output : self.outputs) output.typical = {};
             self.outputs.front().notes.push_back(note);
           })
      .def("add_to_arithmetic",
           [](Tolerance& self, const std::string& words) { self.arithmetic += words; })
      .def(
          "check",
          [](const Tolerance& self, const std::vector<Given>& given, Need need) {
            const Submission own(self, given);
            return check(own.tolerance(), own.results(), need);
          },
          released)
      .def(
          "html",
          [](const Tolerance& self, const std::vector<Given>& given, const Report& report) {
            const Submission own(self, given);
            return to_html(own.tolerance(), own.results(), report);
          },
          released)
      .def(
          "save",
          [](const Tolerance& self, const std::filesystem::path& path, const std::string& kernel) {
            save_tolerance(path, self, {kernel});
          },
          released)
      .def_static("load", load_tolerance, released);
}

/// With `places`, the rows and the columns of a's entries, a is sparse.
detail::Residual residual_of(const std::string& profile_name, bool is_file,
                             const std::string& compute, const std::string& output,
                             const Doubles& a, const Doubles& b, const Doubles& x,
                             const std::vector<Indices>& places, std::size_t method,
                             std::optional<double> growth, std::optional<double> rtol,
                             std::optional<double> atol) {
  const auto all = [](const auto& array) { return std::span(array.data(), array.size()); };
  const nb::gil_scoped_release released;
  Arithmetic arithmetic(profile_of(profile_name, is_file));
  arithmetic.output = parse_format(output);
  const std::size_t order = b.shape(0);
  std::optional<Sparsity> sparsity;
  if (!places.empty()) sparsity.emplace(Shape{order, order}, all(places[0]), all(places[1]));
  return detail::residual_of(
      arithmetic, {parse_format(compute), parse_format(compute)}, {order, all(a), all(b), all(x)},
      {static_cast<Solver::Method>(method), growth, rtol, atol, sparsity ? &*sparsity : nullptr});
}

void bind_solve(nb::module_& module) {
  nb::class_<detail::Residual>(module, "Residual")
      .def_static("of", residual_of, "profile"_a, "is_file"_a, "compute"_a, "output"_a, "a"_a,
                  "b"_a, "x"_a, "places"_a, "method"_a, "growth"_a.none(), "rtol"_a.none(),
                  "atol"_a.none())
      .def("report", &detail::Residual::report, "need"_a.none())
      .def("html", [](const detail::Residual& self, const Report& report) {
        const std::array results{Result(Result::Values(std::span(self.values)), Format::f64)
                                     .named(self.tolerance.outputs.front().name)};
        return to_html(self.tolerance, std::span<const Result>(results), report);
      });
}

void bind_reports(nb::module_& module) {
  nb::class_<Element>(module, "Element")
      .def_ro("output", &Element::output)
      .def_ro("shape", &Element::shape)
      .def_ro("index", &Element::index)
      .def_ro("got", &Element::got)
      .def_prop_ro("bound", [](const Element& self) {
        return std::tuple(self.bound.reference, self.bound.lo, self.bound.hi);
      });
  nb::class_<Report>(module, "Report")
      .def_prop_ro("verdict", [](const Report& self) { return name(self.verdict); })
      .def_prop_ro("basis", [](const Report& self) { return name(self.basis); })
      .def_prop_ro("power", [](const Report& self) { return self.power.error; })
      .def_ro("count", &Report::count)
      .def_ro("violations", &Report::violations)
      .def_ro("max_tolerance", &Report::max_tolerance)
      .def_ro("worst", &Report::worst)
      .def_rw("causes", &Report::causes)
      .def_rw("notes", &Report::notes)
      .def("__str__", [](const Report& self) { return to_string(self); });
  nb::class_<PlantedBug>(module, "PlantedBug")
      .def_ro("name", &PlantedBug::name)
      .def_ro("max_error", &PlantedBug::max_error)
      .def_ro("let_through", &PlantedBug::let_through)
      .def_prop_ro("verdict", [](const PlantedBug& self) { return name(self.verdict); });
  const auto audit_text = [](const Audit& self) { return to_string(self); };
  nb::class_<Audit>(module, "Audit")
      .def_prop_ro("false_alarms", [](const Audit& self) { return name(self.false_alarms); })
      .def_ro("bugs", &Audit::bugs)
      .def_ro("notes", &Audit::notes)
      .def("__str__", audit_text)
      .def("__repr__", audit_text);
}

}  // namespace

NB_MODULE(_core, module) {
  nb::set_leak_warnings(false);  // Python need not free a report that lives until it exits.
  const nb::exception<Error> error(module, "Error");
  error.attr("__module__") = "errbound";
  module.attr("version") = ERRBOUND_VERSION;
  module.def("holds", [](const std::string& format, double value) {
    return detail::round_to(parse_format(format), {value}, Rounding::nearest) == value;
  });
  module.attr("block_formats") =
      std::vector<std::string_view>(block_format_names.begin(), block_format_names.end());
  bind_reports(module);
  bind_tolerance(module);
  bind_program(module);
  bind_solve(module);
}

}  // namespace errbound::python
