#include "analysis/replay_budget.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "analysis/faults.hpp"

namespace errbound::detail {
namespace {

/// Terms in all the replays: well under a minute.
constexpr std::uint64_t replayed_terms = std::uint64_t{1} << 28;
/// An element of the output costs as much as this many terms, mostly in memory.
constexpr std::uint64_t terms_per_element = 16;
/// With fewer, too little can be tried. This also limits the memory of one.
constexpr std::uint64_t least_replays = 7;
/// Lost terms and steps are tried last, and narrow formats must not use them up.
constexpr std::uint64_t replays_held_back = 3;

bool is_narrowing(const Fault& fault) { return fault.format != Format::f64; }

std::string purpose_of(const Fault& fault) {
  using enum Fault::Kind;
  if (fault.kind == lost || fault.kind == doubled || fault.kind == lost_last ||
      fault.kind == trace) {
    return "some lost or doubled terms";
  }
  if (fault.kind == steps) return "one step more or fewer";
  if (fault.kind == short_divisor) return "a mean over n - 1";
  if (fault.kind == intermediates) return fmt::format("{} intermediates", name(fault.format));
  return detail::describe({fault.kind, fault.format}, {});
}

}  // namespace

ReplayBudget::ReplayBudget(const Subject& subject, const Tolerance& tolerance) : limited_(subject) {
  if (subject.all_replays.value_or(false) || tolerance.tuned_terms == 0 || !subject.replay) return;
  std::uint64_t cost = tolerance.tuned_terms;
  for (const Output& output : tolerance.outputs) cost += terms_per_element * output.bounds.size();
  replays_left_ = replayed_terms / cost;
  affords_none_ = replays_left_ < least_replays;
  if (affords_none_) replays_left_ = 0;
  limited_.replay = [this, &subject](const Fault& fault) {
    spend(purpose_of(fault), is_narrowing(fault) ? replays_held_back : 0);
    return subject.replay(fault);
  };
  limited_.analyze = [this, &subject](const Arithmetic& other) {
    // Tuned operations that take an order take `any` too, but they may decline another profile.
    if (other.profile != subject.arithmetic.profile) spend("other profiles", 0);
    if (other.operand != subject.arithmetic.operand) spend("another operand format", 0);
    return subject.analyze(other);
  };
}

void ReplayBudget::spend(const std::string& purpose, std::uint64_t held_back) {
  if (replays_left_ > held_back) {
    --replays_left_;
    return;
  }
  if (std::ranges::count(left_out_, purpose) == 0) left_out_.push_back(purpose);
  throw OverBudget();
}

std::optional<std::string> ReplayBudget::note(std::string_view loss) const {
  if (left_out_.empty()) return std::nullopt;
  const std::string what =
      affords_none_ ? "narrow inputs, operands, accumulators or intermediates; flushing; lost or "
                      "doubled terms; one step more or fewer; other profiles"
                    : fmt::format("{}", fmt::join(left_out_, "; "));
  return fmt::format(
      "replays of so large a kernel are slow, so these {}: {}. Give a few rows or a smaller "
      "case{}",
      loss, what, limited_.all_replays.has_value() ? ", or add --all-replays" : "");
}

}  // namespace errbound::detail
