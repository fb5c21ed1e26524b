#pragma once

// Counts a kernel's operations, for a progress bar. Every number type makes about as many, so the
// count of the proof is the length of each later pass.

#include <atomic>
#include <concepts>
#include <cstdint>

#include <errbound/number/replay.hpp>
#include <errbound/number/sample.hpp>

namespace errbound::detail {

/// What one run of a kernel is for.
enum class Pass : std::uint8_t { none, proof, order_advice, sampling, replay, other_number_type };

/// Unless it is set, an operation pays only for reading it.
ERRBOUND_API inline std::atomic<bool> meter_is_on{false};

void add_to_meter(Pass pass);
void end_metered_pass();
/// Inline operations go uncounted, so such a pass says nothing of the length of later ones.
void discard_metered_pass();

template <class Value>
void count_operation() {
  constexpr Pass pass = std::same_as<Value, Sample>     ? Pass::sampling
                        : std::same_as<Value, Replayed> ? Pass::replay
                                                        : Pass::proof;
  if (meter_is_on.load(std::memory_order_relaxed)) add_to_meter(pass);
}

struct MeterReading {
  Pass pass = Pass::none;
  std::uint64_t operations = 0;  ///< Of this pass, so far.
  std::uint64_t expected = 0;    ///< 0 if it is not known.
  std::uint64_t passes = 0;      ///< Those that have ended.
};

/// Any thread may read it.
ERRBOUND_API MeterReading read_meter();

}  // namespace errbound::detail
