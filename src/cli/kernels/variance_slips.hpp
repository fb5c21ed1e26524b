#pragma once

#include <span>
#include <string>
#include <vector>

#include <errbound/verify/evidence.hpp>

namespace errbound::cli {

/// The wrong variances that fit a layernorm's result. `beta` may be empty.
std::vector<std::string> variance_slips(const detail::Evidence& evidence, std::span<const double> x,
                                        std::span<const double> beta, double eps, Format compute);

}  // namespace errbound::cli
