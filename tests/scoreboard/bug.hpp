#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace errbound::scoreboard {

enum class Bug : std::uint8_t {
  none,
  f32_operands,
  tf32_operands,
  f16_operands,
  bf16_operands,
  f32_accumulator,
  f16_accumulator,
  bf16_accumulator,
  lost_term,
  lost_update,
  doubled_term,
  lost_tail,
  lost_block,
  step_too_few,
  step_too_many,
  in_place,
  flipped_weights,
  wrong_coefficient,
  coarse_exp,
  coarse_rsqrt,
  coarse_reciprocal,
  unshifted_exp,
  missing_rescale,
  mask_off_by_one,
  one_pass_variance,
  n_minus_one,
  wrong_eps,
  eps_outside_root,
  transposed_output,
  shifted_output,
  unwritten_output,
};

inline std::string_view name(Bug bug) {
  constexpr std::array names{
      "none",
      "f32 operands",
      "TF32 operands",
      "f16 operands",
      "bf16 operands",
      "f32 accumulator",
      "f16 accumulator",
      "bf16 accumulator",
      "last term lost",
      "one term of one sum lost",
      "first term doubled",
      "tail lost",
      "block lost",
      "one step too few",
      "one step too many",
      "update in place",
      "flipped weights",
      "coefficient off by 0.1%",
      "coarse exp",
      "coarse rsqrt",
      "coarse reciprocal",
      "maximum not subtracted",
      "sum not rescaled",
      "mask off by one",
      "one-pass variance",
      "n - 1 for n",
      "eps 1e-6 for 1e-5",
      "eps outside the root",
      "transposed output",
      "shifted output",
      "last element unwritten",
  };
  static_assert(names.size() == static_cast<std::size_t>(Bug::unwritten_output) + 1);
  return names.at(static_cast<std::size_t>(bug));
}

}  // namespace errbound::scoreboard
