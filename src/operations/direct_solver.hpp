#pragma once

// The backward errors of LU, Cholesky and QR. Higham is Accuracy and Stability of Numerical
// Algorithms, second edition.

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "operations/distance.hpp"
#include "operations/linear_system.hpp"
#include "rules/scales.hpp"

namespace errbound::detail {

class DirectSolver {
 public:
  DirectSolver(const Model& model, const LinearSystem& system, const Solver& solver)
      : model_(model),
        system_(system),
        solver_(solver),
        method_(solver.method),
        n_(system.order),
        order_(static_cast<Long>(n_)),
        of_rows_(n_),
        of_columns_(n_),
        diagonal_(n_),
        lu_(measured(), n_),
        of_transpose_(covers(Solver::Method::lu) ? std::optional(Lu(dense(true), n_))
                                                 : std::nullopt),
        growth_(solver.growth ? *solver.growth : std::ceil(std::max(16.0, 4 * own_growth()))),
        distance_(lu_, largest_of_rows()) {
    const auto root = error_of(model, Operation::sqrt, {1, 4});
    special_ = (division_error(model, 2) + (root ? root->relative : infinity)).value();
  }

  const Distance& distance() const { return distance_; }

  std::string assumption() const {
    const std::string lu = fmt::format("LU with pivoting and a growth of at most {:g}", growth_);
    const std::array<std::string, 4> names{lu + ", Cholesky or QR", lu, "Cholesky", "QR"};
    return "a norm-wise bound on the residual of " + names[static_cast<std::size_t>(method_)];
  }

  /// The most by which each row of a x may differ from b.
  std::vector<Long> reaches(const Column& column) const {
    Long by_largest = 0;
    Long by_norms = std::sqrt(column.of_b.squares);
    Long by_roots = 0;
    Long largest = 0;
    for (std::size_t j = 0; j < n_; ++j) {
      by_largest += of_columns_[j].largest * std::fabs(column.x[j]);
      by_norms += std::sqrt(of_columns_[j].squares) * std::fabs(column.x[j]);
      by_roots += root_of_diagonal(j) * std::fabs(column.x[j]);
      largest = std::max(largest, of_columns_[j].largest);
    }
    const Long underflows =
        2 * model_.underflow * order_ * (order_ + growth_ * largest) * (column.of_x.total + 1);
    const Long lu = lu_rate();
    const Long cholesky = cholesky_rate();
    const Long qr = qr_rate();
    std::vector<Long> all;
    for (std::size_t i = 0; i < n_; ++i) {
      // A library may factor the transpose, whose columns are these rows.
      all.push_back(std::max({lu * std::max(by_largest, of_rows_[i].largest * column.of_x.total),
                              cholesky * root_of_diagonal(i) * by_roots, qr * by_norms}) +
                    underflows);
    }
    return all;
  }

  /// Statistical. A row's terms meet n roundings, at the sizes that they have in the factors, and
  /// equal terms drift. The figures are from LAPACK, Eigen and MKL.
  std::vector<Band> bands(const Column& column) const {
    std::vector<Long> squares =
        covers(Solver::Method::lu) ? in_factors(column) : std::vector<Long>(n_);
    // QR spreads its errors over all rows, and so does the fill-in of another order of columns.
    Long everywhere = covers(Solver::Method::qr) ? column.mean_square : 0;
    if (solver_.sparsity != nullptr)
      everywhere += std::reduce(squares.begin(), squares.end()) / order_;
    Long by_diagonal = 0;
    for (std::size_t j = 0; j < n_; ++j) by_diagonal += square(root_of_diagonal(j) * column.x[j]);
    const Long unit = unit_of(model_);
    const Long rate = unit * (unit == model_.format.epsilon ? order_ : std::sqrt(order_ + 16) / 2);
    // The drift of a reflection lands in its own row, and the first ones have the most.
    const Long of_reflections =
        covers(Solver::Method::qr) ? std::sqrt(order_ * column.mean_square) : 0;
    // A blocked solver adds few terms in a row.
    const Long drift = std::min<Long>(order_, 64) / 2 + order_ / 16;
    std::vector<Band> all;
    for (std::size_t i = 0; i < n_; ++i) {
      Long own = squares[i] + everywhere + column.rows[i].squares + square(column.b[i]);
      if (is_symmetric_) own += square(root_of_diagonal(i)) * by_diagonal / order_;
      all.push_back({static_cast<double>((rate + asymmetry_) * std::sqrt(own) + model_.underflow),
                     static_cast<double>(unit * likeness_ *
                                         (drift * std::sqrt(own) +
                                          order_ / 4 * of_reflections / std::sqrt(i + 1)))});
    }
    return all;
  }

  /// Whether every such solver gives a finite x.
  bool must_succeed(const Column& column) const {
    Long largest = 0;
    Long least = of_rows_.front().largest;
    for (const Sizes& row : of_rows_) {
      largest = std::max(largest, row.largest);
      least = std::min(least, row.largest);
    }
    // No entry of a changes by more than a rate times the largest, or for QR a column's norm.
    const Long change =
        std::max({lu_rate(), cholesky_rate(), qr_rate() * std::sqrt(order_)}) * largest;
    const Long limit = std::sqrt(Long{model_.format.largest}) / (growth_ * order_);
    const std::vector<Long> b(column.b.begin(), column.b.end());
    const std::optional<double> size = distance_.of(b, std::vector<Long>(n_));
    // With half of the margin left, x is at most twice as large as the truth.
    return size && std::max<Long>({*size, largest, 1 / least, column.of_b.largest}) < limit / 4 &&
           distance_.stays_regular(2 * order_ * change / least);
  }

 private:
  static Long square(Long x) { return x * x; }
  bool covers(Solver::Method own) const { return method_ == own || method_ == Solver::Method::any; }
  Long root_of_diagonal(std::size_t i) const { return std::sqrt(std::max<Long>(diagonal_[i], 0)); }
  Long gamma(Long roundings, Long specials) const {
    return growth(upper_end(roundings * unit_of(model_) + specials * special_));
  }

  /// Higham, Theorem 9.4: gamma_3n |L| |U|, where |L| <= 1 and U has grown by at most so much.
  Long lu_rate() const {
    return covers(Solver::Method::lu) ? gamma(3 * order_, 3) * growth_ * order_ : 0;
  }
  /// Theorems 10.4 and 10.5: gamma_(3n+1) |R'| |R|, whose columns have the diagonal for norms.
  Long cholesky_rate() const {
    const Long rest = 1 - gamma(order_ + 1, 2);
    if (!is_symmetric_) return 0;
    return rest > 0 ? gamma(3 * order_ + 1, 4) / rest + asymmetry_
                    : std::numeric_limits<Long>::infinity();
  }
  /// Lawson and Hanson, chapter 16: (3 n + 41) n roundings of each column, and of b. A reflection
  /// has a root and up to three quotients.
  Long qr_rate() const {
    return covers(Solver::Method::qr) ? gamma((3 * order_ + 41) * order_, 4 * order_) : 0;
  }

  std::vector<double> dense(bool is_transposed) const {
    std::vector<double> all(n_ * n_);
    for_each_entry(system_, solver_, [&](std::size_t i, std::size_t j, double value) {
      all[is_transposed ? j * n_ + i : i * n_ + j] += value;
    });
    return all;
  }

  std::vector<double> measured() {
    // Entries in one place add up.
    std::vector<double> a(n_ * n_);
    for_each_entry(system_, solver_, [&](std::size_t i, std::size_t j, double value) {
      a[i * n_ + j] = sum_up(a[i * n_ + j], std::fabs(value));
    });
    for (std::size_t i = 0; i < a.size(); ++i) {
      of_rows_[i / n_].add(a[i], {});
      of_columns_[i % n_].add(a[i], {});
    }
    a = dense(false);
    for (std::size_t i = 0; i < n_; ++i) diagonal_[i] = a[i * n_ + i];
    likeness_ = likeness_of(a);
    // Cholesky reads one triangle. The other may differ by the rounding of the product that made
    // it.
    is_symmetric_ = covers(Solver::Method::cholesky) && std::ranges::min(diagonal_) > 0;
    for (std::size_t i = 0; i < n_ && is_symmetric_; ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        const Long difference = std::fabs(Long{a[i * n_ + j]} - a[j * n_ + i]);
        if (difference == 0) continue;
        asymmetry_ = std::max(asymmetry_, difference / (root_of_diagonal(i) * root_of_diagonal(j)));
      }
      is_symmetric_ = asymmetry_ <= (order_ + 16) * unit_of(model_);
    }
    if (!is_symmetric_) asymmetry_ = 0;
    if (!is_symmetric_ && method_ == Solver::Method::cholesky) {
      throw Error(
          "solve: for Cholesky, a must be symmetric, with both triangles given and a "
          "positive diagonal");
    }
    return a;
  }

  double own_growth() const {
    double most = 1;
    const auto meet = [&most](double element, const Sizes& line) {
      const auto largest = static_cast<double>(line.largest);
      if (std::fabs(element) > most * largest) most = std::fabs(element) / largest;
    };
    for (std::size_t i = 0; i < n_ && of_transpose_; ++i) {
      for (std::size_t j = i; j < n_; ++j) {
        meet(lu_.at(i, j), of_columns_[j]);
        meet(of_transpose_->at(i, j), of_rows_[j]);
      }
    }
    return most;
  }

  /// The squares of each row's terms in L U x, or in the same for the transpose if they are larger.
  std::vector<Long> in_factors(const Column& column) const {
    std::vector<Long> by_u(n_);
    std::vector<Long> by_l(n_);
    std::vector<Long> all(n_);
    for (std::size_t i = 0; i < n_; ++i) {
      const Long x = column.x[of_transpose_->source_of(i)];
      for (std::size_t k = 0; k < i; ++k) by_l[k] += square(of_transpose_->at(i, k) * x);
      by_l[i] += square(x);
    }
    for (std::size_t k = 0; k < n_; ++k) {
      for (std::size_t i = k; i < n_; ++i) all[i] += square(of_transpose_->at(k, i)) * by_l[k];
    }
    for (std::size_t i = 0; i < n_; ++i) {
      for (std::size_t j = i; j < n_; ++j) by_u[i] += square(Long{lu_.at(i, j)} * column.x[j]);
      Long squares = by_u[i];
      for (std::size_t k = 0; k < i; ++k) squares += square(lu_.at(i, k)) * by_u[k];
      all[lu_.source_of(i)] = std::max(all[lu_.source_of(i)], squares);
    }
    return all;
  }

  /// The mean cosine between neighbouring columns, off the diagonal. It is near 1 where sums have
  /// equal terms.
  Long likeness_of(const std::vector<double>& a) const {
    std::vector<double> products(n_);
    std::vector<double> squares(n_);
    std::vector<double> scales(n_);
    for (std::size_t j = 0; j < n_; ++j) {
      if (of_columns_[j].largest > 0) scales[j] = static_cast<double>(1 / of_columns_[j].largest);
    }
    for (std::size_t i = 0; i < n_; ++i) {
      double before = 0;
      for (std::size_t j = 0; j < n_; ++j) {
        const double own = i == j ? 0 : a[i * n_ + j] * scales[j];
        products[j] += std::exchange(before, own) * own;
        squares[j] += own * own;
      }
    }
    Long total = 0;
    for (std::size_t j = 1; j < n_; ++j) {
      const Long norms = std::sqrt(Long{squares[j - 1]} * squares[j]);
      if (norms > 0 && std::isfinite(norms)) total += std::fabs(products[j]) / norms;
    }
    return total / order_;
  }

  std::vector<double> largest_of_rows() const {
    std::vector<double> all;
    for (const Sizes& row : of_rows_) all.push_back(static_cast<double>(row.largest));
    return all;
  }

  const Model& model_;
  const LinearSystem& system_;
  const Solver& solver_;
  Solver::Method method_;
  std::size_t n_;
  Long order_;
  std::vector<Sizes> of_rows_;
  std::vector<Sizes> of_columns_;
  std::vector<double> diagonal_;
  bool is_symmetric_ = false;  ///< And Cholesky's method is covered.
  Long asymmetry_ = 0;
  Long likeness_ = 0;
  Lu lu_;
  std::optional<Lu> of_transpose_;
  double growth_;
  Distance distance_;
  double special_ = 0;  ///< The relative error of a quotient and a root together.
};

}  // namespace errbound::detail
