// Each macro turns right code into a mistake that must not compile; see compile_errors.py.

#include <span>
#include <vector>

#define I 0  // As C's <complex.h> does.
#include <errbound/errbound.hpp>

#if defined(BOOST_CONFIG_HPP) || defined(MPFR_VERSION) || defined(__GNU_MP__)
#error "errbound.hpp must leave Boost, MPFR and GMP out"
#endif

namespace {

struct Settings {
  float scale;
};

}  // namespace

errbound::Tolerance pointer_argument(const float* data) {
  const auto first = [](auto x) { return x[0]; };
#ifdef RAW_POINTER
  return errbound::analyze<float>({}, first, data);
#else
  return errbound::analyze<float>({}, first, errbound::in(data, 1));
#endif
}

errbound::Tolerance struct_argument(float value) {
  const auto scaled = [](auto x, auto settings) { return x * settings.scale; };
#ifdef UNKNOWN_STRUCT
  return errbound::analyze<float>({}, scaled, value, Settings{2});
#else
  return errbound::analyze<float>({}, scaled, value, errbound::unchanged(Settings{2}));
#endif
}

errbound::Tolerance returned_value(float value) {
#ifdef PLAIN_RETURN
  const auto square = [value](auto) { return value * value; };
#else
  const auto square = [](auto x) { return x * x; };
#endif
  return errbound::analyze<float>({}, square, value);
}

errbound::Tolerance change_of_format(double value) {
#ifdef CAST_TO_FLOAT
  const auto narrowed = []<class T>(T x) { return T(static_cast<float>(x)); };
#else
  const auto narrowed = []<class T>(T x) { return T(errbound::Rebind<T, float>(x)); };
#endif
  return errbound::analyze<double>({}, narrowed, value);
}

errbound::Tolerance kernel_parameters(const std::vector<float>& data) {
#ifdef NOT_A_TEMPLATE
  const auto first = [](std::span<const float> x) { return x[0]; };
#else
  const auto first = []<class T>(std::span<const T> x) { return x[0]; };
#endif
  return errbound::analyze<float>({}, first, data);
}

errbound::Report output_buffer([[maybe_unused]] const float* result) {
  const auto one = [](auto* y) { *y = 1; };
#ifdef NO_BUFFER
  return errbound::verify<float>({}, one, errbound::out(1));
#else
  return errbound::verify<float>({}, one, errbound::out(result, 1));
#endif
}

// Clang and GCC know this pragma under -fopenmp-simd, which defines no macro.
errbound::Bounded<float> simd_reduction(const errbound::Bounded<float>* x, int n) {
  errbound::Bounded<float> total = 0;
#pragma omp simd reduction(+ : total)
  for (int i = 0; i < n; ++i) total += x[i];
  return total;
}

errbound::Tolerance function_without_rule(float value) {
#ifdef NO_RULE
  return errbound::analyze<float>(
      {}, [](auto x) { return decltype(x)(nextafterf(x, 1)); }, value);
#else
  return errbound::analyze<float>(
      {}, [](auto x) { return coshf(x); }, value);
#endif
}
