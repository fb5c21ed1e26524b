#include "analysis/replays.hpp"

#include <algorithm>
#include <exception>
#include <new>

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

Replays::Replays(const Subject& subject, const Tolerance& tolerance)
    : subject_(subject), tolerance_(tolerance) {
  if (subject.all_replays.value_or(false) || tolerance.tuned_terms == 0) return;
  std::uint64_t cost = tolerance.tuned_terms;
  for (const Output& output : tolerance.outputs) cost += terms_per_element * output.bounds.size();
  replays_left_ = replayed_terms / cost;
  affords_none_ = replays_left_ < least_replays;
  if (affords_none_) replays_left_ = 0;
}

std::optional<Replay> Replays::under(const Fault& fault) {
  const std::uint64_t held_back = fault.format != Format::f64 ? replays_held_back : 0;
  if (!subject_.replay || !spend(purpose_of(fault), held_back)) return std::nullopt;
  try {
    Replay replay = subject_.replay(fault);
    const auto alike = [](const Gathered& own, const Output& output) {
      return own.output.bounds.size() == output.bounds.size();
    };
    if (std::ranges::equal(replay.outputs, tolerance_.outputs, alike)) return replay;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception&) {
    // A kernel may refuse what the fault makes of its values. That fault is then no explanation.
  }
  return std::nullopt;
}

bool Replays::afford(const Arithmetic& other) {
  // Tuned operations that take an order take `any` too, but they may decline another profile.
  return (other.profile == subject_.arithmetic.profile || spend("other profiles")) &&
         (other.operand == subject_.arithmetic.operand || spend("another operand format"));
}

bool Replays::spend(const std::string& purpose, std::uint64_t held_back) {
  if (replays_left_ > held_back) {
    --replays_left_;
    return true;
  }
  if (std::ranges::count(left_out_, purpose) == 0) left_out_.push_back(purpose);
  return false;
}

std::optional<std::string> Replays::note(std::string_view loss) const {
  if (left_out_.empty()) return std::nullopt;
  const std::string what =
      affords_none_ ? "narrow inputs, operands, accumulators or intermediates; flushing; lost or "
                      "doubled terms; one step more or fewer; other profiles"
                    : fmt::format("{}", fmt::join(left_out_, "; "));
  return fmt::format(
      "replays of so large a kernel are slow, so these {}: {}. Give a few rows or a smaller "
      "case{}",
      loss, what, subject_.all_replays.has_value() ? ", or add --all-replays" : "");
}

}  // namespace errbound::detail
