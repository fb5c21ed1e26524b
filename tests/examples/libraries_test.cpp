// Every function of glibc, of libmvec and of the first OpenCL device stays inside its profile's
// bound. ERRBOUND_TEST_SCALE multiplies the arguments.

#include <dlfcn.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <errbound/errbound.hpp>
#include <errbound/verify/environment.hpp>

#include "common/opencl_device.hpp"

namespace errbound::test::libraries {
namespace {

/// Ends of domains, poles, turns and zeros, their neighbours, and random numbers of all sizes.
template <class F>
std::vector<F> arguments(std::uint64_t seed) {
  using Limits = std::numeric_limits<F>;
  std::vector<F> all;
  for (const F x : {F(0), F(0.5), F(1), F(2), F(3), F(1.461632144968362), F(1.570796326794897),
                    F(3.141592653589793), Limits::min(), Limits::max(), Limits::infinity()}) {
    for (const F own : {x, std::nextafter(x, F(0)), std::nextafter(x, Limits::infinity())}) {
      all.insert(all.end(), {own, -own});
    }
  }
  all.push_back(Limits::quiet_NaN());
  const char* const scale = std::getenv("ERRBOUND_TEST_SCALE");
  const std::size_t size = 1024 * (scale != nullptr ? std::stoul(scale) : 1);
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<F> uniform(-1, 1);
  while (all.size() < size) {
    const int most = all.size() % 4 == 0 ? Limits::max_exponent : all.size() % 4 == 1 ? 8 : 2;
    const auto exponent = static_cast<int>(static_cast<F>(most) * uniform(random));
    const bool is_tiny = all.size() % 16 == 3;
    all.push_back(std::ldexp(
        uniform(random),
        is_tiny ? Limits::min_exponent + static_cast<int>(random() % 32) - 20 : exponent));
  }
  std::shuffle(all.begin(), all.end(), random);
  return all;
}

template <class F>
struct Sweep {
  Operation operation;
  std::vector<F> x = arguments<F>(1);
  std::vector<F> y = arguments<F>(2);

  bool takes_two() const { return operation >= Operation::pow; }
  std::string c_name() const { return std::string(name(operation)) + (sizeof(F) == 4 ? "f" : ""); }

  Output bounds(const char* platform) const {
    const auto kernel = [this]<Real T>(std::span<const T> a, std::span<const T> b) {
      std::vector<T> all;
      for (std::size_t i = 0; i < a.size(); ++i) {
        all.push_back(!takes_two()                    ? detail::Access::apply(operation, a[i])
                      : operation == Operation::pow   ? pow(a[i], b[i])
                      : operation == Operation::atan2 ? atan2(a[i], b[i])
                      : operation == Operation::hypot ? hypot(a[i], b[i])
                                                      : fmod(a[i], b[i]));
      }
      return all;
    };
    return prove<F>(profile(platform), kernel, x, y).outputs[0];
  }

  void check(const Output& allowed, const std::vector<F>& got) const {
    std::string escapes;
    std::size_t bounded = 0;
    for (std::size_t i = 0; i < got.size(); ++i) {
      const Bound& own = allowed[i];
      bounded += std::isfinite(own.hi - own.lo) ? 1 : 0;
      if (std::isnan(got[i]) ? own.may_be_nan : own.lo <= got[i] && got[i] <= own.hi) continue;
      if (escapes.size() < 400) {
        escapes += fmt::format("{}({:a}, {:a}) = {:a}, not in [{:a}, {:a}]\n", c_name(), x[i], y[i],
                               got[i], own.lo, own.hi);
      }
    }
    CHECK_MESSAGE(escapes.empty(), escapes);
    CHECK_MESSAGE(bounded > got.size() / 16, c_name());
  }

  /// V is F, or a vector of it.
  template <class V>
  std::vector<F> called(void* function, [[maybe_unused]] bool flushes) const {
    const detail::SavedEnvironment restore;
#ifdef __x86_64__
    constexpr unsigned flush_results_and_operands = 0x8040;
    if (flushes) _mm_setcsr(_mm_getcsr() | flush_results_and_operands);
#endif
    std::vector<F> got(x.size());
    constexpr std::size_t bytes = sizeof(V);
    for (std::size_t i = 0; i < x.size(); i += bytes / sizeof(F)) {
      V a;
      V b;
      std::memcpy(&a, &x[i], sizeof(V));
      std::memcpy(&b, &y[i], sizeof(V));
      const V result = takes_two() ? reinterpret_cast<V (*)(V, V)>(function)(a, b)
                                   : reinterpret_cast<V (*)(V)>(function)(a);
      std::memcpy(&got[i], &result, sizeof(V));
    }
    return got;
  }
};

TEST_CASE_TEMPLATE("glibc stays inside ieee and simd in ", F, float, double) {
  void* const library = dlopen("libm.so.6", RTLD_NOW);
  int found = 0;
  for (const Operation operation : operations) {
    const Sweep<F> sweep{operation};
    void* const function = dlsym(library, sweep.c_name().c_str());
    // A later glibc has functions for which these profiles have no limit.
    const Accuracy accuracy = profile("ieee")[format_of<F>][operation];
    if (function == nullptr ||
        (accuracy.limits.empty() && accuracy.kind != Accuracy::Kind::correctly_rounded))
      continue;
    ++found;
    sweep.check(sweep.bounds("ieee"), sweep.template called<F>(function, false));
    const Output allowed = sweep.bounds("simd");
    for (const bool flushes : {false, true})
      sweep.check(allowed, sweep.template called<F>(function, flushes));
  }
  CHECK(found >= 30);
}

#ifdef __x86_64__
TEST_CASE_TEMPLATE("libmvec stays inside simd in ", F, float, double) {
  void* const library = dlopen("libmvec.so.1", RTLD_NOW);
  using Vector [[gnu::vector_size(16)]] = F;
  int found = 0;
  for (const Operation operation : operations) {
    const Sweep<F> sweep{operation};
    const std::string symbol = fmt::format("_ZGVbN{}{}_{}", 16 / sizeof(F),
                                           sweep.takes_two() ? "vv" : "v", sweep.c_name());
    void* const function = dlsym(library, symbol.c_str());
    if (function == nullptr || operation == Operation::sinpi || operation == Operation::cospi)
      continue;
    ++found;
    const Output allowed = sweep.bounds("simd");
    for (const bool flushes : {false, true})
      sweep.check(allowed, sweep.template called<Vector>(function, flushes));
  }
  CHECK(found >= 26);
}
#endif

TEST_CASE_TEMPLATE("OpenCL stays inside opencl in ", F, float, double) {
  static examples::OpenClDevice device("0");
  std::vector<Sweep<F>> sweeps;
  std::string calls;
  for (const Operation operation : operations) {
    const bool has_limit = !profile("opencl")[Format::f32][operation].limits.empty();
    if (operation < Operation::sqrt || (!has_limit && operation != Operation::fmod)) continue;
    sweeps.push_back({operation});
    calls += fmt::format("z[{} * n + i] = {}({});", sweeps.size() - 1, name(operation),
                         sweeps.back().takes_two() ? "x[i], y[i]" : "x[i]");
  }
  const std::string source = fmt::format(
      "kernel void sweep(global const {0}* x, global const {0}* y, global {0}* z) {{"
      "size_t i = get_global_id(0), n = get_global_size(0); {1} }}",
      sizeof(F) == 4 ? "float" : "double", calls);
  const std::size_t size = sweeps.front().x.size();
  const cl::Buffer results = device.allocate_floats(sweeps.size() * size * sizeof(F) / 4);
  const cl::Buffer x = device.upload(sweeps.front().x);
  const cl::Buffer y = device.upload(sweeps.front().y);
  cl::KernelFunctor<cl::Buffer, cl::Buffer, cl::Buffer>(device.build(source.c_str()), "sweep")(
      device.grid(size, 1), x, y, results);
  const std::vector<float> words = device.download_floats(results);
  for (std::size_t k = 0; k < sweeps.size(); ++k) {
    std::vector<F> got(size);
    std::memcpy(got.data(), &words[k * size * sizeof(F) / 4], size * sizeof(F));
    sweeps[k].check(sweeps[k].bounds("opencl"), got);
  }
  CHECK(sweeps.size() >= 32);
}

}  // namespace
}  // namespace errbound::test::libraries
