#pragma once

// The errors of fast Fourier transforms. docs/proofs/operations.md has the proofs.
//
// A transform of length n has the rate t if each element errs by at most (e^t - 1) sqrt(n) |x|,
// where |x| is the 2-norm. Claim: the rates of stages, and of axes, add.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <vector>

#include "rules/directed.hpp"

namespace errbound::detail {

inline std::vector<std::size_t> prime_factors(std::size_t n) {
  std::vector<std::size_t> all;
  for (std::size_t p = 2; p * p <= n; ++p) {
    for (; n % p == 0; n /= p) all.push_back(p);
  }
  if (n > 1) all.push_back(n);
  return all;
}

struct FftRates {
  double unit;     ///< Of one rounding.
  double twiddle;  ///< The most by which a twiddle factor errs.

  /// A complex product errs by sqrt(2) gamma_2 (Higham, Lemma 3.5), fused or not.
  double turn() const { return twiddle + 3 * unit; }

  /// Of the 1-norm, for a butterfly that adds its p terms in any order, or pairs them first and
  /// takes cosines and sines apart.
  double butterfly(std::size_t p) const {
    return p == 2 ? unit : static_cast<double>(p + 3) * unit + 1.5 * twiddle;
  }

  /// Of the product of both 2-norms, for a cyclic convolution by three transforms of a length up to
  /// m, without primes above 13 (Percival, Math. Comp. 72, Theorem 5.1).
  double convolution(double m) const {
    double per_bit = 0;
    for (const std::size_t p : {2, 3, 5, 7, 11, 13}) {
      const auto size = static_cast<double>(p);
      per_bit = std::max(per_bit, (std::sqrt(size) * butterfly(p) + turn()) / std::log2(size));
    }
    // The product, the division by m, and for each transform the stage that parts real data.
    return 3 * per_bit * std::log2(m) + 5 * unit + 3 * real_data();
  }

  /// Its filter has a 2-norm below sqrt(2 n). The chirp meets the data twice, and is the filter.
  double bluestein(std::size_t n) const {
    return std::numbers::sqrt2 * growth(convolution(4 * static_cast<double>(n)) + 3 * turn());
  }

  /// Real data may be taken as half as many complex numbers, which one more stage parts.
  double real_data() const { return 2 * (turn() + 2 * unit); }

  /// By any algorithm. The last term is for the scale, and its root.
  double any(std::size_t n) const {
    double mixed = 0;
    for (const std::size_t p : prime_factors(n)) {
      mixed += turn() + (p == 2 ? butterfly(p) : std::max(butterfly(p), p > 7 ? bluestein(p) : 0));
    }
    return std::max(mixed, std::has_single_bit(n) ? 0 : bluestein(n)) + 4 * unit;
  }

  /// Of HostFft.
  double on_host(std::size_t n) const { return std::has_single_bit(n) ? any(n) : bluestein(n); }
};

}  // namespace errbound::detail
