// References as people write them. Each runs in plain floats, right and with a planted bug.

#include <errbound/errbound.hpp>

#include <cmath>
#include <vector>

#include <doctest/doctest.h>

#include "support/samples.hpp"

namespace errbound::test::plain_loops {
namespace {

using std::erfc;
using std::exp;
using std::fabs;
using std::log;
using std::round;
using std::sqrt;

/// The bug divides by n - 1.
struct Layernorm {
  static constexpr std::size_t width = 768;
  bool has_bug = false;

  template <Real T>
  std::vector<T> operator()(std::span<const T> x, std::span<const T> gain) const {
    std::vector<T> y;
    for (std::size_t row = 0; row < x.size(); row += width) {
      T mean = 0;
      for (std::size_t i = 0; i < width; ++i) mean += x[row + i];
      mean /= width;
      T variance = 0;
      for (std::size_t i = 0; i < width; ++i) variance += (x[row + i] - mean) * (x[row + i] - mean);
      const T scale = 1 / sqrt(variance / (has_bug ? width - 1 : width) + 1e-5F);
      for (std::size_t i = 0; i < width; ++i) y.push_back((x[row + i] - mean) * scale * gain[i]);
    }
    return y;
  }
};

/// The bug loses the last key.
struct Attention {
  static constexpr std::size_t depth = 16;
  bool has_bug = false;

  template <Real T>
  std::vector<T> operator()(std::span<const T> q, std::span<const T> k,
                            std::span<const T> values) const {
    const std::size_t keys = k.size() / depth - (has_bug ? 1 : 0);
    std::vector<T> y(q.size());
    for (std::size_t row = 0; row < q.size(); row += depth) {
      std::vector<T> scores(keys);
      T m = -10000;
      for (std::size_t key = 0; key < keys; ++key) {
        T v = 0;
        for (std::size_t i = 0; i < depth; ++i) v += q[row + i] * k[key * depth + i];
        v *= 0.25F;
        if (v > m) m = v;
        scores[key] = v;
      }
      T total = 0;
      for (T& score : scores) total += score = exp(score - m);
      for (std::size_t key = 0; key < keys; ++key) {
        const T weight = scores[key] / total;
        for (std::size_t i = 0; i < depth; ++i) y[row + i] += weight * values[key * depth + i];
      }
    }
    return y;
  }
};

/// The normal distribution is formula 26.2.17 of Abramowitz and Stegun. The bug swaps two digits.
struct BlackScholes {
  bool has_bug = false;

  template <Real T>
  T normal(const T& d) const {
    const T t = 1 / (1 + 0.2316419F * fabs(d));
    const T upper = 1.781477937F + t * (-1.821255978F + t * 1.330274429F);
    const T first = has_bug ? T(0.319831530F) : T(0.319381530F);
    T tail = 0.3989422804F * exp(-0.5F * d * d) * t * (first + t * (-0.356563782F + t * upper));
    if (d > 0) tail = 1 - tail;
    return tail;
  }

  template <Real T>
  std::vector<T> operator()(std::span<const T> price, std::span<const T> strike,
                            std::span<const T> years) const {
    std::vector<T> calls(price.size());
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const T spread = 0.3F * sqrt(years[i]);
      const T d = (log(price[i] / strike[i]) + 0.065F * years[i]) / spread;
      calls[i] = price[i] * normal(d) - strike[i] * exp(-0.02F * years[i]) * normal<T>(d - spread);
    }
    return calls;
  }
};

/// The short-range part, with the nearest image. The bug cuts off too early.
struct Ewald {
  bool has_bug = false;

  template <Real T>
  std::vector<T> operator()(std::span<const T> places, std::span<const T> charges,
                            const T& box) const {
    std::vector<T> potentials(charges.size());
    for (std::size_t i = 0; i < charges.size(); ++i) {
      for (std::size_t j = 0; j < charges.size(); ++j) {
        T squared = 0;
        for (std::size_t axis = 0; axis < 3; ++axis) {
          T d = places[3 * i + axis] - places[3 * j + axis];
          d -= box * round(d / box);
          squared += d * d;
        }
        if (i == j || squared >= (has_bug ? 8 : 9)) continue;
        const T r = sqrt(squared);
        potentials[i] += charges[j] * erfc(0.5F * r) / r;
      }
    }
    return potentials;
  }
};

template <std::floating_point F>
std::span<const F> as_given(const std::vector<F>& all) {
  return all;
}
float as_given(float x) { return x; }

template <class Kernel, class... Args>
void tell_apart(Kernel right, Verdict rejection, const Args&... args) {
  const Tolerance tolerance = analyze<float>(profile("portable"), right, args...);
  const Report report = check(tolerance, right(as_given(args)...));
  CAPTURE(report);
  CHECK(report.verdict == Verdict::pass);
  const Report wrong = check(tolerance, Kernel{.has_bug = true}(as_given(args)...));
  CAPTURE(wrong);
  CHECK(wrong.verdict == rejection);
}

}  // namespace

TEST_CASE("a layernorm in plain loops") {
  tell_apart(Layernorm{}, Verdict::fail, uniform<float>(8 * Layernorm::width, -1, 2, 1),
             uniform<float>(Layernorm::width, 0.5, 1.5, 2));
}

TEST_CASE("an attention with an if for its maximum") {
  const std::size_t size = 48 * Attention::depth;
  const std::vector<float> q = uniform<float>(size, -2, 2, 3);
  std::vector<float> k = uniform<float>(size, -2, 2, 4);
  const std::vector<float> v = uniform<float>(size, -2, 2, 5);
  tell_apart(Attention{}, Verdict::fail, q, k, v);
  // A repeated key ties in every row.
  std::copy_n(k.begin(), Attention::depth, k.begin() + Attention::depth);
  tell_apart(Attention{}, Verdict::suspect, q, k, v);
}

TEST_CASE("Black-Scholes with an if, on a million options" * doctest::test_suite("long")) {
  constexpr std::size_t options = 1'000'000;
  tell_apart(BlackScholes{}, Verdict::fail, uniform<float>(options, 5, 30, 6),
             uniform<float>(options, 1, 100, 7), uniform<float>(options, 0.25, 10, 8));
}

TEST_CASE("an Ewald sum with erfc and a cutoff") {
  constexpr std::size_t atoms = 64;
  const std::vector<float> charges = uniform<float>(atoms, -1, 1, 9);
  tell_apart(Ewald{}, Verdict::fail, uniform<float>(3 * atoms, 0, 6.6, 10), charges, 6.6F);
  // On a lattice, many pairs are half a box apart.
  std::vector<float> lattice;
  for (std::size_t i = 0; i < atoms; ++i) {
    for (const std::size_t cell : {i % 4, i / 4 % 4, i / 16}) {
      lattice.push_back(1.65F * static_cast<float>(cell));
    }
  }
  tell_apart(Ewald{}, Verdict::fail, lattice, charges, 6.6F);
}

}  // namespace errbound::test::plain_loops
