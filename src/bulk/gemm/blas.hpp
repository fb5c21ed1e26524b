#pragma once

// All that is assumed of the BLAS: each element of a product is the sum of its own k products, and
// of its old value if that is kept, in some grouping. Each operation may be fused or not, may round
// in any direction, and may flush a subnormal operand or result. So Strassen's method is excluded,
// and so is an sgemm that cuts its factors to fewer bits.

#include <cblas.h>

#include <concepts>
#include <cstddef>
#include <limits>
#include <memory>
#include <span>

#include "bulk/gemm/gemm.hpp"
#include "bulk/gemm/lines.hpp"
#include "bulk/memory.hpp"
#include "rules/directed.hpp"

namespace errbound::bulk::gemm {

/// A large array that starts without values.
template <std::floating_point F>
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(std::size_t size) : values_(new F[size]) {
    prepare_pages(std::as_writable_bytes(std::span(values_.get(), size)));
  }

  bool empty() const { return !values_; }
  F& operator[](std::size_t index) { return values_[index]; }
  const F& operator[](std::size_t index) const { return values_[index]; }

 private:
  std::unique_ptr<F[]> values_;  // NOLINT(modernize-avoid-c-arrays): a vector would clear them
};

/// A factor for the BLAS, with `change(line, value)` in place of each value.
template <std::floating_point F, std::invocable<std::size_t, double> Change>
Scratch<F> changed(const Lines& lines, const Change& change) {
  Scratch<F> result(lines.size());
  lines.for_each([values = &result[0], change](std::size_t line, std::size_t, std::size_t index,
                                               double x) { values[index] = change(line, x); });
  return result;
}

/// At least (1 + e)^n - 1 and (1 - e)^-n - 1, where e is the relative error of one of the BLAS's
/// operations in F. It needs (n + 1) e <= 1, which makes n e / (1 - e) <= (n + 1) e.
template <std::floating_point F>
double blas_growth(std::size_t roundings) {
  return detail::growth(static_cast<double>(roundings + 1) * std::numeric_limits<F>::epsilon());
}

enum class Into { replace, add };

/// Every product of the batch. `a` and `b` are laid out as the problem's own.
template <std::floating_point F>
void multiply(const Problem& problem, const F* a, const F* b, Scratch<F>& result,
              Into into = Into::replace) {
  const auto m = static_cast<int>(problem.m);
  const auto n = static_cast<int>(problem.n);
  const auto k = static_cast<int>(problem.k);
  const F kept = into == Into::add ? 1 : 0;
  for (std::size_t i = 0; i < problem.in_a.size(); ++i) {
    const F* left = a + problem.in_a[i] * problem.m * problem.k;
    const F* right = b + problem.in_b[i] * problem.k * problem.n;
    F* own = &result[i * problem.m * problem.n];
    if constexpr (std::same_as<F, float>) {
      cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, left, k, right, n, kept,
                  own, n);
    } else {
      cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, left, k, right, n, kept,
                  own, n);
    }
  }
}

}  // namespace errbound::bulk::gemm
