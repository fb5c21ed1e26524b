#pragma once

// The usual elements, in vectors: f32, alpha 1, few zeros, and nothing cut, exact or near the ends
// of the format. Their radius is linear in the mass and the result.

#include <cstddef>
#include <span>
#include <vector>

#include "bulk/gemm/charges.hpp"
#include "bulk/gemm/limits.hpp"
#include "bulk/gemm/totals.hpp"

namespace errbound::bulk::gemm {

class DenseCloser {
 public:
  /// Whether the running session's arithmetic has such elements.
  static bool suits(const Problem& problem, const Totals& totals);

  /// It refers to its arguments.
  DenseCloser(const Factors& factors, const Totals& totals);

  /// The references and radii of a stretch of one row. A radius is 0 where the element is not a
  /// usual one. `charge` is for all the row's terms and the addend.
  void close(Place at, const Charge& charge, std::span<double> references,
             std::span<double> radii) const;

  struct Stretch;

 private:
  const Factors& factors_;
  const Totals& totals_;
  const detail::Context context_{declared};
  const Limits limits_{context_};
  const Scalar beta_;
  double addend_share_;
  /// Of each column.
  std::vector<double> units_;
  std::vector<double> largest_;
  std::vector<double> smallest_;
  std::vector<double> nonzeros_;  ///< 0 if it is irregular.
  std::vector<double> widths_;
};

}  // namespace errbound::bulk::gemm
