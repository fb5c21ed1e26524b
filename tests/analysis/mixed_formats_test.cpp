// Kernels that store in one format and compute in another, as a user writes them.

#include <doctest/doctest.h>

#include <errbound/errbound.hpp>

#include <cmath>
#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

#include "support/messages.hpp"
#include "support/samples.hpp"

#ifdef __FLT16_MANT_DIG__
#define HALF_TYPES Float16, BFloat16, _Float16
#else
#define HALF_TYPES Float16, BFloat16
#endif

namespace errbound::test {
namespace {

constexpr std::size_t matrix_rows = 8;
constexpr std::size_t matrix_columns = 96;

template <StorageType F>
std::vector<F> stored_samples(std::size_t size, unsigned seed) {
  std::vector<F> values;
  for (const float x : uniform<float>(size, 0.5, 1, seed)) values.push_back(F(x));
  return values;
}

template <class In, class Acc>
void mixed_gemv(const In* a, const In* x, Acc scale, In* y) {
  for (std::size_t i = 0; i < matrix_rows; ++i) {
    const auto row = strided(a + i * matrix_columns, matrix_columns);
    y[i] = In(scale * dot(row, strided(x, matrix_columns), Acc(0)));
  }
}

template <class In, class Acc>
Acc mixed_dot(std::span<const In> a, std::span<const In> b) {
  Acc total = 0;
  for (std::size_t i = 0; i < a.size(); ++i) total += Acc(a[i]) * Acc(b[i]);
  return total;
}

}  // namespace

TEST_CASE_TEMPLATE("a void kernel stores in a narrow type and accumulates in float: ", F,
                   HALF_TYPES) {
  const auto a = stored_samples<F>(matrix_rows * matrix_columns, 1);
  const auto x = stored_samples<F>(matrix_columns, 2);
  std::vector<F> y(matrix_rows);
  mixed_gemv(a.data(), x.data(), 0.3F, y.data());
  const auto kernel = [](auto... args) { mixed_gemv(args...); };
  // Either format may be the one that the analysis names.
  const auto verdicts_are = [&](Verdict expected) {
    const auto matrix = in(a.data(), a.size());
    const auto vector = in(x.data(), x.size());
    const auto result = out(y.data(), y.size());
    CHECK(verify<F>(profile(), kernel, matrix, vector, as<float>(0.3F), result).verdict ==
          expected);
    CHECK(verify<float>(profile(), kernel, as<F>(matrix), as<F>(vector), 0.3F, as<F>(result))
              .verdict == expected);
  };
  verdicts_are(Verdict::pass);
  const Runs all = runs<F>(profile(), kernel, in(a.data(), a.size()), in(x.data(), x.size()),
                           as<float>(0.3F), out(matrix_rows));
  CHECK(all.tolerance.outputs[0].format == format_of<F>);
  CHECK(check(all.tolerance, y).verdict == Verdict::pass);
  for (const Run& run : all.runs) {
    if (run.name == "nearest") CHECK(run.outputs[0][5].lo == static_cast<double>(y[5]));
  }
  y[5] = F(static_cast<double>(y[5]) * (1 + 2 * info(format_of<F>).epsilon));
  verdicts_are(Verdict::fail);
}

TEST_CASE_TEMPLATE("Rebind names the accumulator, and a narrow one fails: ", F, HALF_TYPES) {
  const auto a = stored_samples<F>(matrix_columns, 3);
  const auto b = stored_samples<F>(matrix_columns, 4);
  const auto kernel = []<class In>(std::span<const In> x, std::span<const In> y) {
    return mixed_dot<In, Rebind<In, float>>(x, y);
  };
  const Tolerance tolerance = analyze<F>(profile("cuda"), kernel, a, b);
  CHECK(tolerance.outputs[0].format == Format::f32);
  CHECK(check(tolerance, mixed_dot<F, float>(a, b)).verdict == Verdict::pass);
  CHECK(check(tolerance, static_cast<float>(mixed_dot<F, double>(a, b))).verdict == Verdict::pass);
  Rounded<F> narrow = 0;
  for (std::size_t i = 0; i < a.size(); ++i) narrow += Rounded<F>(float(a[i])) * float(b[i]);
  CHECK(check(tolerance, static_cast<float>(narrow)).verdict == Verdict::fail);
  check_has(error_of([&] { check(tolerance, F(1)); }), "as the output format");
}

TEST_CASE_TEMPLATE("a kernel returns a narrow type in every run: ", F, HALF_TYPES) {
  const auto a = stored_samples<F>(matrix_columns, 5);
  const auto kernel = []<class T>(std::span<const T> x, T scale) {
    return Rebind<T, F>(scale * dot(x, x));
  };
  const Runs all = runs<float>(profile(), kernel, a, F(0.1));
  const auto result = F(float(F(0.1)) * dot(a, a));
  CHECK(all.tolerance.outputs[0].format == format_of<F>);
  CHECK(check(all.tolerance, result).verdict == Verdict::pass);
  CHECK(verify<float, Precise>(profile(), result, kernel, a, F(0.1)).verdict == Verdict::pass);
  const double gap = static_cast<double>(result) * info(format_of<F>).epsilon;
  for (const Run& run : all.runs) {
    CAPTURE(run.name);
    CHECK(std::fabs(run.outputs[0][0].reference - static_cast<double>(result)) <= gap);
  }
}

TEST_CASE("a buffer's type rounds the output, and a lazy input may be narrow") {
  const auto x = stored_samples<Float8E4M3>(matrix_rows, 6);
  auto y = stored_samples<BFloat16>(matrix_rows, 7);
  const auto buffer = inout(y.data(), y.size());
  const auto kernel = [](auto from, auto* to) {
    for (std::size_t i = 0; i < matrix_rows; ++i) to[i] += from[i] / 3;
  };
  for (std::size_t i = 0; i < matrix_rows; ++i) y[i] = BFloat16(float(y[i]) + float(x[i]) / 3);
  CHECK(verify<float>(profile(), kernel, lazy(x), buffer).verdict == Verdict::pass);
  y[2].bits += 2;
  CHECK(verify<float>(profile(), kernel, lazy(x), buffer).violations == 1);
}

TEST_CASE("only a conversion that keeps every value is implicit") {
  CHECK(std::is_convertible_v<Bounded<Float8E4M3>, Bounded<Float16>>);
  CHECK_FALSE(std::is_convertible_v<Bounded<Float16>, Bounded<BFloat16>>);
  CHECK_FALSE(std::is_convertible_v<Bounded<BFloat16>, Bounded<Float16>>);
  CHECK(std::is_same_v<decltype(Bounded<Float16>() * Bounded<float>()), Bounded<float>>);
}

}  // namespace errbound::test
