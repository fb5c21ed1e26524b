// A user's unmodified templates, in errbound and in other number types. All run on one thread, and
// each converts the same floats first.

#include <mpfr.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <boost/multiprecision/mpfr.hpp>
#include <boost/numeric/interval.hpp>

#include <errbound/errbound.hpp>

#include "bench/arb.hpp"
#include "bench/bench.hpp"
#include "bench/sources.hpp"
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

struct UserSoftmax {
  std::size_t width;

  template <class T>
  std::vector<T> operator()(std::span<const T> x, std::span<const T>) const {
    using std::exp;
    std::vector<T> y(x.size());
    for (std::size_t row = 0; row < x.size(); row += width) {
      T most = x[row];
      for (std::size_t i = row + 1; i < row + width; ++i) {
        if (x[i] > most) most = x[i];
      }
      T total = 0;
      for (std::size_t i = row; i < row + width; ++i) {
        y[i] = exp(x[i] - most);
        total += y[i];
      }
      for (std::size_t i = row; i < row + width; ++i) y[i] = y[i] / total;
    }
    return y;
  }
};

struct UserGelu {
  template <class T>
  std::vector<T> operator()(std::span<const T> x, std::span<const T>) const {
    using std::tanh;
    std::vector<T> y(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) {
      const T cube = T(0.044715) * x[i] * x[i] * x[i];
      y[i] = T(0.5) * x[i] * (T(1) + tanh(T(0.7978845608) * (x[i] + cube)));
    }
    return y;
  }
};

struct UserBodies {
  template <class T>
  static T reciprocal_root(const T& x) {
    using std::sqrt;
    if constexpr (requires { rsqrt(x); }) {
      return rsqrt(x);
    } else {
      return T(1) / sqrt(x);
    }
  }

  template <class T>
  std::vector<T> operator()(std::span<const T> places, std::span<const T> masses) const {
    std::vector<T> pulls(places.size());
    for (std::size_t i = 0; i < places.size(); i += 3) {
      for (std::size_t j = 0; j < places.size(); j += 3) {
        const T x = places[j] - places[i];
        const T y = places[j + 1] - places[i + 1];
        const T z = places[j + 2] - places[i + 2];
        const T inverse = reciprocal_root<T>(x * x + y * y + z * z + T(0.01));
        const T strength = masses[j / 3] * inverse * inverse * inverse;
        pulls[i] += x * strength;
        pulls[i + 1] += y * strength;
        pulls[i + 2] += z * strength;
      }
    }
    return pulls;
  }
};

namespace mp = boost::multiprecision;
using Mpfr = mp::number<mp::mpfr_float_backend<38, mp::allocate_stack>>;
static_assert(std::numeric_limits<Mpfr>::digits == 128);

namespace intervals = boost::numeric::interval_lib;
using BoostInterval = boost::numeric::interval<
    double, intervals::policies<intervals::save_state<intervals::rounded_transc_std<double>>,
                                intervals::checking_base<double>>>;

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

template <bool AsSource, class Kernel>
void compare_all(const Bench& bench, const std::string& row, const std::string& size,
                 const Kernel& kernel, const std::vector<float>& a,
                 const std::vector<float>& b = {}) {
  if (!bench.wants(row)) return;
  const Arithmetic arithmetic = profile("portable");
  if constexpr (AsSource) {
    const std::string work = row + ", " + size;
    bench.compare(work, {"C file", source_analysis(row, a, b, true)},
                  {{"template", [&] { keep(analyze<float>(arithmetic, kernel, a, b)); }}});
    bench.compare(work + ", the proof alone", {"C file", source_analysis(row, a, b, false)},
                  {{"template", [&] { keep(prove<float>(arithmetic, kernel, a, b)); }}});
    return;
  }
  const std::vector<double> wide_a(a.begin(), a.end());
  const std::vector<double> wide_b(b.begin(), b.end());
  const std::vector<double> seconds = Bench::best_seconds(
      {[&] { run_in<double>(kernel, a, b); }, [&] { keep(prove<float>(arithmetic, kernel, a, b)); },
       [&] { keep(analyze<float>(arithmetic, kernel, a, b)); },
       [&] { run_in<BoostInterval>(kernel, a, b); }, [&] { run_in<Mpfr>(kernel, a, b); },
       [&] { run_in<Arb>(kernel, a, b); },
       [&] { keep(prove<double>(arithmetic, kernel, wide_a, wide_b)); }});
  const auto cell = [&](std::size_t which) { return three_digits(seconds[which] / seconds[0]); };
  fmt::print("| {} | {} | {} | {} | {} | {} | {} | {} | {} |\n", row, size, time_text(seconds[0]),
             cell(1), cell(2), cell(3), cell(4), cell(5), cell(6));
}

template <bool AsSource>
void run(const Bench& bench) {
  const auto uniform = test::uniform<float>;
  for (const std::size_t terms : {bench.scaled(1000), bench.scaled(1 << 20)}) {
    compare_all<AsSource>(bench, "dot", fmt::format("{} terms", terms), UserDot{},
                          uniform(terms, -1, 1, 1), uniform(terms, -1, 1, 2));
  }
  const std::size_t rows = bench.scaled(128);
  compare_all<AsSource>(bench, "stencil", fmt::format("{} by 128, 20 steps", rows),
                        UserStencil{128, 20}, uniform(rows * 128, 0, 1, 3), {0.6F, 0.1F});
  compare_all<AsSource>(bench, "softmax", fmt::format("{} by 1024", rows), UserSoftmax{1024},
                        uniform(rows * 1024, -4, 4, 4));
  compare_all<AsSource>(bench, "gelu", fmt::format("{} values", rows * 1024), UserGelu{},
                        uniform(rows * 1024, -4, 4, 5));
  const auto bodies = static_cast<std::size_t>(std::ceil(512 * std::sqrt(bench.scale())));
  compare_all<AsSource>(bench, "n-body", fmt::format("{} bodies", bodies), UserBodies{},
                        uniform(3 * bodies, -1, 1, 6), uniform(bodies, 1, 2, 7));
}

const bool added_sources = add_suite("sources", run<true>);
const bool added = add_suite("templates", run<false>,
                             "| Template | Size | In double | The proof | With the band "
                             "| Boost.Interval | MPFR | Arb | The proof in f64 |");

}  // namespace
}  // namespace errbound::bench::templates
