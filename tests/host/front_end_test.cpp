// Kernels as people write them, and every kind of argument. Most of the test is that it compiles.

#include <errbound/errbound.hpp>
#include <errbound/number/std_math.hpp>
#include <errbound/verify/complex.hpp>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <complex>
#include <cstddef>
#include <limits>
#include <list>
#include <numbers>
#include <numeric>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include <doctest/doctest.h>

// NOLINTBEGIN(modernize-avoid-c-arrays, performance-unnecessary-value-param): users write them

template <class T>
struct Point {
  T x, y;
};

template <class T>
struct errbound::Scalars<Point<T>> {
  template <class U>
  using With = Point<U>;
  static std::array<T, 2> split(const Point<T>& p) { return {p.x, p.y}; }
  static Point<T> join(const std::array<T, 2>& s) { return {s[0], s[1]}; }
};

namespace own {

template <class T>
T dot(std::span<const T> a, std::span<const T> b) {
  return a[0] * b[0];
}
template <class T>
T sum(std::span<const T> a) {
  return a[1];
}
template <class T>
T tanh(T x) {
  return x / 2;
}
template <class T>
T rsqrt(const T& x) {
  return x / 4;
}
template <class T, class Exponent>
T pow(T x, Exponent) {
  return x / 8;
}

template <class T>
T fma(T x, T, T) {
  return x / 16;
}

// Outside errbound::math, where the standard's pow would be as good a match for a float.
template <class T>
T own_pow(T x) {
  return pow(x, 3);
}

template <class T>
std::array<T, 6> kernel(std::span<const T> x) {
  using namespace errbound::math;
  return {dot(x, x), sum(x), tanh(x[0]), rsqrt(x[0]), own_pow(x[0]), fma(x[0], x[0], x[0])};
}

}  // namespace own

namespace {

using errbound::Order;
using errbound::Real;
using errbound::Rebind;
using errbound::Tolerance;
using errbound::Verdict;

const std::vector<float> data{0.75F, 1.3F, -0.4F, 2.1F};

/// The verdict on what the kernel itself gives in float.
template <class Kernel>
Verdict own_verdict(const Kernel& kernel) {
  return errbound::verify<float>({}, kernel(std::span(data)), kernel, data).verdict;
}

std::vector<double> references(const Tolerance& tolerance, std::size_t output = 0) {
  std::vector<double> all;
  for (const auto& bound : tolerance.outputs.at(output).bounds) all.push_back(bound.reference);
  return all;
}

enum { tile = 16 };
enum class Mode { off, on };

}  // namespace

TEST_CASE("front end: literals of every type") {
  CHECK(own_verdict([]<Real T>(std::span<const T> v) {
          constexpr T half = 0.5;
          T x = v[0];
          T y{};
          y += 1 - x;
          y -= x * 0.5F;
          y *= 2U;
          y /= 3;
          T steps = 0;
          for (T t = 0; t < 3; ++t) steps++;
          --steps;
          return std::vector<T>{y,           -x,
                                +x,          half * x,
                                steps--,     T(x * 0.1),
                                T(0.1L) / x, x / T(v.size()),
                                x * T(tile), x + T(Mode::on),
                                x * T(true), x * std::numbers::pi_v<T>};
        }) == Verdict::pass);
  static_assert(std::is_convertible_v<decltype(tile), errbound::Bounded<float>>);
  static_assert(!std::is_convertible_v<Mode, errbound::Bounded<float>>);
  static_assert(!std::is_convertible_v<errbound::Bounded<float>, float>);
}

TEST_CASE("front end: errbound::math has every function, in both spellings") {
  CHECK(own_verdict([]<Real T>(std::span<const T> v) {
          using namespace errbound::math;
          const T x = v[0];
          const T y = v[1];
          return std::vector<T>{abs(v[2]),      fabs(x),
                                min(x, y),      max(x, 0),
                                min(1, y),      clamp(y, 0, 1),
                                fmin(x, 1.F),   fmax(x, y),
                                fma(x, 2.F, y), floor(y),
                                ceil(y),        trunc(y),
                                round(y),       sqrt(x),
                                rsqrt(x),       exp(x),
                                exp2(x),        expm1(x),
                                log(x),         log2(x),
                                log1p(x),       sin(x),
                                cos(x),         tanh(x),
                                erf(x),         pow(x, y),
                                T(pow(x, 2)),   pow(2.F, x),
                                stored(x + y),  fabsf(x),
                                fminf(x, 0),    fmaxf(-FLT_MAX, y),
                                fmaf(x, y, 1),  floorf(y),
                                ceilf(y),       truncf(y),
                                roundf(y),      sqrtf(x),
                                rsqrtf(x),      expf(x),
                                exp2f(x),       expm1f(x),
                                logf(x),        log2f(x),
                                log1pf(x),      sinf(x),
                                cosf(x),        tanhf(x),
                                erff(x),        powf(x, 3),
                                T(isnan(x)),    T(isinf(x)),
                                T(isfinite(x)), errbound::math::exp(x)};
        }) == Verdict::pass);
}

TEST_CASE("front end: the rest of <cmath>, and the extras of OpenCL and CUDA") {
  const auto kernel = []<Real T>(std::span<const T> v) {
    using namespace errbound::math;
    const T x = v[0] / (1 + abs(v[0]));
    const T y = v[1];
    std::vector<T> all{acosh(y + 1), acoshf(y + 1),  fdim(x, y),   fdimf(y, x),
                       rint(y),      nearbyintf(y),  ldexp(x, -3), ldexpf(x, 40),
                       scalbn(x, 2), T(signbit(-x)), T(lround(y)), T(lrintf(y))};
#define ERRBOUND_ROW(name, ...)                                                  \
  if (#name != std::string_view("acosh") && #name != std::string_view("lgamma")) \
    all.insert(all.end(), {name(x), name##f(x)});
    ERRBOUND_FUNCTIONS(ERRBOUND_ROW)
#undef ERRBOUND_ROW
#define ERRBOUND_ROW(name, ...) all.insert(all.end(), {name(x, y), name##f(y, -0.75F)});
    ERRBOUND_PAIR_FUNCTIONS(ERRBOUND_ROW)
#undef ERRBOUND_ROW
    int exponent = 0;
    std::array<T, 6> parts{};
    sincos(x, parts.data(), &parts[1]);
    sincosf(x, &parts[2], &parts[3]);
    all.insert(all.end(), {frexp(x * 100, &exponent), T(exponent), modf(x * 7, &parts[4]),
                           modff(x * 7, &parts[5])});
    all.insert(all.end(), parts.begin(), parts.end());
    return all;
  };
  CHECK(own_verdict(kernel) == Verdict::pass);
}

TEST_CASE("front end: using-directives and declarations do not collide") {
  CHECK(own_verdict([]<Real T>(std::span<const T> v) {
          using namespace std;
          using namespace errbound;
          using namespace errbound::math;
          const T x = v[0];
          const T y = v[1];
          return vector<T>{max(x, y), min(x, 1), clamp(x, T(0), y), clamp(x, 0, 1),         abs(x),
                           sqrt(x),   pow(x, y), fma(x, y, x),      select(isnan(x), y, x), sum(v),
                           dot(v, v)};
        }) == Verdict::pass);
}

TEST_CASE("front end: the standard's min, max and clamp do not branch") {
  CHECK(own_verdict([]<Real T>(std::span<const T> v) {
          using std::max;
          using std::sqrt;
          const T x = v[1];
          const T same = sqrt(x) * std::sqrt(x);
          return std::vector<T>{max(x, same),       std::min(x, same), std::clamp(x, same, T(2)),
                                std::abs(x - same), std::exp(x),       std::pow(x, x),
                                std::fmax(x, x)};
        }) == Verdict::pass);
}

TEST_CASE("front end: a user's own function is never replaced by ours") {
  const std::vector<float> x{8, 3};
  const Tolerance tolerance = errbound::analyze<float>(
      {}, [](auto v) { return own::kernel(v); }, x);
  CHECK(references(tolerance) == std::vector<double>{64, 3, 4, 2, 1, 0.5});
  CHECK(own::kernel(std::span(x)) == std::array<float, 6>{64, 3, 4, 2, 1, 0.5});
}

TEST_CASE("front end: conditions, ternaries and select") {
  CHECK(own_verdict([]<Real T>(std::span<const T> v) {
          using namespace errbound::math;
          const T x = v[0];
          const T y = v[2];
          auto inside = x > 0;
          inside &= x < 1;
          inside |= v.empty();
          const bool both = x > 0 && 0 >= y;
          return std::vector<T>{x > 0 ? x : 0,
                                y > 0 ? y : 0.01F * y,
                                select(inside, x, 0),
                                select(both, x, y),
                                select((!(x == y)) & (y != 0), 1.F, 2.F) * x,
                                select(y > 0, 1.F, select(y < 0, -1.F, 0.F)),
                                select(y > 0, x, select(y < 0, -1.F, 0.F)),
                                max(select(x > 0, 1.F, 0.F), y),
                                T(x > y) * x,
                                v[static_cast<std::size_t>(v[3])]};
        }) == Verdict::pass);
}

TEST_CASE("front end: nested choices of scalars hold every outcome") {
  using namespace errbound::math;
  const errbound::Condition open(true, true, true);
  const errbound::Bounded<float> sign = select(open, 1, select(open, -1, 0));
  CHECK(sign.lower() == -1);
  CHECK(sign.upper() == 1);
}

TEST_CASE("front end: fma knows a square") {
  const errbound::Interval<double> x(-1, 2);
  const errbound::Bounded<float> y = select(errbound::Condition(true, true, true), -1, 2);
  CHECK(fma(y, y, 1).lower() > 0);
  CHECK(fma(x, 2, 1).lower() == -1);
}

TEST_CASE("front end: standard algorithms and limits") {
  CHECK(own_verdict([]<Real T>(std::span<const T> v) {
          using Limits = std::numeric_limits<T>;
          static_assert(Limits::digits == 24 && Limits::max_exponent10 == 38);
          std::vector<T> all(v.size());
          std::partial_sum(v.begin(), v.end(), all.begin());
          std::sort(all.begin(), all.end());
          all.insert(all.end(),
                     {std::accumulate(v.begin(), v.end(), T(0)),
                      std::inner_product(v.begin(), v.end(), v.begin(), T{}),
                      std::reduce(v.begin(), v.end()), *std::max_element(v.begin(), v.end()),
                      std::max({v[0], v[1], v[2]}), v[0] + Limits::epsilon(),
                      std::max(-Limits::infinity(), v[0]), std::max(Limits::lowest(), v[0])});
          return all;
        }) == Verdict::pass);
}

TEST_CASE("front end: sum and dot take any sequence") {
  CHECK(own_verdict([]<Real T>(std::span<const T> v) {
          using errbound::dot;
          using errbound::sum;
          const T local[2] = {v[0], v[1]};
          const std::array<float, 2> weights{0.25F, 0.75F};
          const T* p = v.data();
          return std::vector<T>{sum(local),
                                dot(local, weights),
                                dot(v, v, 1),
                                dot(v, v, v[0], Order::lanes(2)),
                                sum(v, Order::grid(1, 2)),
                                sum(errbound::strided(p, 2, 2)),
                                sum(errbound::repeated(v[1], 5)),
                                sum(4, [&](int i) { return p[i] * p[i]; })};
        }) == Verdict::pass);
}

TEST_CASE("front end: mixed formats") {
  CHECK(own_verdict([]<Real T>(std::span<const T> v) {
          using namespace errbound::math;
          Rebind<T, double> total = 0;
          for (const T& x : v) total += x * x;
          return std::vector<T>{T(total),
                                T(total * v[0]),
                                T(max(total, v[0])),
                                expf(T(total)),
                                T(v[0] < total ? v[0] : total),
                                T(sqrt(total))};
        }) == Verdict::pass);

  errbound::Rounded<float> narrow = 1;
  narrow += errbound::Rounded<double>(0x1.0000001p-24);
  CHECK(static_cast<float>(narrow) == 1 + 0x1p-23F);
}

TEST_CASE("front end: complex numbers and structs") {
  const std::vector<std::complex<float>> z{{1.1F, 2}, {0.3F, -4}};
  const auto twiddle = []<Real T>(std::span<const std::complex<T>> v, std::complex<T> w) {
    return std::vector{v[0] * w + std::conj(v[1]), v[1] * std::norm(w), std::exp(w)};
  };
  const std::complex<float> w(0.6F, 0.8F);
  CHECK(errbound::verify<float>({}, twiddle(std::span(z), w), twiddle, z, w));

  const auto shift = [](auto* points, auto by) { points[0] = {points[0].x + by.x, by.y / 3}; };
  Point<float> point{0.1F, 0.2F};
  const Point<float> by{0.7F, 1};
  const auto before = errbound::inout(&point, 1);
  shift(&point, by);
  CHECK(errbound::verify<float>({}, shift, before, by));
}

TEST_CASE("front end: every kind of input") {
  const float c_array[2] = {1, 2};
  const std::array<double, 1> doubles{4};
  const std::list<float> list{8};
  const std::vector<int> indices{1, 0};
  const auto twice = [](auto x) { return 2 * x; };
  auto kernel = [](auto& a, const auto& b, auto&& c, auto lazy, auto scalar, auto pointer,
                   const std::vector<int>& at, const int* raw_at, Mode mode, Order order,
                   auto function) mutable {
    using T = decltype(scalar);
    static_assert(std::is_same_v<decltype(pointer), const T*>);
    return std::vector<T>{a[at[0]],
                          b[0],
                          c[0],
                          errbound::sum(lazy, order),
                          std::accumulate(lazy.begin(), lazy.end(), scalar),
                          pointer[raw_at[1]],
                          mode == Mode::on ? function(scalar) : 0};
  };
  const Tolerance tolerance =
      errbound::analyze<float>({}, kernel, c_array, doubles, list, errbound::lazy(c_array), 0.5,
                               errbound::in(c_array, 2), indices, errbound::in(indices.data(), 2),
                               Mode::on, Order::source(), errbound::unchanged(twice));
  CHECK(references(tolerance) == std::vector<double>{2, 4, 8, 3, 3.5, 1, 1});
}

TEST_CASE("front end: outputs, and verify with each way to write its criteria") {
  using namespace errbound;
  const auto axpy = []<Real T>(const T* x, T* y, T* total, T a, int n) {
    for (int i = 0; i < n; ++i) y[i] += a * x[i];
    *total = sum(strided(y, 4));
  };
  float y[4] = {1, 2, 3, 4};
  float total = 0;
  const auto x_in = in(data.data(), 4);
  const auto y_inout = inout(y, 4).named("y").shaped({2, 2});
  axpy(data.data(), y, &total, 0.3F, 4);
  const auto verdict = [&](const Criteria& criteria) {
    return verify<float>(criteria, axpy, x_in, y_inout, out(&total, 1), 0.3F, 4).verdict;
  };
  CHECK(verdict(profile("cuda")) == Verdict::pass);
  CHECK(verdict({profile("cuda"), Order::lanes(2)}) == Verdict::pass);
  CHECK(verdict(Arithmetic(profile("cuda"), Order::lanes(2))) == Verdict::pass);
  CHECK(verdict({profile("cuda"), Need::absolute(1e-12)}) == Verdict::inconclusive);
  CHECK(verdict({profile(), Order::any(), Need::absolute(1e-12)}) == Verdict::inconclusive);

  const Tolerance tolerance =
      analyze<float>({profile(), Order::lanes(2)}, axpy, x_in, y_inout, out(1), 0.3F, 4);
  CHECK(check(tolerance, {y, total}));
  CHECK(check(tolerance, named("y", y)));
  y[3] = 0;
  CHECK(verdict({}) == Verdict::fail);
}

TEST_CASE("front end: runs and the precise engine take the same kernel") {
  const auto kernel = [](auto x) { return errbound::math::max(errbound::math::exp(x) - 1, 0); };
  const errbound::Runs runs = errbound::runs<float, errbound::Precise>({}, kernel, 0.5F);
  REQUIRE(runs.runs.size() == 8);
  for (const errbound::Run& run : runs.runs) {
    CHECK(errbound::check(runs.tolerance, run.outputs[0][0].reference));
  }
}

// NOLINTEND(modernize-avoid-c-arrays, performance-unnecessary-value-param)
