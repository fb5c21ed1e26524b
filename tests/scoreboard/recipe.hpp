#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <errbound/arithmetic/format.hpp>

namespace errbound::scoreboard {

enum class Kernel : std::uint8_t {
  dot,
  sum,
  scan,
  stream,
  gemm,
  heat,
  stencil,
  softmax,
  layernorm,
  attention,
  gradient,
  train,
};

inline std::string_view name(Kernel kernel) {
  constexpr std::array names{"dot",     "sum",     "scan",      "stream",    "gemm",     "heat",
                             "stencil", "softmax", "layernorm", "attention", "gradient", "train"};
  return names.at(static_cast<std::size_t>(kernel));
}

enum class Data : std::uint8_t { mixed_signs, positive, constant, offset, wide, sorted };

inline constexpr std::array all_data{Data::mixed_signs, Data::positive, Data::constant,
                                     Data::offset,      Data::wide,     Data::sorted};

inline std::string_view name(Data data) {
  constexpr std::array names{"signed", "positive", "constant", "offset", "wide", "sorted"};
  return names.at(static_cast<std::size_t>(data));
}

/// All that is needed to make one input again.
struct Recipe {
  Kernel kernel;
  std::size_t size;  ///< The length of the longest sum, or the number of cells.
  Format format;
  Data data;
  std::uint64_t seed;
  /// Results whose order of summation is known are judged under it, instead of `any`.
  bool declares_orders;
};

inline std::string name(const Recipe& recipe) {
  return std::string(name(recipe.kernel)) + "-" + std::to_string(recipe.size) + "-" +
         std::string(name(recipe.format)) + "-" + std::string(name(recipe.data));
}

}  // namespace errbound::scoreboard
