#include "half/bounds.hpp"

#include <array>
#include <functional>

#include <errbound/analysis/analyze.hpp>
#include <errbound/kernels/attention.hpp>
#include <errbound/kernels/dot.hpp>
#include <errbound/kernels/gemm.hpp>
#include <errbound/kernels/layernorm.hpp>
#include <errbound/kernels/scan.hpp>
#include <errbound/tensor.hpp>

namespace half {
namespace {

namespace kernels = errbound::kernels;
using errbound::Real;

/// Every kernel takes four arrays and two scalars, so that the analysis is instantiated little.
struct Arguments {
  std::array<Values, 4> arrays;
  std::array<double, 2> scalars{};
};

template <errbound::BoundEngine E>
using In = errbound::Bounded<errbound::detail::Declared, E>;

template <Real T>
struct Given {
  std::array<std::span<const T>, 4> arrays;
  std::array<T, 2> scalars;

  kernels::Matrix<T> matrix(std::size_t i, std::size_t rows) const {
    return {arrays[i].empty() ? nullptr : arrays[i].data(), rows, arrays[i].size() / rows};
  }
};

template <errbound::BoundEngine E>
using Body = std::function<std::vector<In<E>>(const Given<In<E>>&)>;

template <errbound::BoundEngine E>
Bounds bounds_in(const Setup& setup, const Body<E>& body, const Arguments& in) {
  const auto kernel = [&](auto a, auto b, auto c, auto d, const In<E>& x, const In<E>& y) {
    return body({{a, b, c, d}, {x, y}});
  };
  const errbound::Tolerance tolerance = errbound::detail::analyze_in<errbound::detail::Declared, E>(
      setup.arithmetic, {setup.compute, setup.storage}, kernel, in.arrays[0], in.arrays[1],
      in.arrays[2], in.arrays[3], in.scalars[0], in.scalars[1]);
  if (tolerance.undecided_branch) throw errbound::Error("a built-in kernel branched");
  return tolerance.outputs.front().bounds;
}

using Tuned = errbound::number::Number<errbound::detail::engine::Tuned, errbound::detail::Declared>;

Bounds tuned_bounds(const Setup& setup,
                    const std::function<std::vector<Tuned>(const Given<Tuned>&)>& body,
                    const Arguments& in) {
  const auto kernel = [&](auto a, auto b, auto c, auto d, const Tuned& x, const Tuned& y) {
    return body({{a, b, c, d}, {x, y}});
  };
  const errbound::detail::Session session(setup.arithmetic, {setup.compute, setup.storage});
  const errbound::detail::tuned::Run run(false, 0);
  return errbound::detail::evaluate<Tuned>({setup.arithmetic.output, setup.compute}, kernel,
                                           in.arrays[0], in.arrays[1], in.arrays[2], in.arrays[3],
                                           in.scalars[0], in.scalars[1])
      .outputs.front()
      .output.bounds;
}

template <Real T>
errbound::Tensor<T> row_of(std::span<const T> values) {
  return {values, {values.size()}};
}

/// What both the twin and the tuned operations allow, so that each execution tests both.
template <std::convertible_to<Body<errbound::Fast>> Kernel>
Bounds analysed(const Setup& setup, const Arguments& in, const Kernel& kernel) {
  Bounds bounds = setup.precise ? bounds_in<errbound::Precise>(setup, kernel, in)
                                : bounds_in<errbound::Fast>(setup, kernel, in);
  if (!errbound::detail::tuned::serves(setup.arithmetic.order)) return bounds;
  const Bounds tuned = tuned_bounds(setup, kernel, in);
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    bounds[i] = {bounds[i].reference, std::max(bounds[i].lo, tuned[i].lo),
                 std::min(bounds[i].hi, tuned[i].hi), bounds[i].may_be_nan && tuned[i].may_be_nan};
  }
  return bounds;
}

}  // namespace

Bounds dot_bounds(const Setup& setup, const Values& a, const Values& b, const Values& starts) {
  return analysed(setup, {{a, b, starts}}, [&](const auto& in) {
    return kernels::dot_rows(in.arrays[0], in.arrays[1], in.arrays[2],
                             std::max<std::size_t>(starts.size(), 1));
  });
}

Bounds softmax_bounds(const Setup& setup, const Values& x, Passes passes) {
  return analysed(setup, {{x}},
                  [&](const auto& in) { return kernels::softmax(in.arrays[0], passes); });
}

Bounds log_softmax_bounds(const Setup& setup, const Values& x) {
  return analysed(setup, {{x}}, [](const auto& in) {
    return errbound::log_softmax(row_of(in.arrays[0])).elements();
  });
}

Bounds scan_bounds(const Setup& setup, const Values& x) {
  return analysed(setup, {{x}}, [](const auto& in) { return kernels::scan(in.arrays[0]); });
}

Bounds bounds_of(const Setup& setup, const Gemm& problem) {
  const Arguments given{{problem.a, problem.b, problem.c}, {problem.alpha, problem.beta}};
  return analysed(setup, given, [&](const auto& in) {
    return kernels::gemm(in.matrix(0, problem.rows), in.matrix(1, problem.depth()), in.scalars[0],
                         in.scalars[1], in.matrix(2, problem.rows));
  });
}

Bounds bounds_of(const Setup& setup, const Attention& problem) {
  const Arguments given{{problem.q, problem.k, problem.v, problem.mask},
                        {problem.scale.value_or(1)}};
  return analysed(setup, given, [&]<Real T>(const Given<T>& in) {
    kernels::AttentionOptions<T> options;
    options.causal = problem.causal;
    options.offset = problem.offset;
    if (problem.scale) options.scale = in.scalars[0];
    options.mask = in.matrix(3, problem.queries());
    options.probabilities = problem.probabilities;
    options.passes = problem.passes;
    return kernels::attention(in.matrix(0, problem.queries()), in.matrix(1, problem.keys()),
                              in.matrix(2, problem.keys()), options);
  });
}

Bounds bounds_of(const Setup& setup, const Layernorm& problem) {
  const Arguments given{{problem.x, problem.gamma, problem.beta}, {problem.eps}};
  return analysed(setup, given, [&]<Real T>(const Given<T>& in) {
    errbound::Norm<T> options{.passes = problem.passes};
    if (!in.arrays[1].empty()) options.gamma = row_of(in.arrays[1]);
    if (!in.arrays[2].empty()) options.beta = row_of(in.arrays[2]);
    return errbound::detail::normalised("norm", row_of(in.arrays[0]), in.scalars[0], options,
                                        problem.subtracts_mean)
        .elements();
  });
}

Bounds bounds_of(const Setup& setup, const Stencil& problem) {
  return analysed(setup, {{problem.start, problem.weights}}, [&](const auto& in) {
    return kernels::stencil(in.arrays[0], problem.grid, in.arrays[1], problem.window,
                            problem.steps);
  });
}

}  // namespace half
