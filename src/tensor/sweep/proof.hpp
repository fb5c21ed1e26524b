#pragma once

#include <functional>
#include <optional>
#include <string>

#include "rules/set.hpp"
#include "tensor/sweep/bound_steps.hpp"
#include "tensor/sweep/stretch.hpp"

namespace errbound::detail::sweep {

struct BoundStepping {
  Allowances allowed;
  std::function<Seen(const Slice<double>&)> step;
  /// Holds every value that a step computes.
  Set<double> results{-infinity, infinity};
};

struct Proof {
  Gathered gathered;
  std::size_t most_terms = 0;         ///< See Seen.
  std::optional<std::string> note{};  ///< On the step at which the bound gave out.
};

/// Nothing if a value is not finite, or may overflow.
std::optional<Proof> prove_stretch(const Setting& setting, Format output, const Stretch& stretch,
                                   const Layout& layout, const BoundStepping& stepping);

}  // namespace errbound::detail::sweep
