#include "tensor/tuned_cases.hpp"

#include <fmt/core.h>

#include <errbound/kernels/gemm.hpp>
#include <errbound/tensor.hpp>

namespace errbound::test::operations {
namespace {

template <Real T>
Tensor<T> function_of(Operation operation, const Tensor<T>& x) {
#define ERRBOUND_CASE(name, ...) \
  if (operation == Operation::name) return math::name(x);
  ERRBOUND_FUNCTIONS(ERRBOUND_CASE)
#undef ERRBOUND_CASE
  return -x;
}

template <Real T>
Tensor<T> carry_out(const Trial& trial, Tensor<T> a, Tensor<T> b, const Tensor<T>& c) {
  using namespace math;
  using enum Tested;
  const auto bit = [&](int place) { return (trial.variant >> place) % 2 == 1; };
  if (trial.is_inexact) {
    a = a * 0.7;
    if (bit(20)) b = b * 1.3;
  }
  const Passes passes = bit(0) ? Passes::two : Passes::two_or_online;
  const Tensor<T> first_row = reshape(slice(c, {0, 1}, 0), {-1});
  const Tensor<T> first_column = slice(c, {0, 1});
  std::vector<int> indices;
  for (std::size_t i = 0; i < trial.length; ++i)
    indices.push_back(static_cast<int>(i * i % trial.length));
  switch (trial.operation) {
    case add:
      return bit(0) ? a + b : a - first_row;
    case chain:
      return -(a - b + c) + 0.1 + first_column;
    case multiply:
      return a * b;
    case square:
      return a * a;
    case divide:
      return bit(0) ? a / b : 1 / a;
    case function:
      return function_of(errbound::operations[trial.variant % errbound::operations.size()], a);
    case extremes:
      return bit(0) ? max(a, b) : bit(1) ? min(a, 0) : abs(a);
    case choose:
      return where(bit(0) ? a < b : bit(1) ? a >= 0 : a == b, bit(2) ? a + c : a, b) + c;
    case store:
      return stored(a * b);
    case whole:
      return bit(0) ? floor(a * 3) : rint(a * 3);
    case power:
      return bit(0) ? pow(abs(a), 1.5) : bit(1) ? atan2(a, b) : ldexp(hypot(a, b), -9);
    case moves:
      return transpose(concatenate({gather(a + b, indices), pad(c, 1, 2), a * b})) + 1;
    case scatter:
      return scatter_add(c, indices, a);
    case Tested::sum:
      return errbound::sum(bit(0) ? a : a + b);
    case Tested::dot:
      return bit(0) ? errbound::dot(a, b) : errbound::dot(a, b, reshape(first_column, {-1}));
    case Tested::cumsum:
      return errbound::cumsum(a);
    case Tested::matmul:
      return errbound::matmul(a, transpose(b));
    case matmul_start:
      return bit(0) ? errbound::matmul(a, transpose(b), first_column)
                    : errbound::matmul(a, transpose(b)) - first_column;
    case gemm:
      return kernels::gemm(a, transpose(b),
                           T(bit(0)   ? 0.7
                             : bit(1) ? -4097.5
                                      : 3e-5),
                           T(bit(2) ? 1.3 : 0), {first_column});
    case Tested::conv:
      return errbound::conv(reshape(a, {1, trial.rows, trial.length}),
                            reshape(slice(b, {0, 3}), {trial.rows, 1, -1}) +
                                Tensor<T>(std::vector<T>(trial.rows), {trial.rows, 1}) * 0,
                            {.bias = reshape(first_column, {-1}), .padding = 1});
    case pool:
      return bit(0) ? amax(a) : avg_pool(a, {2}, {1}, {1});
    case Tested::stencil:
      return errbound::stencil(a, slice(first_row, {0, 3}), 3);
    case Tested::softmax:
      return errbound::softmax(a, -1, passes);
    case Tested::log_softmax:
      return errbound::log_softmax(a, -1, passes);
    case Tested::layer_norm:
    case Tested::rms_norm: {
      Norm<T> options{.passes = passes};
      if (bit(1)) options.gamma = first_row;
      if (bit(2)) options.beta = reshape(slice(b, {0, 1}, 0), {-1});
      return trial.operation == Tested::rms_norm ? errbound::rms_norm(a, T(1e-5), options)
                                                 : errbound::layer_norm(a, T(1e-5), options);
    }
    case Tested::attention: {
      Attention<T> options{.causal = bit(1), .offset = 2, .passes = passes};
      if (bit(2)) options.scale = T(0.3);
      if (bit(3)) options.mask = where(first_row < first_row * 0, bit(4) ? -1e9 : -HUGE_VAL, 0);
      return errbound::attention(slice(transpose(a), {0, 3}, 0), transpose(b), transpose(c),
                                 options);
    }
    default:
      return errbound::matmul(max(errbound::matmul(transpose(a), b) * 0.1, 0), transpose(c));
  }
}

template <BoundEngine E>
Tolerance analyzed(const Trial& trial, detail::Tuning tuning, bool with_band) {
  detail::Formats formats = trial.formats;
  formats.tuning = tuning;
  const auto kernel = [&](auto a, auto b, auto c) { return carry_out(trial, a, b, c); };
  const auto operand = [&](std::size_t i) {
    return detail::Shaped<double>{trial.operands[i], {trial.rows, trial.length}, formats.storage};
  };
  if constexpr (std::same_as<E, Fast>) {
    if (with_band) {
      return detail::analyze_for<detail::Declared, E>({}, trial.arithmetic, formats, kernel,
                                                      operand(0), operand(1), operand(2));
    }
  }
  return detail::prove_in<detail::Declared, E>(trial.arithmetic, formats, kernel, operand(0),
                                               operand(1), operand(2));
}

template <std::floating_point F>
std::vector<double> run_in(const Trial& trial) {
  const auto operand = [&](std::size_t i) {
    return Tensor<F>(std::vector<F>(trial.operands[i].begin(), trial.operands[i].end()),
                     {trial.rows, trial.length});
  };
  const std::vector<F> result = carry_out(trial, operand(0), operand(1), operand(2)).elements();
  return {result.begin(), result.end()};
}

bool has_sums(Tested operation) { return operation >= Tested::sum && operation != Tested::pool; }

}  // namespace

Tolerance Trial::tuned(bool with_band) const {
  return analyzed<Fast>(*this, detail::Tuning::always, with_band);
}
Tolerance Trial::twin(bool with_band) const {
  return analyzed<Fast>(*this, detail::Tuning::never, with_band);
}
Tolerance Trial::precise() const { return analyzed<Precise>(*this, detail::Tuning::never, false); }

std::vector<double> Trial::on_host() const {
  return formats.compute == Format::f64 ? run_in<double>(*this) : run_in<float>(*this);
}

std::string Trial::text() const {
  return fmt::format("{} {:x} of {}x{} {}{} in {}, data {}, {}, {}, rounding {}, operand {}",
                     tested_names[static_cast<std::size_t>(operation)], variant % 256, rows, length,
                     is_inexact ? "inexact " : "", name(formats.storage), name(formats.compute),
                     kinds, arithmetic.profile.name, to_string(arithmetic.order),
                     name(arithmetic.profile.rounding),
                     arithmetic.operand ? name(*arithmetic.operand) : "none");
}

Trial random_trial(lines::Random& random, Tested operation, int kinds, bool is_free) {
  using enum Format;
  Trial trial{.operation = operation, .variant = random.bits(), .is_inexact = random.chance(0.4)};
  trial.rows = random.between(1, 7);
  trial.length = random.between(3, random.pick({12, 40, operation == Tested::layers ? 20 : 150}));
  trial.formats.storage = is_free ? random.pick({f32, f32, f32, f64, f64, f16, bf16, e4m3, e5m2})
                                  : random.pick({f32, f32, f64});
  trial.formats.compute = trial.formats.storage == f64 ? f64 : f32;
  Arithmetic& arithmetic = trial.arithmetic;
  if (is_free) {
    arithmetic.profile = random.among(profiles());
    if (random.chance(0.15))
      arithmetic.profile.rounding =
          random.pick({Rounding::zero, Rounding::up, Rounding::down, Rounding::any});
    if (random.chance(0.15)) arithmetic.operand = random.pick({tf32, tf32, bf16, f16});
    if (random.chance(0.15)) trial.formats.compute = random.pick({f64, f32, f16, bf16});
    if (has_sums(operation) && random.chance(0.4)) {
      arithmetic.order = operation == Tested::cumsum
                             ? random.pick({Order::depth(9), Order::compensated()})
                             : random.pick({Order::depth(9), Order::lanes(4), Order::grid(2, 4),
                                            Order::compensated()});
    }
  }
  auto data = static_cast<lines::Data>(random.below(kinds));
  for (std::vector<double>& values : trial.operands) {
    for (std::size_t row = 0; row < trial.rows; ++row) {
      for (const double x : lines::line_of(data, trial.length, trial.formats.storage, random))
        values.push_back(x);
    }
    trial.kinds += fmt::format("{} ", static_cast<int>(data));
    if (random.coin()) data = static_cast<lines::Data>(random.below(kinds));
  }
  return trial;
}

}  // namespace errbound::test::operations
