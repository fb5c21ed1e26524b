#include "analysis/faults.hpp"

#include <algorithm>
#include <exception>
#include <new>
#include <set>

#include <fmt/core.h>

#include "number/nearest.hpp"

namespace errbound::detail {
namespace {

std::string describe(const TermSet& set, std::uint64_t longest) {
  const std::uint64_t count = set.end - set.first;
  if (set.run < set.period) {
    return set.run == 1
               ? fmt::format("lane {} of {}, in sums", set.first, set.period)
               : fmt::format("group {} of {}, in sums", set.first / set.run, set.period / set.run);
  }
  if (set.end == longest) {
    return count == 1 ? "tail: the last term" : fmt::format("tail: the last {} terms", count);
  }
  if (count == 1) return set.first == 0 ? "first term" : fmt::format("term, number {}", set.first);
  return fmt::format("block: the {} terms from number {}", count, set.first);
}

}  // namespace

std::string describe(const Fault& fault, const Encounters& met) {
  using enum Fault::Kind;
  const std::string_view format = name(fault.format);
  const std::string_view how = fault.rounding == Rounding::zero ? ", truncated" : "";
  switch (fault.kind) {
    case inputs:
      return fmt::format("{} inputs{}", format, how);
    case operands:
      return fmt::format("{} operands{}", format, how);
    case accumulator:
      return fmt::format("{} {} accumulator{}", format.starts_with('f') ? "an" : "a", format,
                         fault.lanes > 0 ? fmt::format(" in {} lanes", fault.lanes) : "");
    case operations:
      return fmt::format("all operations in {}", format);
    case flush:
      return "subnormals flushed to zero";
    case lost:
    case doubled:
      return fmt::format("a {} {} of {}", fault.kind == lost ? "lost" : "doubled",
                         describe(fault.terms, terms_of(met)), terms_of(met));
    case steps:
      return fmt::format("{} steps, one too {}",
                         met.steps.value_or(0) + static_cast<std::uint64_t>(fault.extra_steps),
                         fault.extra_steps < 0 ? "few" : "many");
    case none:
    case trace:
      break;
  }
  return "no fault";
}

bool has_named_sums(const Encounters& met) { return met.longest_named_sum + 1 >= met.longest_sum; }

std::uint64_t terms_of(const Encounters& met) {
  return has_named_sums(met) ? met.longest_named_sum : met.longest_sum;
}

std::vector<Format> narrower_formats(const Subject& subject) {
  std::vector<Format> narrower;
  for (const Format format : {Format::f32, Format::tf32, Format::f16, Format::bf16}) {
    if (!holds(format, subject.formats.compute)) narrower.push_back(format);
  }
  return narrower;
}

std::vector<Fault> lost_ends(std::uint64_t terms) {
  if (terms < 2) return {};
  std::set<std::uint64_t> tails{1};
  for (std::uint64_t lanes = 4; lanes <= 1024 && lanes < terms; lanes *= 2) {
    if (terms % lanes != 0) tails.insert(terms % lanes);
  }
  std::vector<Fault> faults;
  faults.reserve(tails.size() + 1);
  for (const std::uint64_t tail : tails) {
    faults.push_back({.kind = Fault::Kind::lost, .terms = {terms - tail, terms}});
  }
  faults.push_back({.kind = Fault::Kind::lost, .terms = {0, 1}});
  return faults;
}

std::optional<Replay> replayed(const Subject& subject, const Fault& fault,
                               const Tolerance& tolerance) {
  if (!subject.replay) return std::nullopt;
  try {
    Replay replay = subject.replay(fault);
    const auto alike = [](const Gathered& own, const Output& output) {
      return own.output.bounds.size() == output.bounds.size();
    };
    if (std::equal(replay.outputs.begin(), replay.outputs.end(), tolerance.outputs.begin(),
                   tolerance.outputs.end(), alike)) {
      return replay;
    }
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception&) {
    // A kernel may refuse what the fault makes of its values. That fault is then no explanation.
  }
  return std::nullopt;
}

double stored_in(Format format, double value) {
  return round_to(format, {value}, Rounding::nearest);
}

}  // namespace errbound::detail
