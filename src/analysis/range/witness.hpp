#pragma once

// Looks for an input at which a run errs by much. The run is the graph as written, in software.

#include <optional>

#include "analysis/range/search.hpp"

namespace errbound::detail::range {

struct Witness {
  std::vector<std::pair<Id, double>> inputs;  ///< Those on which the element depends.
  double error = 0;
};

/// Nothing if no run can compute the element, or if one would take too long. A Session must be in
/// force, whose `direction` is that of the runs.
std::optional<Witness> find_witness(const Graph& graph, std::span<const Box* const> boxes,
                                    const Bisected& bisected, std::span<const double> gradient,
                                    std::size_t runs);

/// The values of the format that an input may take in a witness. They lie in the user's range, if
/// any does.
Range values_for(const Box& box, std::size_t element, Format format);

/// At this share of the range, and in the format.
double value_at(const Range& range, double share, Format format);

}  // namespace errbound::detail::range
