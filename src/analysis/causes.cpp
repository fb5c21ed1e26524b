// Tries explanations of a result, and names the one that the evidence favours, with its rivals.

#include <algorithm>
#include <concepts>

#include <fmt/format.h>

#include <errbound/analysis/verify.hpp>

#include "analysis/inquiry.hpp"

namespace errbound::detail {
namespace {

using Lines = std::vector<std::string>;

/// Odds of less than 8 to 1 tell no explanation from another.
constexpr double rival_bits = 3;

bool is_all_zeros(const Inquiry& inquiry) {
  for (const Evidence& own : inquiry.evidence()) {
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (own[i].value.rank() != 0) return false;
    }
  }
  return true;
}

void try_counts(Inquiry& inquiry) {
  using enum Fault::Kind;
  const Encounters& met = inquiry.met();
  if (met.steps > 0U) inquiry.attempt({.kind = steps, .extra_steps = -1});
  if (met.steps) inquiry.attempt({.kind = steps, .extra_steps = 1});
  const std::uint64_t length = terms_in(longest_sums(met), met);
  if (met.functions && length > 1 && !inquiry.is_settled())
    inquiry.attempt({.kind = short_divisor, .scope = {.length = length}}, 1);
}

/// Faults of one family are mended in one way, so they are no rivals.
bool are_of_one_family(const Fault& a, const Fault& b) {
  using enum Fault::Kind;
  const auto family = [](Fault::Kind kind) {
    return kind == inputs       ? operands
           : kind == operations ? accumulator
           : kind == lost_last  ? lost
                                : kind;
  };
  return family(a.kind) == family(b.kind) && a.format == b.format && a.extra_steps == b.extra_steps;
}

/// The best trial of each other family, if its merit comes near the best one's.
template <std::invocable<const Trial&> Merit>
std::string rivals_of(const Trial& best, const Inquiry& inquiry, const Merit& merit) {
  std::vector<const Trial*> near{&best};
  for (const Trial& trial : inquiry.trials()) {
    if (merit(trial) < merit(best) - rival_bits) continue;
    const auto kin = std::ranges::find_if(
        near, [&](const Trial* own) { return are_of_one_family(own->fault, trial.fault); });
    if (kin == near.end()) {
      near.push_back(&trial);
    } else if (merit(trial) > merit(**kin)) {
      *kin = &trial;
    }
  }
  Lines rivals;
  for (std::size_t i = 1; i < near.size(); ++i)
    rivals.push_back(describe(near[i]->fault, inquiry.met()));
  if (rivals.empty()) return "";
  return fmt::format("; it cannot be told from {}", fmt::join(rivals, ", or from "));
}

bool fits_other_terms(const Trial& best, const Inquiry& inquiry) {
  return std::ranges::any_of(inquiry.trials(), [&](const Trial& trial) {
    return trial.fault.kind == best.fault.kind && trial.fault.terms != best.fault.terms &&
           trial.weight() + trial.cost > best.weight() + best.cost - rival_bits;
  });
}

std::string advice_on(const Fault& fault, const Inquiry& inquiry) {
  using enum Fault::Kind;
  const auto declare = [&](std::string_view role) {
    return fmt::format("; if that is meant, declare {} as the {}", name(fault.format), role);
  };
  if (fault.kind == flush) return "; declare a profile that may flush";
  if (fault.kind == none && fault.rounding == Rounding::nearest) return declare("output format");
  if (fault.kind == accumulator || fault.kind == operations)
    return declare("format of the operations");
  Arithmetic other = inquiry.subject().arithmetic;
  other.operand = fault.format;
  return fault.kind == operands && inquiry.passing(other) ? declare("operand format") : "";
}

std::string match_text(const Trial& best, const Inquiry& inquiry) {
  return fmt::format(
      "the result{} matches {}{}{}{}", best.agreement.is_confined ? ", where it is bad," : "",
      describe(best.fault, inquiry.met()), advice_on(best.fault, inquiry),
      fits_other_terms(best, inquiry) ? "; other terms with the same total would do too" : "",
      rivals_of(best, inquiry, std::mem_fn(&Trial::weight)));
}

std::string correlation_text(const Trial& best, const Inquiry& inquiry) {
  return fmt::format("the errors have a correlation of {:.2f} with those of {}{}",
                     best.agreement.correlation, describe(best.fault, inquiry.met()),
                     rivals_of(best, inquiry, merit_in_part));
}

void try_usual_faults(Inquiry& inquiry) {
  // Narrow formats lose tiny values too, so they would fit as well.
  if (inquiry.met().subnormals) inquiry.attempt({.kind = Fault::Kind::flush});
  // Whatever leaves little of a result would fit one that was never written.
  if (inquiry.best() != nullptr || is_all_zeros(inquiry)) return;
  for (const auto search : {try_screened_terms, try_counts, try_narrow_values, try_lost_ends}) {
    if (!inquiry.is_certain()) search(inquiry);
  }
}

/// Returns the cause that accounts for part of the errors, if one does and none for all.
std::optional<std::string> try_rarer_faults(Inquiry& inquiry) {
  if (inquiry.is_open()) try_narrow_values_widely(inquiry);
  if (inquiry.best() == nullptr) {
    if (const Trial* part = narrow_in_part(inquiry)) return correlation_text(*part, inquiry);
  }
  if (!inquiry.is_settled()) try_lost_terms_widely(inquiry);
  return std::nullopt;
}

/// The explanations that predict no element, for a result that matches none.
std::optional<std::string> weaker_cause(const Inquiry& inquiry) {
  if (std::optional<std::string> cause = other_declaration(inquiry)) return cause;
  const Trial* sums = narrow_by_size(inquiry);
  if (sums == nullptr) return std::nullopt;
  return fmt::format("the errors are of the size that {} gives, in another order",
                     describe(sums->fault, inquiry.met()));
}

void search_causes(Lines& causes, Inquiry inquiry) {
  Lines moved;
  Lines unwritten;
  Lines patterns;
  for (const Evidence& own : inquiry.evidence()) {
    Patterns(own).moved(moved);
    Patterns(own).unwritten(unwritten);
    Patterns(own).describe(patterns);
  }
  if (!moved.empty()) return;
  try_usual_faults(inquiry);
  // Bad elements that all hold one value need no far-fetched explanation.
  const std::optional<std::string> in_part =
      unwritten.empty() && inquiry.has_replays() ? try_rarer_faults(inquiry) : std::nullopt;
  try_other_terms(inquiry);
  if (const Trial* best = inquiry.best()) {
    if (best->agreement.is_confined && !unwritten.empty()) return;
    for (const std::string& line : unwritten) std::erase(causes, line);
    causes.push_back(match_text(*best, inquiry));
  } else if (in_part) {
    causes.push_back(*in_part);
  } else if (patterns.empty()) {
    if (const auto cause = weaker_cause(inquiry)) causes.push_back(*cause);
  }
}

}  // namespace

void add_causes(Report& report, const Subject& subject, const Tolerance& tolerance,
                std::span<const Result> results) {
  if (!needs_a_cause(report) || !subject.replay) return;
  const DefaultEnvironment environment;
  Replays replays(subject, tolerance);
  search_causes(report.causes, Inquiry(replays, results));
  if (const auto note = replays.note("causes were not tried")) report.notes.push_back(*note);
}

}  // namespace errbound::detail
