#pragma once

// The typical band: what rounding does in practice. It is statistical, and proves nothing.

#include <cstddef>
#include <vector>

namespace errbound {

/// The typical error of one element. An infinite spread means that nothing is known.
struct Band {
  double spread = 0;  ///< The standard deviation over simulated runs.
  double slack = 0;   ///< What is added once: their bias, and the rounding of the output.
};

/// The typical band of one output.
struct TypicalBand {
  /// As many as the output has bounds, or none.
  std::vector<Band> elements{};
  /// The spreads by which one element may exceed its slack. It grows with their number.
  double element_limit = 0;
  /// The same for the RMS of all elements. It is larger where their errors go together.
  double whole_limit = 0;

  bool empty() const { return elements.empty(); }
  const Band& operator[](std::size_t index) const {
    return elements[elements.size() == 1 ? 0 : index];
  }
};

}  // namespace errbound
