// None of this may compile; see compile_errors.py.

#include <Eigen/LU>

#include <errbound/analysis/analyze.hpp>

auto too_early = Eigen::NumTraits<errbound::Bounded<double>>::IsComplex;

#include <errbound/number/eigen.hpp>

using T = errbound::Bounded<float>;

auto expression(const Eigen::Vector2f& given) {
  return errbound::analyze<float>(
      {}, [](const auto& x) { return x + x; }, given);
}

T product(const Eigen::VectorX<T>& x) { return x.prod(); }

T logistic(const Eigen::ArrayX<T>& x) { return x.logistic()(0); }

Eigen::Matrix4<T> inverse(const Eigen::Matrix4<T>& x) { return x.inverse(); }
