// Replays other explanations of a result, and names those that fit.

#include <algorithm>
#include <cmath>
#include <iterator>

#include <fmt/core.h>

#include <errbound/analysis/verify.hpp>

#include "analysis/inquiry.hpp"
#include "number/nearest.hpp"

namespace errbound::detail {
namespace {

using Lines = std::vector<std::string>;

class CauseSearch {
 public:
  CauseSearch(const Inquiry& inquiry, const Encounters& met)
      : inquiry_(inquiry), subject_(inquiry.subject()), met_(met) {}

  /// The faults whose replays give the result, element by element.
  Lines matching() {
    using enum Fault::Kind;
    // Narrow formats lose tiny values too, so they would fit as well.
    if (met_.subnormals && try_fault({.kind = flush}, "; declare a profile that may flush"))
      return lines_;
    // Whatever leaves little of a result would fit one that was never written.
    if (is_all_zeros()) return lines_;
    for (const Format format : narrower_formats(subject_)) {
      if (!try_narrow_values(format, Rounding::nearest)) try_narrow_values(format, Rounding::zero);
      if (!try_narrow_output(format, Rounding::nearest)) try_narrow_output(format, Rounding::zero);
      try_narrow_sums(format);
    }
    if (met_.steps) {
      if (*met_.steps > 0) try_fault({.kind = steps, .extra_steps = -1});
      try_fault({.kind = steps, .extra_steps = 1});
    }
    return lines_;
  }

  /// Narrow sums in an order that no replay had.
  const Lines& by_size() const { return by_size_; }

 private:
  bool is_all_zeros() const {
    for (const Evidence& own : inquiry_.evidence()) {
      for (std::size_t i = 0; i < own.size(); ++i) {
        if (own[i].value.rank() != 0) return false;
      }
    }
    return true;
  }

  bool try_fault(const Fault& fault, const std::string& advice = "") {
    return try_replay(fault, inquiry_.replay(fault), advice);
  }

  bool try_replay(const Fault& fault, const std::optional<Replay>& replay,
                  const std::string& advice) {
    if (!inquiry_.matches(replay)) return false;
    lines_.push_back("the result matches " + describe(fault, met_) + advice);
    return true;
  }

  bool try_narrow_values(Format format, Rounding rounding) {
    // Hardware truncates only where that is to drop the low bits of a float.
    if (rounding == Rounding::zero && format != Format::tf32 && format != Format::bf16)
      return false;
    const std::string advice =
        fmt::format("; if that is meant, declare {} as the operand format", name(format));
    return (met_.products && try_fault({Fault::Kind::operands, format, rounding}, advice)) ||
           (!holds(format, subject_.formats.storage) &&
            try_fault({Fault::Kind::inputs, format, rounding}));
  }

  /// Whether each element could have been held in the format on its way to the output.
  bool could_come_from(Format format) const {
    for (const Evidence& own : inquiry_.evidence()) {
      if (holds(format, own.output().format)) continue;
      for (std::size_t i = 0; i < own.size(); ++i) {
        if (!own[i].value.is_finite() || is_exact(own.output()[i])) continue;
        const double held = stored_in(own.output().format, stored_in(format, own[i].value.value()));
        if (distance(own[i], Bits(held)).rank() != 0) return false;
      }
    }
    return true;
  }

  bool try_narrow_output(Format format, Rounding rounding) {
    const auto is_declared = [&](const Evidence& own) {
      const Format output = own.output().format;
      return holds(format, output) && (rounding == Rounding::nearest || format != output);
    };
    const std::vector<Evidence>& all = inquiry_.evidence();
    if (format == Format::tf32 || std::all_of(all.begin(), all.end(), is_declared) ||
        !could_come_from(format)) {
      return false;
    }
    Fit fit;
    for (const Evidence& own : all) {
      fit.add(own.fit([&](std::size_t i) {
        // Earlier roundings may tip an element over to the next value.
        const double reference = own.reference(i).value();
        const double gap = info(format).epsilon * std::fabs(reference);
        const double reach = std::min(own.allowance(i).value(), gap / 8);
        const Bits lower(round_to(format, {reference - reach}, rounding));
        const Bits upper(round_to(format, {reference + reach}, rounding));
        const bool is_lower = distance(own[i], lower).rank() < distance(own[i], upper).rank();
        return Prediction{is_lower ? lower : upper, own.allowance(i)};
      }));
    }
    if (!inquiry_.is_telling(fit)) return false;
    lines_.push_back(
        rounding == Rounding::zero
            ? fmt::format("the result matches the reference truncated to {}", name(format))
            : fmt::format("the result matches the reference rounded to {0}; if that is meant, "
                          "declare {0} as "
                          "the output format",
                          name(format)));
    return true;
  }

  void try_narrow_sums(Format format) {
    if (format == Format::tf32) return;
    const std::string advice =
        fmt::format("; if that is meant, declare {} as the format of the operations", name(format));
    Fault sums{.kind = Fault::Kind::accumulator,
               .format = format,
               .named_sums_only = has_named_sums(met_)};
    const bool is_held = could_come_from(format);
    const std::optional<Replay> replay =
        met_.longest_sum > 1 ? inquiry_.replay(sums) : std::nullopt;
    if (try_replay(sums, replay, advice)) return;
    if (is_held && try_fault({Fault::Kind::operations, format}, advice)) return;
    if (!replay || !is_as_wrong_as(*replay)) return;
    const std::string name = describe(sums, met_);
    for (sums.lanes = 4; sums.named_sums_only && sums.lanes <= 32; sums.lanes *= 2) {
      if (try_fault(sums, advice)) return;
    }
    // Other bugs have errors of that size too, but they leave no results with so few bits.
    const auto is_wider = [format](const Evidence& own) {
      return !holds(format, own.output().format) && own.output().bounds.size() >= 4;
    };
    if (is_held && std::any_of(inquiry_.evidence().begin(), inquiry_.evidence().end(), is_wider)) {
      by_size_ = {fmt::format("the errors are of the size that {} gives, in another order", name)};
    }
  }

  /// Whether the result's errors are about as large as a replay's. A tree errs far less than a
  /// serial sum.
  bool is_as_wrong_as(const Replay& replay) const {
    double theirs = 0;
    double ours = 0;
    for (const Evidence& own : inquiry_.evidence()) {
      const Output& values = inquiry_.part_of(replay, own).output;
      for (std::size_t i = 0; i < own.size(); ++i) {
        if (!own.reference(i).is_finite()) continue;
        ours += distance(own[i], own.reference(i)).value();
        theirs += distance(Bits(values[i].reference), own.reference(i)).value();
      }
    }
    return std::isfinite(theirs) && ours <= 4 * theirs && 64 * ours >= theirs;
  }

  const Inquiry& inquiry_;
  const Subject& subject_;
  const Encounters& met_;
  Lines lines_;
  Lines by_size_;
};

/// The other declarations under which the result passes. They predict no values, so they only count
/// where nothing else fits.
Lines other_declarations(const Subject& subject, const Encounters& met,
                         std::span<const Result> results) {
  const Arithmetic& declared = subject.arithmetic;
  Lines lines;
  const auto passes = [&](const Arithmetic& other, const std::string& cause) {
    try {
      if (!check(subject.analyze(other), results)) return false;
    } catch (const OverBudget&) {
      return false;
    }
    lines.push_back(cause);
    return true;
  };
  const auto passes_under = [&](std::string_view name, std::string_view cause) {
    Arithmetic other = declared;
    other.profile = profile(name);
    other.profile.rounding = declared.profile.rounding;
    return passes(other, fmt::format("{}: the result passes under profile {}", cause, name));
  };
  Arithmetic other = declared;
  other.order = Order::any();
  if (declared.order != Order::any() &&
      passes(other, "another order of summation: the result passes under order any")) {
    return lines;
  }
  if (met.functions && !declared.profile.rewrites_formulas) {
    if (declared.profile.name != "portable" &&
        passes_under("portable", "less accurate functions")) {
      return lines;
    }
    for (const std::string_view name : {"cuda-fast", "opencl-fast", "fast-math"}) {
      if (passes_under(name, "fast-math functions")) return lines;
    }
  }
  const Format storage = subject.formats.storage;
  if (met.products && declared.profile.tensor_cores.empty() && !holds(storage, Format::f32)) {
    const bool is_fp8 = storage == Format::e4m3 || storage == Format::e5m2;
    if (passes_under(is_fp8 ? "tensor-core-fp8" : "tensor-core", "tensor cores")) return lines;
  }
  return lines;
}

}  // namespace

void add_causes(Report& report, const Subject& subject, const Tolerance& tolerance,
                std::span<const Result> results) {
  if (!needs_a_cause(report) || !subject.replay) return;
  const DefaultEnvironment environment;
  const Inquiry inquiry(subject, tolerance, results);
  const std::optional<Replay> right = inquiry.replay({});
  // A narrow output and another order need no replay.
  const Encounters met = right ? right->met : Encounters();
  CauseSearch search(inquiry, met);
  Lines lines = search.matching();
  if (lines.empty() && right) lines = lost_terms(inquiry, *right);
  const auto has_pattern = [](const Evidence& own) { return !Patterns(own).describe().empty(); };
  if (lines.empty() && (right || subject.arithmetic.order != Order::any()) &&
      std::none_of(inquiry.evidence().begin(), inquiry.evidence().end(), has_pattern)) {
    lines = other_declarations(subject, met, results);
    if (lines.empty()) lines = search.by_size();
  }
  std::move(lines.begin(), lines.end(), std::back_inserter(report.causes));
}

}  // namespace errbound::detail
