#pragma once

// Probes for sums of products, which are exact by construction.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <errbound/number/session.hpp>

namespace errbound::detail {

/// The whole numbers within which an arithmetic is exact.
struct ExactRange {
  std::uint64_t mass;   ///< For the total of a sum's terms of either sign.
  std::uint64_t total;  ///< For a result.
};

/// As the bounds prove it, for sums or for dot products.
ERRBOUND_API ExactRange exact_range(const Arithmetic& arithmetic, Formats formats,
                                    bool has_products);

/// The most terms for which `product_probe` finds one.
ERRBOUND_API std::uint64_t most_probe_terms(ExactRange range);

struct ProductProbe {
  std::vector<double> terms;  ///< m by k. No prefix of a row totals 0.
  std::vector<double> left;   ///< The same, times the first column of `right`.
  std::vector<double> right;  ///< k by n, each 1 or -1. No element of the product is 0.
};

/// Terms are 1 or 2, with either sign. Nothing if k is too large.
ERRBOUND_API std::optional<ProductProbe> product_probe(std::size_t m, std::size_t k, std::size_t n,
                                                       ExactRange range);

}  // namespace errbound::detail
