#include <vector>

#include <errbound/kernels/gradient.hpp>
#include <errbound/tensor.hpp>

#include "bench/rows.hpp"

namespace errbound::bench::from_cpp {
namespace {

template <class F = float>
auto input(const Call& call, std::size_t index) {
  const Operand& operand = call.operands[index];
  const std::span<const F> values = operand.stored<F>();
  return tensor(values, operand.array.shape());
}

template <class F = float, class Kernel, class... Args>
Tolerance bound(const Call& call, const Kernel& kernel, const Args&... args) {
  return call.with_band ? analyze<F>(call.arithmetic, kernel, args...)
                        : prove<F>(call.arithmetic, kernel, args...);
}

}  // namespace

Tolerance dot(const Call& call) {
  const auto kernel = [](auto a, auto b) { return errbound::dot(a, b); };
  return bound(call, kernel, input(call, 0), input(call, 1));
}

Tolerance sum(const Call& call) {
  const auto kernel = [](auto x) { return errbound::sum(x); };
  return bound(call, kernel, input(call, 0));
}

Tolerance gemm(const Call& call) {
  const auto kernel = [](auto a, auto b) { return matmul(a, b); };
  const Operand& a = call.operands[0];
  const Operand& b = call.operands[1];
  if (a.array.format() == Format::bf16) {
    return bound(call, kernel, tensor(a.halves, a.array.shape()),
                 tensor(b.halves, b.array.shape()));
  }
  if (a.array.format() == Format::f64) {
    return bound<double>(call, kernel, input<double>(call, 0), input<double>(call, 1));
  }
  return bound(call, kernel, input(call, 0), input(call, 1));
}

Tolerance conv(const Call& call) {
  const auto kernel = [](auto x, auto w) { return errbound::conv(x, w, {.padding = 1}); };
  return bound(call, kernel, input(call, 0), input(call, 1));
}

Tolerance softmax(const Call& call) {
  const auto kernel = [](auto x) { return errbound::softmax(x); };
  return bound(call, kernel, input(call, 0));
}

Tolerance layernorm(const Call& call) {
  const auto kernel = [](auto x, auto gamma, auto beta, auto eps) {
    return layer_norm(x, eps, {.gamma = gamma, .beta = beta});
  };
  return bound(call, kernel, input(call, 0), input(call, 1), input(call, 2), norm_eps);
}

Tolerance scan(const Call& call) {
  const auto kernel = [](auto x) { return cumsum(x); };
  return bound(call, kernel, input(call, 0));
}

Tolerance gradient(const Call& call) {
  const std::vector<int> y(call.operands[2].doubles.begin(), call.operands[2].doubles.end());
  const auto kernel = [&y](auto x, auto w, auto lambda) {
    return kernels::gradient(x, y, w, lambda, kernels::Shift::by_maximum);
  };
  return bound(call, kernel, input(call, 0), input(call, 1), penalty);
}

Tolerance stencil(const Call& call) {
  const auto kernel = [](auto x, auto w) { return errbound::stencil(x, w, stencil_steps); };
  return bound(call, kernel, input(call, 0), input(call, 1));
}

Tolerance attention(const Call& call) {
  const auto kernel = [](auto q, auto k, auto v) { return errbound::attention(q, k, v); };
  return bound(call, kernel, input(call, 0), input(call, 1), input(call, 2));
}

}  // namespace errbound::bench::from_cpp
