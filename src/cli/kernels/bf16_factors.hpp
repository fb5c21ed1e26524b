#pragma once

// numpy has no bf16, so such data usually come as f32.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <variant>

#include "cli/request.hpp"
#include "cli/stored_numbers.hpp"

namespace errbound::cli {

/// If both f32 factors hold only bf16 numbers, their dot products may be those of bf16.
inline Request for_factors(Request request, const Array& a, const Array& b) {
  Profile& platform = request.arithmetic.profile;
  if (request.goal == Goal::worst_case || request.formats.storage != Format::f32 ||
      !platform[Format::bf16].dots_may_round_to_odd) {
    return request;
  }
  const auto is_bf16 = [](auto values) {
    return std::all_of(values.begin(), values.end(), [](auto x) {
      return (std::bit_cast<std::uint32_t>(static_cast<float>(x)) & 0xffff) == 0;
    });
  };
  if (std::visit(is_bf16, StoredNumbers(a, Format::f32).values()) &&
      std::visit(is_bf16, StoredNumbers(b, Format::f32).values())) {
    platform[Format::f32].dots_may_round_to_odd = true;
  }
  return request;
}

}  // namespace errbound::cli
