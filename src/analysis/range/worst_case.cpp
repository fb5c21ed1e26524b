// Records a kernel, bounds the record on the whole box, bisects it, and looks for a witness.

#include <errbound/analysis/worst_case.hpp>

#include <algorithm>

#include <fmt/format.h>

#include <errbound/io/write_npy.hpp>

#include "analysis/explain.hpp"
#include "analysis/range/linear.hpp"
#include "analysis/range/recording.hpp"
#include "analysis/range/witness.hpp"
#include "number/hash.hpp"

namespace errbound {
namespace detail {
namespace {

/// With more elements in ranges, tensors are summaries from the start.
constexpr double most_listed_inputs = 1 << 14;
constexpr double largest_witness = 1 << 26;

constexpr const char* too_many_paths =
    "the kernel takes too many paths in this range, so there is no bound; min, max, abs, clamp and "
    "select choose without branching";

double elements_in(std::span<const Box* const> boxes) {
  double count = 0;
  for (const Box* box : boxes) count += count_up(element_count(box->shape));
  return count;
}

void set_figures(WorstOutput& output, const range::Figures& figures) {
  range::Deviation error =
      tighter_of(figures.error, {figures.error.largest, figures.relative, 0}, figures.real);
  // Then the relative part adds more at the top of the range than it saves at 0.
  if (!(2 * error.absolute < error.largest)) error = range::Deviation::within(error.largest);
  output.error = error.largest;
  output.relative = figures.relative;
  output.rtol = error.relative;
  output.atol = error.absolute;
  output.lo = figures.real.lo;
  output.hi = figures.real.hi;
  output.may_be_nan = figures.computed.may_be_nan();
  output.may_overflow =
      figures.computed.has_infinity() || (figures.computed.flags & flag::overflow) != 0;
}

void withdraw_bound(WorstOutput& output) {
  set_figures(output, {range::Deviation::within(infinity),
                       infinity,
                       {-infinity, infinity},
                       range::Range::anything(0)});
}

/// Elements on which the worst one does not depend are drawn from their ranges.
std::vector<WitnessInput> inputs_of(const range::Witness& witness, const range::Graph& graph,
                                    std::span<const Box* const> boxes) {
  std::vector<WitnessInput> all;
  for (const Box* box : boxes) {
    all.push_back({box->name.empty() ? fmt::format("in{}", all.size()) : box->name,
                   box->shape,
                   box->format.value_or(graph.setting->declared.storage),
                   {}});
  }
  for (const range::Node& node : graph.nodes) {
    if (node.kind == range::Kind::input) all[node.operands[0]].format = node.format;
  }
  for (std::size_t k = 0; k < all.size(); ++k) {
    for (std::size_t i = 0; i < element_count(all[k].shape); ++i) {
      const double share = static_cast<double>(mixed(k, i) >> 11) * 0x1p-53;
      all[k].values.push_back(
          range::value_at(range::values_for(*boxes[k], i, all[k].format), share, all[k].format));
    }
  }
  for (const auto& [id, value] : witness.inputs) {
    const auto [box, element, unused] = graph.nodes[id].operands;
    std::vector<double>& values = all[box].values;
    if (element == Recording::any_element) {
      std::ranges::fill(values, value);
    } else {
      values[element] = value;
    }
  }
  return all;
}

class Analyser {
 public:
  Analyser(const Arithmetic& arithmetic, const Search& search, std::span<const Box* const> boxes)
      : arithmetic_(arithmetic), search_(search), boxes_(boxes) {}

  /// `blank` has the outputs' names and notes.
  WorstCase operator()(Recording& recording, const Tolerance& blank, bool is_proven) const {
    const DefaultEnvironment environment;
    WorstCase all;
    std::vector<std::vector<range::Id>> elements;
    std::vector<range::Id> every_element;
    for (const Output& output : blank.outputs) {
      all.outputs.push_back({.name = output.name,
                             .shape = output.shape,
                             .format = output.format,
                             .notes = output.notes});
      std::vector<range::Id>& own = elements.emplace_back();
      std::ranges::transform(output.bounds, std::back_inserter(own), Recording::node_of);
      every_element.insert(every_element.end(), own.begin(), own.end());
    }
    if (!is_proven) {
      std::ranges::for_each(all.outputs, withdraw_bound);
      return all;
    }
    range::LinearBounds bounds(recording.graph(), every_element);
    const range::Bisected terms = evaluate_by_terms(recording.graph(), bounds, search_);
    all.boxes = terms.boxes;
    for (std::size_t i = 0; i < elements.size(); ++i) {
      if (!elements[i].empty())
        all.boxes += bound(all.outputs[i], recording.graph(), bounds, elements[i], terms.focus);
    }
    return all;
  }

 private:
  /// Returns how many boxes that took.
  std::size_t bound(WorstOutput& output, const range::Graph& graph, range::LinearBounds& bounds,
                    std::span<const range::Id> elements, const range::Focus& of_terms) const {
    range::Bisected found = bisect(graph, elements, search_);
    found.focus.insert(of_terms.begin(), of_terms.end());
    set_figures(output, found.figures);
    output.budget_ended = found.budget_ended;
    std::vector<std::string>& notes = output.notes;
    const Flags causes = found.figures.computed.flags | found.figures.real.flags;
    std::ranges::move(notes_for(causes, arithmetic_.profile), std::back_inserter(notes));
    if (found.budget_ended)
      notes.emplace_back("the budget ended the search, so more boxes may lower the bound");
    if (found.has_many_inputs && output.error == infinity)
      notes.emplace_back("an element has too many inputs to bisect, so a bound may still exist");
    if (search_.runs == 0 || elements_in(boxes_) > largest_witness) return found.boxes;
    if (const auto witness =
            find_witness(graph, boxes_, found, bounds.gradient(found.worst), search_.runs)) {
      output.reached = witness->error;
      output.witness = inputs_of(*witness, graph, boxes_);
    }
    return found.boxes;
  }

  const Arithmetic& arithmetic_;
  const Search& search_;
  std::span<const Box* const> boxes_;
};

void add_totals(WorstCase& all) {
  static_cast<WorstOutput&>(all) = *std::ranges::max_element(all.outputs, {}, &WorstOutput::error);
  for (const WorstOutput& own : all.outputs) {
    all.relative = std::max(all.relative, own.relative);
    all.rtol = std::max(all.rtol, own.rtol);
    all.atol = std::max(all.atol, own.atol);
    all.lo = std::min(all.lo, own.lo);
    all.hi = std::max(all.hi, own.hi);
    all.may_be_nan = all.may_be_nan || own.may_be_nan;
    all.may_overflow = all.may_overflow || own.may_overflow;
  }
}

/// Nothing if the record is too long.
std::optional<WorstCase> try_recording(const Arithmetic& arithmetic, Formats declared,
                                       const Search& search, std::span<const Box* const> boxes,
                                       const KernelRun& run, bool summarises) {
  const Session session(arithmetic, declared);
  Recording recording(boxes, summarises);
  Evaluation recorded;
  try {
    recorded = recording.follow([&] { return run({arithmetic.output, declared.compute}); });
  } catch (const std::exception&) {
    // After any trouble the kernel has met meaningless values, or has been stopped.
    if (recording.trouble() == Recording::Trouble::none) throw;
    if (recording.trouble() == Recording::Trouble::too_many_paths) throw Error(too_many_paths);
  }
  if (recording.trouble() == Recording::Trouble::too_long) return std::nullopt;
  const bool has_all_paths = recording.trouble() == Recording::Trouble::none;
  const bool reads_bits = recorded.findings.undecided_branch;
  const bool is_proven = has_all_paths && !reads_bits && !recorded.findings.plain_arithmetic;
  Tolerance blank = to_tolerance(std::move(recorded), arithmetic, declared);
  for (Output& output : blank.outputs) {
    if (!has_all_paths) output.notes.emplace_back(too_many_paths);
    if (reads_bits) {
      output.notes.emplace_back(
          "the kernel reads the exponent or the bits of a number that varies, so there is no "
          "bound");
    }
    output.notes.insert(output.notes.end(), blank.caveats.begin(), blank.caveats.end());
  }
  WorstCase all = Analyser(arithmetic, search, boxes)(recording, blank, is_proven);
  all.arithmetic = blank.arithmetic;
  add_totals(all);
  return all;
}

}  // namespace

void require_valid(const Box& box) {
  const std::string name = box.name.empty() ? "between" : box.name;
  if (element_count(box.shape) == 0) throw Error(name + ": there are no elements");
  for (const auto& [lo, hi] : box.ranges) {
    const bool is_finite = std::isfinite(lo) && std::isfinite(hi);
    if (is_finite && lo <= hi) continue;
    throw Error(fmt::format("{}: the range from {} to {} is {}", name, lo, hi,
                            is_finite ? "reversed" : "not finite"));
  }
}

WorstCase worst_case_of(const Arithmetic& arithmetic, Formats declared, const Search& search,
                        std::span<const Box* const> boxes, const KernelRun& run) {
  if (!(search.slack >= 0)) throw Error("worst_case: the slack must be 0 or more");
  for (const Box* box : boxes) {
    if (std::ranges::count(boxes, box) > 1)
      throw Error("worst_case: one range is given twice by way of `as`; make a copy of it");
  }
  const Rounding rounding = arithmetic.profile.rounding;
  declared.direction = rounding == Rounding::any ? Rounding::nearest : rounding;
  for (const bool summarises : {false, true}) {
    if (!summarises && elements_in(boxes) > most_listed_inputs) continue;
    if (auto found = try_recording(arithmetic, declared, search, boxes, run, summarises))
      return std::move(*found);
  }
  throw Error(
      "the kernel has more than 2^23 operations, which is too long to bound for a range; take a "
      "smaller size, or write it on tensors");
}

}  // namespace detail

void save_witness(const std::filesystem::path& directory, const WorstOutput& worst) {
  if (worst.witness.empty()) throw Error("save_witness: there is no witness");
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) throw Error(directory.string() + ": " + error.message());
  for (const WitnessInput& input : worst.witness)
    write_npy(directory / (input.name + ".npy"), input.values, input.shape, input.format);
}

}  // namespace errbound
