#pragma once

#include <errbound/verify/tolerance.hpp>

namespace errbound::detail {

inline bool are_alike(const Output& a, const Output& b) {
  return a.name == b.name && a.shape == b.shape && a.format == b.format;
}

/// Makes an output admit what another admits, and keeps its references. It needs the default modes.
void widen(Output& output, const Output& other);

}  // namespace errbound::detail
