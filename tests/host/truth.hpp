#pragma once

// The real-number results, computed without errbound. They need the default environment.

#include <vector>

#include "cell.hpp"

namespace host {

/// The doubles on either side of a result.
struct Truth {
  double lo;
  double hi;
};

std::vector<Truth> kernel_truth(const Inputs& inputs);
std::vector<Truth> reductions_truth(const Inputs& inputs);
std::vector<Truth> enclosures_truth();

}  // namespace host
