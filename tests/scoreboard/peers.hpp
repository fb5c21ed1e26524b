#pragma once

// The fixed tolerances that test suites use today.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "scoreboard/problem.hpp"

namespace errbound::scoreboard {

enum class Peer : std::uint8_t { numpy, torch, kernel_bench, ggml };

inline constexpr std::array peers{Peer::numpy, Peer::torch, Peer::kernel_bench, Peer::ggml};

inline std::string_view name(Peer peer) {
  constexpr std::array names{"numpy", "torch", "KernelBench", "ggml"};
  return names.at(static_cast<std::size_t>(peer));
}

bool accepts(Peer peer, const Recipe& recipe, const Values& result, const Values& reference);

}  // namespace errbound::scoreboard
