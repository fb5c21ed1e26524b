// Each kernel runs in real floats, with Eigen's vector code, and in Bounded. One file and few types
// keep the compilation short.

#include <errbound/errbound.hpp>
#include <errbound/number/eigen.hpp>

#include <array>
#include <limits>
#include <span>
#include <vector>

#include "support/messages.hpp"
#include "support/samples.hpp"

namespace errbound::test {
namespace {

using Eigen::Dynamic;
using Eigen::Index;
using Eigen::MatrixX;
using Eigen::MatrixXf;
using Eigen::VectorX;
using Eigen::VectorXf;

MatrixXf random_matrix(Index rows, Index columns, unsigned seed, double lo = -1, double hi = 1) {
  const auto values = uniform<float>(static_cast<std::size_t>(rows * columns), lo, hi, seed);
  return Eigen::Map<const MatrixXf>(values.data(), rows, columns);
}

/// Holds the kernel's run in floats to its own bound.
template <class Kernel, class... Args>
Report self_check(const Kernel& kernel, const Args&... args) {
  return verify<float>(eigen_profile(), kernel(args...), kernel, args...);
}

void check_passes(const Report& report) {
  INFO(to_string(report));
  CHECK(report.verdict == Verdict::pass);
}

constexpr auto product = []<Real T>(const MatrixX<T>& a, const MatrixX<T>& b) {
  return MatrixX<T>(a * b);
};

/// Any grouping of each sum.
constexpr auto plain_product = []<Real T>(const MatrixX<T>& a, const MatrixX<T>& b) {
  MatrixX<T> c = MatrixX<T>::Zero(a.rows(), b.cols());
  for (Index i = 0; i < c.rows(); ++i) {
    for (Index j = 0; j < c.cols(); ++j) {
      for (Index k = 0; k < a.cols(); ++k) c(i, j) += a(i, k) * b(k, j);
    }
  }
  return c;
};

void check_as_wide(const Tolerance& tolerance, const Tolerance& plain) {
  std::size_t narrower = 0;
  for (std::size_t i = 0; i < plain.outputs[0].size(); ++i) {
    const Bound own = tolerance.outputs[0][i];
    const Bound other = plain.outputs[0][i];
    if (own.hi - own.lo < 0.99 * (other.hi - other.lo)) ++narrower;
  }
  CHECK(narrower == 0);
}

}  // namespace

TEST_CASE("Eigen sees the limits of the format") {
  using Single = Eigen::NumTraits<Bounded<float>>;
  CHECK(Single::digits() == 24);
  CHECK(Single::epsilon().bound().reference == 0x1p-23);
  CHECK(Single::lowest().bound().reference == std::numeric_limits<float>::lowest());
  CHECK(Single::dummy_precision().bound().reference == Eigen::NumTraits<float>::dummy_precision());
  CHECK(Eigen::NumTraits<Bounded<BFloat16>>::epsilon().bound().reference == 0x1p-7);
}

TEST_CASE("Eigen's products of every size pass, and a lost term fails") {
  // Coefficient by coefficient, blocked, matrix by vector, vector by matrix, inner and outer.
  const std::vector<std::array<Index, 3>> sizes{{2, 3, 4},   {25, 1100, 5}, {37, 300, 1},
                                                {1, 300, 9}, {1, 300, 1},   {30, 1, 7}};
  for (const auto& size : sizes) {
    const MatrixXf a = random_matrix(size[0], size[1], 1);
    MatrixXf b = random_matrix(size[1], size[2], 2, 0.5, 1);
    const Tolerance tolerance = analyze<float>(profile("simd"), product, a, b);
    check_passes(check(tolerance, product(a, b)));
    b.row(size[1] - 1).setZero();
    CHECK(check(tolerance, product(a, b)).verdict == Verdict::fail);
  }
}

TEST_CASE("a product's bound does not depend on Eigen's blocks") {
  const MatrixXf a = random_matrix(3, 3000, 3, 0.5, 1);
  for (const Index columns : {1, 2}) {
    const MatrixXf b = random_matrix(3000, columns, 4, 0.5, 1);
    check_as_wide(analyze<float>({}, product, a, b), analyze<float>({}, plain_product, a, b));
  }
}

TEST_CASE("a product passes where every addition of a block rounds the same way") {
  MatrixXf a = MatrixXf::Constant(26, 2000, 0x1.01p-24f);
  a.col(0).setOnes();
  const MatrixXf b = MatrixXf::Constant(2000, 5, 1);
  check_passes(self_check(product, a, b));
}

TEST_CASE("a triangular product's bound does not depend on Eigen's blocks") {
  const auto triangular = []<Real T>(const MatrixX<T>& a, const MatrixX<T>& b, int factor) {
    return MatrixX<T>(a.template triangularView<Eigen::Upper>() * (factor * b));
  };
  const MatrixXf a = random_matrix(3, 3000, 3, 0.5, 1).triangularView<Eigen::Upper>();
  const MatrixXf b = random_matrix(3000, 5, 4, 0.5, 1);
  check_as_wide(analyze<float>({}, triangular, a, b, 1), analyze<float>({}, plain_product, a, b));
  check_has(error_of([&] { analyze<float>({}, triangular, a, b, 3); }), "evaluate the scaled");
}

TEST_CASE("scalar factors are covered wherever Eigen applies them") {
  const auto update = []<Real T>(const MatrixX<T>& a, const MatrixX<T>& b, MatrixX<T> c) {
    c.noalias() -= 0.7 * a * (b * 0.3f);
    return c;
  };
  for (const Index depth : {1, 3, 700}) {
    for (const Index columns : {1, 5}) {
      check_passes(self_check(update, random_matrix(9, depth, 5), random_matrix(depth, columns, 6),
                              random_matrix(9, columns, 7)));
    }
  }
}

TEST_CASE("Eigen's own functions lie within its profile") {
  const auto functions = []<Real T>(const Eigen::ArrayX<T>& x) {
    Eigen::ArrayXX<T> y(x.size(), 7);
    y.col(0) = x.sqrt();
    y.col(1) = x.rsqrt();
    y.col(2) = (-x).exp();
    y.col(3) = x.log();
    y.col(4) = x.log2();
    y.col(5) = x.tanh();
    y.col(6) = (1 - x).abs() + x.abs2();
    return y;
  };
  Eigen::ArrayXf x = random_matrix(2003, 1, 8, 0, 9).array();
  x[0] = 0;
  x[1] = 1e-42f;
  x[2] = 200;
  const Report report = self_check(functions, x);
  INFO(to_string(report));
  CHECK(report.violations == 0);
  check_passes(self_check(functions, Eigen::ArrayXf(random_matrix(99, 1, 9, 0.1, 9).array())));
}

TEST_CASE("Eigen's reductions and choices do not branch") {
  const auto reductions = []<Real T>(const VectorX<T>& x) {
    // Neither is exact, so no comparison of the two is decided.
    const VectorX<T> y = 0.1 * x;
    const VectorX<T> z = x / 10;
    return std::vector<T>{y.cwiseMax(z).sum(), y.cwiseMin(z).norm(), y.dot(z), (y - z).maxCoeff(),
                          (y - z).minCoeff()};
  };
  check_passes(self_check(reductions, VectorXf(random_matrix(1003, 1, 10))));
}

TEST_CASE("a Map reads the span that the kernel gets, and a cast changes the format") {
  const auto narrow_sum = []<Real T>(std::span<const T> x) {
    const Eigen::Map<const VectorX<T>> mapped(x.data(), std::ssize(x));
    return T(mapped.template cast<Rebind<T, float>>().sum());
  };
  const std::vector<double> x = uniform<double>(100, 0, 1, 11);
  const Report report = verify<double>({}, narrow_sum(std::span(x)), narrow_sum, x);
  check_passes(report);
  CHECK(report.max_tolerance > 1e-6);
}

TEST_CASE("matrices are matched by row and column, however they are stored") {
  const MatrixXf a = random_matrix(3, 3, 12);
  const auto copy = [](const auto& x) { return x; };
  const Tolerance tolerance = analyze<float>({}, copy, a);
  CHECK(tolerance.outputs[0].shape == Shape{3, 3});
  CHECK(tolerance.outputs[0][1].reference == a(0, 1));

  const Eigen::Matrix<float, Dynamic, Dynamic, Eigen::RowMajor> by_rows = a;
  check_passes(check(tolerance, a));
  check_passes(check(tolerance, by_rows));
  check_passes(check(tolerance, std::span(by_rows.data(), 9)));
  check_passes(check(analyze<float>({}, copy, by_rows), a));
  CHECK(check(tolerance, a.transpose()).verdict == Verdict::fail);
  check_has(error_of([&] { check(analyze<float>({}, copy, a.topRows(2)), a.leftCols(2)); }),
            "but the result to check has 3 by 2");
}

TEST_CASE("runs takes and returns a matrix of fixed size") {
  const auto copy = [](const auto& x) { return x; };
  const Eigen::Matrix2f a{{1, 2}, {3, 4}};
  for (const Run& run : runs<float>({}, copy, a).runs) {
    CHECK(run.outputs[0][1].lo == 2);
  }
}

}  // namespace errbound::test
