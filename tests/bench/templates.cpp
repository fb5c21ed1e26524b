// A user's unmodified templates, in errbound and in other number types. All run on one thread, and
// each converts the same floats first.

#include <arb.h>
#include <mpfi.h>
#include <mpfr.h>

#include <concepts>
#include <span>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <boost/multiprecision/mpfi.hpp>
#include <boost/multiprecision/mpfr.hpp>
#include <boost/numeric/interval.hpp>

#include <errbound/errbound.hpp>

#include "bench/bench.hpp"
#include "support/samples.hpp"

namespace errbound::bench::templates {
namespace {

struct UserDot {
  template <class T>
  T operator()(std::span<const T> a, std::span<const T> b) const {
    T s = 0;
    for (std::size_t i = 0; i < a.size(); ++i) s += a[i] * b[i];
    return s;
  }
};

struct UserStencil {
  std::size_t width;
  std::size_t steps;

  template <class T>
  std::vector<T> operator()(std::span<const T> start, std::span<const T> weights) const {
    const T& own = weights[0];
    const T& other = weights[1];
    std::vector<T> u(start.begin(), start.end());
    std::vector<T> next = u;
    for (std::size_t step = 0; step < steps; ++step) {
      for (std::size_t row = width; row + width < u.size(); row += width) {
        for (std::size_t i = row + 1; i + 1 < row + width; ++i) {
          next[i] = own * u[i] + other * (u[i - width] + u[i + width] + u[i - 1] + u[i + 1]);
        }
      }
      u.swap(next);
    }
    return u;
  }
};

/// Arb has no C++ interface.
class Arb {
 public:
  Arb() { arb_init(&value_); }
  Arb(double x) : Arb() { arb_set_d(&value_, x); }
  Arb(const Arb& x) : Arb() { arb_set(&value_, &x.value_); }
  Arb(Arb&& x) noexcept : Arb() { arb_swap(&value_, &x.value_); }
  Arb& operator=(Arb x) {
    arb_swap(&value_, &x.value_);
    return *this;
  }
  ~Arb() { arb_clear(&value_); }

  Arb& operator+=(const Arb& x) {
    arb_add(&value_, &value_, &x.value_, bits);
    return *this;
  }
  friend Arb operator+(const Arb& a, const Arb& b) {
    Arb sum;
    arb_add(&sum.value_, &a.value_, &b.value_, bits);
    return sum;
  }
  friend Arb operator*(const Arb& a, const Arb& b) {
    Arb product;
    arb_mul(&product.value_, &a.value_, &b.value_, bits);
    return product;
  }

 private:
  static constexpr slong bits = 53;

  arb_struct value_{};
};

namespace mp = boost::multiprecision;
using Mpfr = mp::number<mp::mpfr_float_backend<38, mp::allocate_stack>>;
using Mpfi = mp::number<mp::mpfi_float_backend<15>>;
static_assert(std::numeric_limits<Mpfr>::digits == 128);

template <class T, class Kernel>
void run_in(const Kernel& kernel, const std::vector<float>& a, const std::vector<float>& b) {
  const auto converted = [](const std::vector<float>& values) {
    std::vector<T> all;
    all.reserve(values.size());
    for (const double value : values) all.emplace_back(value);
    return all;
  };
  const std::vector<T> x = converted(a);
  const std::vector<T> y = converted(b);
  keep(kernel(std::span(x), std::span(y)));
}

template <class Kernel>
void compare_all(const Bench& bench, const std::string& work, const Kernel& kernel,
                 const std::vector<float>& a, const std::vector<float>& b) {
  const Arithmetic arithmetic = profile("portable");
  const Contender proof{"proof", [&] { keep(prove<float>(arithmetic, kernel, a, b)); }};
  const Target fifteen = Target::faster_by(15);
  std::optional<Target> beside_double;
  if (std::same_as<Kernel, UserDot>) beside_double = Target::at_most(6);
  using BoostInterval = boost::numeric::interval<double>;
  bench.compare(work, proof,
                {{{"Boost.Interval", [&] { run_in<BoostInterval>(kernel, a, b); }}, fifteen},
                 {{"MPFR", [&] { run_in<Mpfr>(kernel, a, b); }}, fifteen},
                 {{"Arb", [&] { run_in<Arb>(kernel, a, b); }}, Target::faster_by(4)},
                 {{"MPFI", [&] { run_in<Mpfi>(kernel, a, b); }}, fifteen},
                 {{"double", [&] { run_in<double>(kernel, a, b); }}, beside_double}});
  bench.compare(work, {"with the band", [&] { keep(analyze<float>(arithmetic, kernel, a, b)); }},
                {{proof, Target::at_most(4)}});
  // Thirds, so that the doubles use all their bits.
  const auto widened = [](const std::vector<float>& values) {
    std::vector<double> all(values.begin(), values.end());
    for (double& value : all) value += value * 0x1p-24 / 3;
    return all;
  };
  const std::vector<double> x = widened(a);
  const std::vector<double> y = widened(b);
  bench.compare(work, {"f64", [&] { keep(prove<double>(arithmetic, kernel, x, y)); }},
                {{{"f32", proof.work}, Target::at_most(4)}});
}

void run(const Bench& bench) {
  for (const std::size_t terms : {bench.scaled(1 << 14), bench.scaled(1 << 20)}) {
    compare_all(bench, fmt::format("Template dot, {} terms", terms), UserDot{},
                test::uniform<float>(terms, -1, 1, 1), test::uniform<float>(terms, -1, 1, 2));
  }
  const UserStencil stencil{128, 20};
  const std::size_t rows = bench.scaled(128);
  compare_all(
      bench,
      fmt::format("Template stencil, {} by {}, {} steps", rows, stencil.width, stencil.steps),
      stencil, test::uniform<float>(rows * stencil.width, 0, 1, 3), {0.6F, 0.1F});
}

const bool added = add_suite("templates", run);

}  // namespace
}  // namespace errbound::bench::templates
