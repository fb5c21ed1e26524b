#include "analysis/faults.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <errbound/verify/text.hpp>

#include "rules/nearest.hpp"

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

std::string describe(const Scope& scope, const Encounters& met) {
  if (scope.layer == 0) return "";
  return fmt::format(", in sum {} of the {} that follow each other", scope.layer,
                     met.layers.size());
}

std::string describe(const std::optional<Order>& order) {
  if (!order) return "";
  return order->kind() == Order::Kind::lanes ? fmt::format(" in {} lanes", order->count())
                                             : " in a tree";
}

std::string describe_intermediates(const Fault& fault) {
  constexpr std::array makers{"values", "sums", "products", "quotients", "function values"};
  std::vector<std::string> stages;
  for (const ValueStage stage : fault.stages) {
    if (stage == ValueStage{}) continue;
    stages.push_back(fmt::format("the {} {} from the inputs",
                                 makers.at(static_cast<std::size_t>(stage.maker)),
                                 count_text(stage.depth, "operation")));
  }
  if (stages.empty()) return fmt::format("every intermediate stored in {}", name(fault.format));
  return fmt::format("an intermediate stored in {}: {}", name(fault.format),
                     fmt::join(stages, ", and "));
}

}  // namespace

std::string describe(const Fault& fault, const Encounters& met) {
  using enum Fault::Kind;
  const std::string_view format = name(fault.format);
  const std::string_view how = fault.rounding == Rounding::zero ? ", truncated" : "";
  const std::uint64_t length = terms_in(fault.scope, met);
  const std::string where = describe(fault.scope, met);
  switch (fault.kind) {
    case inputs:
      return fmt::format("{} inputs{}", format, how);
    case operands:
      return fmt::format("{} operands{}{}", format, how, where);
    case accumulator:
      return fmt::format("{} {} accumulator{}{}", format.starts_with('f') ? "an" : "a", format,
                         describe(fault.order), where);
    case intermediates:
      return describe_intermediates(fault);
    case operations:
      return fmt::format("all operations in {}", format);
    case flush:
      return "subnormals flushed to zero";
    case lost:
    case doubled:
      return fmt::format("a {} {} of {}{}", fault.kind == lost ? "lost" : "doubled",
                         describe(fault.terms, length), length, where);
    case lost_last:
      return "a lost tail: the last term of each sum";
    case short_divisor:
      return fmt::format("a mean of {} terms over n - 1", length);
    case steps:
      return fmt::format("{} steps, one too {}",
                         met.steps.value_or(0) + static_cast<std::uint64_t>(fault.extra_steps),
                         fault.extra_steps < 0 ? "few" : "many");
    case none:
    case trace:
      break;
  }
  return fmt::format("the reference {} to {}",
                     fault.rounding == Rounding::zero ? "truncated" : "rounded", format);
}

bool has_named_sums(const Encounters& met) {
  return !met.named_lengths.empty() && met.named_lengths.front() + 1 >= met.longest_sum;
}

Scope all_sums(const Encounters& met) { return {met.longest_loop + 1 >= met.longest_sum}; }

Scope longest_sums(const Encounters& met) {
  return has_named_sums(met) ? Scope{true, met.named_lengths.front()} : all_sums(met);
}

std::vector<Scope> single_loops(const Encounters& met) {
  std::vector<Scope> scopes;
  for (const std::uint64_t length : met.named_lengths) {
    const Scope scope{true, length};
    if (length > 1 && scope != longest_sums(met)) scopes.push_back(scope);
  }
  for (std::uint32_t layer = 1; met.layers.size() > 1 && layer <= met.layers.size(); ++layer) {
    const Scope scope{.loops_only = true, .layer = layer};
    const std::uint64_t terms = terms_in(scope, met);
    const auto is_as_long = [terms](std::uint64_t own) { return own - terms <= 1; };
    const bool has_scope_by_length = std::ranges::count(met.named_lengths, terms) == 1 &&
                                     std::ranges::count_if(met.layers, is_as_long) == 1;
    if (terms > 1 && !has_scope_by_length) scopes.push_back(scope);
  }
  return scopes;
}

std::uint64_t terms_in(const Scope& scope, const Encounters& met) {
  if (scope.length != 0) return scope.length;
  if (scope.layer == 0) return scope.loops_only ? met.longest_loop : met.longest_sum;
  const std::uint64_t longest = met.layers.at(scope.layer - 1);
  for (const std::uint64_t length : met.named_lengths) {
    if (longest - length <= 1) return length;
  }
  return longest;
}

std::vector<Format> narrower_formats(const Subject& subject) {
  std::vector<Format> narrower;
  for (const Format format : {Format::f32, Format::tf32, Format::f16, Format::bf16}) {
    if (!holds(format, subject.formats.compute)) narrower.push_back(format);
  }
  return narrower;
}

double stored_in(Format format, double value) {
  return round_to(format, {value}, Rounding::nearest);
}

}  // namespace errbound::detail
