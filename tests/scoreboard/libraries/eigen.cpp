#include <cmath>

#include <Eigen/Core>

#include "scoreboard/library.hpp"

namespace errbound::scoreboard {
namespace {

template <std::floating_point F>
using Dense = Eigen::Matrix<F, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <std::floating_point F>
Dense<F> dense(const Input& input) {
  const auto columns = static_cast<Eigen::Index>(input.shape.back());
  Dense<F> matrix(std::ssize(input.values) / columns, columns);
  for (Eigen::Index i = 0; i < matrix.size(); ++i) matrix(i) = static_cast<F>(input.values[i]);
  return matrix;
}

template <std::floating_point F>
Dense<F> eigen_dot(const Dense<F>& a, const Dense<F>& b) {
  Dense<F> result(a.rows(), 1);
  for (Eigen::Index i = 0; i < a.rows(); ++i) result(i) = a.row(i).dot(b.row(i));
  return result;
}

template <std::floating_point F>
Dense<F> eigen_gemm(const Problem& problem) {
  Dense<F> c = problem.scalar<F>("beta") * dense<F>(problem["c"]);
  c.noalias() += problem.scalar<F>("alpha") * dense<F>(problem["a"]) * dense<F>(problem["b"]);
  return c;
}

template <std::floating_point F>
Dense<F> eigen_softmax(Dense<F> x) {
  for (Eigen::Index i = 0; i < x.rows(); ++i) {
    auto row = x.row(i).array();
    row = (row - row.maxCoeff()).exp();
    row /= row.sum();
  }
  return x;
}

template <std::floating_point F>
Dense<F> eigen_layernorm(const Problem& problem) {
  Dense<F> x = dense<F>(problem["x"]);
  for (Eigen::Index i = 0; i < x.rows(); ++i) {
    auto row = x.row(i).array();
    row -= row.mean();
    row /= std::sqrt(row.square().mean() + problem.scalar<F>("eps"));
    if (!problem.has("gamma")) continue;
    row = row * dense<F>(problem["gamma"]).array() + dense<F>(problem["beta"]).array();
  }
  return x;
}

template <std::floating_point F>
Dense<F> eigen_attention(const Problem& problem) {
  const Dense<F> k = dense<F>(problem["k"]).transpose();
  const Dense<F> v = dense<F>(problem["v"]);
  Dense<F> scores = dense<F>(problem["q"]) * k;
  scores /= std::sqrt(static_cast<F>(k.rows()));
  Dense<F> weights = Dense<F>::Zero(scores.rows(), scores.cols());
  for (Eigen::Index i = 0; i < scores.rows(); ++i) {
    const Eigen::Index seen = problem.has("causal")
                                  ? static_cast<Eigen::Index>(problem.count("offset")) + i + 1
                                  : scores.cols();
    weights.block(i, 0, 1, seen) = eigen_softmax<F>(scores.block(i, 0, 1, seen));
  }
  return weights * v;
}

template <std::floating_point F>
Dense<F> eigen_gradient(const Problem& problem) {
  const Dense<F> x = dense<F>(problem["x"]);
  const Dense<F> w = dense<F>(problem["w"]);
  Dense<F> residuals = eigen_softmax<F>(x * Dense<F>(w.transpose())).transpose();
  const Values& y = problem["y"].values;
  for (Eigen::Index i = 0; i < x.rows(); ++i) residuals(static_cast<Eigen::Index>(y[i]), i) -= 1;
  const Dense<F> totals = residuals * x;
  return totals / static_cast<F>(x.rows()) + problem.scalar<F>("lambda") * w;
}

template <std::floating_point F>
std::optional<Answer> eigen_in(const Problem& problem) {
  const auto answer = [](const Dense<F>& result) {
    return Answer{"Eigen", {result.data(), result.data() + result.size()}};
  };
  // Eigen's exp needs its own profile, and so a second analysis, which large inputs cannot afford.
  const auto with_exp = [&](Dense<F> (*compute)(const Problem&)) -> std::optional<Answer> {
    if (problem.recipe.size > 2'000) return std::nullopt;
    Answer result = answer(compute(problem));
    result.profile = SCOREBOARD_EIGEN_PROFILE;
    return result;
  };
  switch (problem.recipe.kernel) {
    case Kernel::dot:
    case Kernel::stream:
      return answer(eigen_dot(dense<F>(problem["a"]), dense<F>(problem["b"])));
    case Kernel::sum:
      return answer(dense<F>(problem["x"]).rowwise().sum());
    case Kernel::gemm:
      return answer(eigen_gemm<F>(problem));
    case Kernel::layernorm:
      return answer(eigen_layernorm<F>(problem));
    case Kernel::softmax:
      return with_exp([](const Problem& given) { return eigen_softmax(dense<F>(given["x"])); });
    case Kernel::attention:
      return with_exp(eigen_attention<F>);
    case Kernel::gradient:
      return with_exp(eigen_gradient<F>);
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<Answer> eigen_answer(const Problem& problem) {
  return problem.recipe.format == Format::f64 ? eigen_in<double>(problem)
                                              : eigen_in<float>(problem);
}

}  // namespace errbound::scoreboard
