#pragma once

// The parameters x, y and w of softmax regression. Each function throws Error if they do not fit.

#include <cstddef>
#include <vector>

#include "cli/inputs.hpp"

namespace errbound::cli {

std::vector<int> labels_of(const Inputs& inputs, std::size_t classes);
std::size_t features_of_x(const Inputs& inputs);
/// The same, which must fit w too.
std::size_t features_of(const Inputs& inputs);

}  // namespace errbound::cli
