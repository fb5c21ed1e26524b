#pragma once

#include <string>
#include <vector>

#include <errbound/tensor/arrangement.hpp>
#include <errbound/verify/evidence.hpp>

namespace errbound::cli {

struct NormInputs {
  std::vector<double> x;
  std::vector<double> beta;  ///< One, or one for each place in a row.
  detail::Arrangement rows;  ///< Brings the axis last.
  bool subtracts_mean;
};

/// The wrong variances that fit a norm's result.
std::vector<std::string> variance_slips(const detail::Evidence& evidence, const NormInputs& norm,
                                        double eps, Format compute);

}  // namespace errbound::cli
