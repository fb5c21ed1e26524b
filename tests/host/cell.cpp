#include "cell.hpp"

#include <cstddef>
#include <limits>
#include <thread>

#include <errbound/errbound.hpp>

#include "environment.hpp"
#include "kernel.hpp"

namespace host {
namespace {

using errbound::Arithmetic;
using errbound::Real;
using errbound::Report;
using errbound::Tolerance;

int size_of(const Inputs& inputs) { return static_cast<int>(inputs.x.size()); }

/// Without balls, whose last bits depend on the modes.
template <errbound::BoundEngine Engine, class Kernel, class... Args>
Tolerance analyze_in_sets(const Arithmetic& arithmetic, Kernel own, const Args&... args) {
  return errbound::detail::analyze_for<float, Engine, false>({}, arithmetic, {}, own, args...);
}

template <errbound::BoundEngine Engine>
Tolerance bound_with(const Arithmetic& arithmetic, const Inputs& inputs) {
  return analyze_in_sets<Engine>(
      arithmetic, [](auto... args) { kernel(args...); },
      errbound::in(inputs.x.data(), inputs.x.size()),
      errbound::in(inputs.y.data(), inputs.y.size()), inputs.tiny, errbound::out(kernel_outputs),
      size_of(inputs));
}

template <Real T>
std::vector<T> reductions(std::span<const T> y) {
  using namespace errbound::math;
  T total = 0;
  T product = 1;
  T least = std::numeric_limits<T>::max();
  T most = std::numeric_limits<T>::lowest();
#pragma omp parallel for num_threads(2) reduction(+ : total) reduction(* : product) \
    reduction(min : least) reduction(max : most)
  for (std::size_t i = 0; i < y.size(); ++i) {  // NOLINT(modernize-loop-convert): as in OpenMP 4
    total += y[i];
    product *= y[i];
    least = min(least, y[i]);
    most = max(most, y[i]);
  }
  return {total, product, least, most};
}

/// Sums and products that a compiler would like to regroup, distribute and fuse.
template <Real T>
std::vector<T> polynomials(std::span<const T> x) {
  std::vector<T> results;
  T total = 0;
  T power = 1;
  for (std::size_t i = 1; i < x.size(); ++i) {
    total += x[i] * x[i - 1];
    power *= 1 + x[i] * x[i];
    results.insert(results.end(), {total, power, (x[i] + x[0]) * x[1] - x[i] * x[1] + 0.3 * power});
  }
  return results;
}

template <std::floating_point F>
TwoProofs prove_twice(const Arithmetic& arithmetic, const std::vector<F>& x) {
  TwoProofs proofs;
  const auto noted = [&proofs]<Real T>(std::span<const T> all, const std::vector<int>&) {
    proofs.ended_in_balls = std::same_as<typename T::Engine, errbound::detail::engine::Balls>;
    return polynomials(all);
  };
  const std::vector<int> ballast(4096);
  proofs.precise = errbound::prove<F, errbound::Precise>(arithmetic, noted, x, ballast);
#ifdef __OPTIMIZE__
  proofs.quick = errbound::prove<F>(arithmetic, noted, x, ballast);
#else
  // As `analyze` proves it: unoptimised, a literal is not told from a captured float.
  constexpr errbound::Format format = errbound::format_of<F>;
  const errbound::detail::BoundKernel bound(noted, x, ballast);
  proofs.quick = errbound::detail::prove_scalars(arithmetic, {format, format},
                                                 bound.template runs<F, errbound::Fast>(), true);
#endif
  return proofs;
}

template <std::invocable Work>
void hand_over(Workers workers, const Work& work) {
  if (workers == Workers::none) work();
  if (workers == Workers::threads) std::thread(work).join();
  if (workers == Workers::openmp) {
#pragma omp parallel for num_threads(2) schedule(static, 1)
    for (int i = 0; i < 2; ++i) {
      if (i == 1) work();
    }
  }
}

template <std::floating_point F>
void add_spoiled(const Tolerance& tolerance, const std::vector<F>& right, std::vector<Report>& to) {
  using Limits = std::numeric_limits<F>;
  for (const F special : {Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity()}) {
    for (const std::size_t index : {std::size_t{0}, right.size() / 2, right.size() - 1}) {
      std::vector<F> spoiled = right;
      spoiled[index] = special;
      to.push_back(errbound::check(tolerance, spoiled));
    }
  }
}

template <std::invocable<double> Operand>
Enclosures enclose(const Operand& operand) {
  using Interval = errbound::Interval<double>;
  const auto x = [&](double value) { return Interval(operand(value)); };
  return {(x(41) * x(0.1)).bound(),
          (-((-x(41)) * x(0.1))).bound(),
          cos(x(0.79358805865013693)).bound(),
          sqrt(Interval(operand(2), operand(3))).bound(),
          (x(1) / x(3)).bound(),
          (x(1) + x(1e-17)).bound(),
          (x(1e-160) * x(1e-160)).bound(),
          (x(0x3p-1074) / x(2)).bound()};
}

}  // namespace

const char* own_profile() {
#ifdef __FAST_MATH__
  return "fast-math";
#else
  return "portable";
#endif
}

std::vector<float> run_kernel(const Inputs& inputs) {
  std::vector<float> result(kernel_outputs);
  kernel(inputs.x.data(), inputs.y.data(), inputs.tiny, result.data(), size_of(inputs));
  return result;
}

std::vector<float> run_kernel_in_software(const Inputs& inputs) {
  using T = errbound::Rounded<float>;
  const std::vector<T> x(inputs.x.begin(), inputs.x.end());
  const std::vector<T> y(inputs.y.begin(), inputs.y.end());
  std::array<T, kernel_outputs> result;
  kernel<T>(x.data(), y.data(), inputs.tiny, result.data(), size_of(inputs));
  return {result.begin(), result.end()};
}

Tolerance bound_kernel(const Arithmetic& arithmetic, const Inputs& inputs) {
  return bound_with<errbound::Fast>(arithmetic, inputs);
}

Tolerance bound_kernel_precisely(const Arithmetic& arithmetic, const Inputs& inputs) {
  return bound_with<errbound::Precise>(arithmetic, inputs);
}

std::vector<float> run_reductions(const Inputs& inputs) { return reductions(std::span(inputs.y)); }

Tolerance bound_reductions(const Arithmetic& arithmetic, const Inputs& inputs) {
  return analyze_in_sets<errbound::Fast>(
      arithmetic, [](auto y) { return reductions(y); }, inputs.y);
}

TwoProofs prove_singles(const Arithmetic& arithmetic, const Inputs& inputs) {
  return prove_twice(arithmetic, inputs.x);
}

TwoProofs prove_doubles(const Arithmetic& arithmetic, const std::vector<double>& x) {
  return prove_twice(arithmetic, x);
}

SharedWork bound_in_worker(const Arithmetic& arithmetic, const Inputs& inputs, Workers workers,
                           bool branch) {
  SharedWork shared;
  const std::thread::id caller = std::this_thread::get_id();
  const auto quotient = [&]<Real T>(std::span<const T> y) {
    T result = 0;
    hand_over(workers, [&] {
      const Environment before = current_environment();
      result = errbound::sum(y) / y[0];
      if (branch && y[0] / 3 * 3 < y[0]) result = 0;
      shared.left_the_thread = std::this_thread::get_id() != caller;
      shared.kept_environment = current_environment() == before;
    });
    return result;
  };
  shared.tolerance = errbound::analyze<float>(arithmetic, quotient, inputs.y);
  return shared;
}

Report check_result(const Tolerance& tolerance, std::span<const float> result) {
  return errbound::check(tolerance, result);
}

std::string report_text(const Report& report) { return to_string(report); }

std::vector<Report> check_spoiled(const Tolerance& tolerance, std::span<const float> result) {
  std::vector<double> widened;
  for (const float value : result) widened.push_back(errbound::Rounded<double>(value).lower());
  std::vector<Report> reports;
  add_spoiled<float>(tolerance, {result.begin(), result.end()}, reports);
  add_spoiled<double>(tolerance, widened, reports);
  return reports;
}

Enclosures enclose_constants() {
  return enclose([](double value) { return value; });
}

Enclosures enclose_variables() {
  return enclose([](double value) {
    const volatile double hidden = value;
    return double{hidden};
  });
}

}  // namespace host
