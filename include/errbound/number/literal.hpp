#pragma once

// This compiles under the user's flags and runs in the user's modes, so every step is exact.

#include <concepts>
#include <cstdint>

#include <errbound/arithmetic/packed.hpp>
#include <errbound/attributes.hpp>
#include <errbound/number/concepts.hpp>

namespace errbound::detail {

/// A scalar as written: exactly high + low. It is rounded when an operation reads it.
struct Literal {
  double high = 0;
  double low = 0;
};

ERRBOUND_HOST_DEVICE constexpr double widen(double value) { return value; }

/// A cast would read a subnormal as zero when the host flushes.
ERRBOUND_HOST_DEVICE constexpr double widen(float value) {
  const auto bits = __builtin_bit_cast(std::uint32_t, value);
  if ((bits & 0x7f80'0000) != 0) return static_cast<double>(value);
  const double magnitude = static_cast<std::int32_t>(bits & 0x7f'ffff) * 0x1p-149;
  const std::uint64_t sign = std::uint64_t{bits >> 31} << 63;
  return __builtin_bit_cast(double, __builtin_bit_cast(std::uint64_t, magnitude) | sign);
}

template <NarrowType S>
double widen(const S& value) {
  return widen(to_single(value));
}

template <Scalar S>
ERRBOUND_HOST_DEVICE constexpr Literal literal(S value) {
  if constexpr (std::same_as<S, float> || std::same_as<S, double>) {
    return {widen(value), 0};
  } else if constexpr (std::floating_point<S>) {
    const auto high = static_cast<double>(value);
    const bool is_infinite = __builtin_bit_cast(std::uint64_t, high) << 1 == 0xffe0'0000'0000'0000;
    return {high, high == value || is_infinite ? 0 : static_cast<double>(value - high)};
  } else if constexpr (sizeof(S) <= sizeof(std::int32_t)) {
    return {static_cast<double>(static_cast<std::int64_t>(value)), 0};
  } else {
    static_assert(sizeof(S) == sizeof(std::int64_t), "errbound: integers have at most 64 bits");
    // Signed conversions, because the unsigned one gives -0 for 0 when rounding down.
    const auto top = static_cast<std::int64_t>(value >> 32);
    const auto bottom = static_cast<std::int64_t>(value & 0xffff'ffff);
    return {static_cast<double>(top) * 0x1p32, static_cast<double>(bottom)};
  }
}

}  // namespace errbound::detail
