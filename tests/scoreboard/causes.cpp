#include "scoreboard/causes.hpp"

#include <string_view>
#include <vector>

namespace errbound::scoreboard {
namespace {

using Phrases = std::vector<std::string_view>;

/// TF32 and f16 have the same precision, so within f16's range either name is right for both.
Phrases phrases_for(Bug bug) {
  using enum Bug;
  switch (bug) {
    case f32_operands:
      return {" f32 operands", " f32 inputs"};
    case tf32_operands:
    case f16_operands:
      return {" tf32 operands", " tf32 inputs", " f16 operands", " f16 inputs"};
    case bf16_operands:
      return {" bf16 operands", " bf16 inputs"};
    case f32_accumulator:
      return {" f32 accumulator"};
    case f16_accumulator:
      return {" f16 accumulator"};
    case bf16_accumulator:
      return {" bf16 accumulator"};
    case lost_term:
    case lost_tail:
      return {"a lost tail"};
    case lost_update:
      return {"a lost term"};
    case doubled_term:
      return {"a doubled"};
    case lost_block:
      return {"a lost block", "a lost tail"};
    case step_too_few:
      return {"one too few"};
    case step_too_many:
      return {"one too many"};
    case wrong_coefficient:
      return {"a constant factor"};
    case n_minus_one:
      return {"a constant factor", "over n - 1"};
    case mask_off_by_one:
      return {"one key too many"};
    case one_pass_variance:
      return {"mean square minus squared mean"};
    case eps_outside_root:
      return {"eps outside"};
    case transposed_output:
      return {"transposed"};
    case shifted_output:
      return {"shifted"};
    case unwritten_output:
      return {"unwritten"};
    default:
      return {};
  }
}

bool mentions(std::string_view line, const Phrases& phrases) {
  for (const std::string_view phrase : phrases) {
    if (line.find(phrase) != std::string_view::npos) return true;
  }
  return false;
}

}  // namespace

Diagnosis diagnosis(Bug bug, std::span<const std::string> causes) {
  bool planted = false;
  bool other = false;
  for (const std::string& line : causes) {
    if (!mentions(line,
                  {" matches ", " passes under ", " of the size ", " has a variance ", " as if "}))
      continue;
    (mentions(line, phrases_for(bug)) ? planted : other) = true;
  }
  if (planted) return other ? Diagnosis::planted_and_other : Diagnosis::planted;
  return other ? Diagnosis::other : Diagnosis::none;
}

bool can_be_named(Bug bug) { return !phrases_for(bug).empty(); }

}  // namespace errbound::scoreboard
