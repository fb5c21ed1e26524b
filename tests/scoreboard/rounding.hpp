#pragma once

#include <concepts>

#include <errbound/arithmetic/packed.hpp>

namespace errbound::scoreboard {

/// To nearest, for the formats from f64 to 16 bits.
template <std::floating_point F>
F rounded(Format format, F x) {
  const auto value = static_cast<double>(x);
  switch (format) {
    case Format::f32:
      return static_cast<F>(static_cast<float>(x));
    case Format::tf32:
      return static_cast<F>(TensorFloat32(value));
    case Format::f16:
      return static_cast<F>(Float16(value));
    case Format::bf16:
      return static_cast<F>(BFloat16(value));
    default:
      return static_cast<F>(value);
  }
}

inline bool is_narrow(Format format) { return !holds(format, Format::f32); }

}  // namespace errbound::scoreboard
