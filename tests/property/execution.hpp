#pragma once

#include <optional>
#include <vector>

#include "property/device.hpp"

namespace property {

/// What one run gave at one node.
struct Trace {
  std::optional<Big> value;     ///< None for a sum that only larger sums took in.
  std::optional<bool> outcome;  ///< Of a select's comparison.
};

struct Execution {
  std::vector<Trace> nodes;
  Big output;
  bool clamped = false;  ///< A conversion met a value that it cannot leave as it is.
};

Execution execute(const Program& program, const errbound::Profile& profile, const Habits& habits,
                  Random& random);

}  // namespace property
