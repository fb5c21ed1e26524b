#include <cblas.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include <errbound/analysis/memory.hpp>

#include "bench/rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/peers.cpp"
#include <hwy/foreach_target.h>
// These must follow that.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace errbound::bench::peers::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<double> tag;
constexpr std::size_t lanes = hn::MaxLanes(tag);
static_assert(row_unit % (2 * lanes) == 0);

using Vector = hn::Vec<decltype(tag)>;

HWY_INLINE Vector load(const double* from) { return hn::LoadU(tag, from); }
HWY_INLINE Vector all(double x) { return hn::Set(tag, x); }
HWY_INLINE double total(Vector x) { return hn::GetLane(hn::SumOfLanes(tag, x)); }

void softmax_row(const double* from, double* to, std::size_t n) {
  Vector even = load(from);
  Vector odd = even;
  for (std::size_t i = 0; i < n; i += 2 * lanes) {
    even = hn::Max(even, load(from + i));
    odd = hn::Max(odd, load(from + i + lanes));
  }
  const Vector top = hn::MaxOfLanes(tag, hn::Max(even, odd));
  Vector sum = all(0);
  for (std::size_t i = 0; i < n; i += lanes) {
    const Vector weight = hn::Exp(tag, load(from + i) - top);
    sum += weight;
    hn::StoreU(weight, tag, to + i);
  }
  const Vector factor = all(1 / total(sum));
  for (std::size_t i = 0; i < n; i += lanes) hn::StoreU(load(to + i) * factor, tag, to + i);
}

void layernorm_row(const double* from, double* to, std::size_t n, const double* gamma,
                   const double* beta) {
  Vector even = all(0);
  Vector odd = all(0);
  for (std::size_t i = 0; i < n; i += 2 * lanes) {
    even += load(from + i);
    odd += load(from + i + lanes);
  }
  const Vector mean = all(total(even + odd) / static_cast<double>(n));
  even = odd = all(0);
  for (std::size_t i = 0; i < n; i += 2 * lanes) {
    const Vector first = load(from + i) - mean;
    const Vector second = load(from + i + lanes) - mean;
    even = hn::MulAdd(first, first, even);
    odd = hn::MulAdd(second, second, odd);
  }
  const Vector factor = all(1 / std::sqrt(total(even + odd) / static_cast<double>(n) + norm_eps));
  for (std::size_t i = 0; i < n; i += lanes) {
    const Vector normal = (load(from + i) - mean) * factor;
    hn::StoreU(hn::MulAdd(normal, load(gamma + i), load(beta + i)), tag, to + i);
  }
}

/// The last vector overlaps the one before.
void stencil_row(const double* from, double* to, std::size_t width, const double* window) {
  const Vector above = all(window[1]);
  const Vector left = all(window[3]);
  const Vector own = all(window[4]);
  const Vector right = all(window[5]);
  const Vector below = all(window[7]);
  for (std::size_t next = 1; next + 1 < width; next += lanes) {
    const std::size_t i = std::min(next, width - 1 - lanes);
    Vector sum = load(from + i - width) * above;
    sum = hn::MulAdd(load(from + i - 1), left, sum);
    sum = hn::MulAdd(load(from + i), own, sum);
    sum = hn::MulAdd(load(from + i + 1), right, sum);
    hn::StoreU(hn::MulAdd(load(from + i + width), below, sum), tag, to + i);
  }
}

}  // namespace errbound::bench::peers::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::bench::peers {

HWY_EXPORT(softmax_row);
HWY_EXPORT(layernorm_row);
HWY_EXPORT(stencil_row);

namespace {

Doubles fresh(std::size_t size) {
  Doubles memory(new double[size]);
  detail::ask_for_huge_pages(std::as_writable_bytes(std::span(memory.get(), size)));
  return memory;
}

/// For peers whose own threads call the BLAS.
struct SerialBlas {
  SerialBlas() { openblas_set_num_threads(1); }
  ~SerialBlas() { openblas_set_num_threads(omp_get_max_threads()); }
};

struct Factor {
  const double* data;
  std::size_t stride;
  CBLAS_TRANSPOSE form = CblasNoTrans;
};

/// c = alpha a b + beta c, which is m by n, with k terms.
void dgemm(std::size_t m, std::size_t n, std::size_t k, Factor a, Factor b, double* c,
           std::size_t stride, double alpha = 1, double beta = 0) {
  const auto count = [](std::size_t x) { return static_cast<blasint>(x); };
  cblas_dgemm(CblasRowMajor, a.form, b.form, count(m), count(n), count(k), alpha, a.data,
              count(a.stride), b.data, count(b.stride), beta, c, count(stride));
}

template <std::invocable<const double*, double*, std::size_t> Function>
Doubles each_row(const Operand& x, const Function& function) {
  const std::size_t n = x.extent(1);
  Doubles result = fresh(x.doubles.size());
#pragma omp parallel for schedule(static)
  for (std::size_t i = 0; i < x.doubles.size(); i += n) function(&x.doubles[i], &result[i], n);
  return result;
}

}  // namespace

/// OpenBLAS keeps `sdot` on one thread, so each thread gets a part.
Doubles sdot(const Operands& operands) {
  const std::span<const float> x = operands[0].stored<float>();
  const std::span<const float> y = operands[1].stored<float>();
  double total = 0;
#pragma omp parallel reduction(+ : total)
  {
    const std::size_t first = x.size() * omp_get_thread_num() / omp_get_num_threads();
    const std::size_t end = x.size() * (omp_get_thread_num() + 1) / omp_get_num_threads();
    total += cblas_sdot(static_cast<blasint>(end - first), &x[first], 1, &y[first], 1);
  }
  Doubles result = fresh(1);
  result[0] = total;
  return result;
}

Doubles gemm(const Operands& operands) {
  const std::size_t n = operands[0].extent(0);
  Doubles c = fresh(n * n);
  dgemm(n, n, n, {operands[0].doubles.data(), n}, {operands[1].doubles.data(), n}, c.get(), n);
  return c;
}

/// im2col, on a strip of an image that stays in the cache.
Doubles conv(const Operands& operands) {
  constexpr std::size_t strip = 4;
  const Operand& x = operands[0];
  const Operand& w = operands[1];
  const std::size_t height = x.extent(2);
  const std::size_t width = x.extent(3);
  const std::size_t filters = w.extent(0);
  const std::size_t terms = 9 * x.extent(1);
  Doubles result = fresh(x.extent(0) * filters * height * width);
  const SerialBlas serial;
#pragma omp parallel
  {
    const Doubles patches = fresh(terms * strip * width);
#pragma omp for schedule(static) collapse(2)
    for (std::size_t image = 0; image < x.extent(0); ++image) {
      for (std::size_t top = 0; top < height; top += strip) {
        const std::size_t lines = std::min(strip, height - top);
        double* to = patches.get();
        for (std::size_t term = 0; term < terms; ++term) {
          const double* plane = &x.doubles[(image * x.extent(1) + term / 9) * height * width];
          const std::size_t left = term % 3 == 0 ? 1 : 0;
          const std::size_t right = term % 3 == 2 ? 1 : 0;
          for (std::size_t line = top; line < top + lines; ++line, to += width) {
            const std::size_t padded = line + term / 3 % 3;
            if (padded == 0 || padded > height) {
              std::fill_n(to, width, 0);
            } else {
              to[0] = to[width - 1] = 0;
              std::copy_n(plane + (padded - 1) * width + right, width - left - right, to + left);
            }
          }
        }
        dgemm(filters, lines * width, terms, {w.doubles.data(), terms},
              {patches.get(), lines * width}, &result[(image * filters * height + top) * width],
              height * width);
      }
    }
  }
  return result;
}

Doubles softmax(const Operands& operands) {
  return each_row(operands[0], [](const double* from, double* to, std::size_t n) {
    HWY_DYNAMIC_DISPATCH(softmax_row)(from, to, n);
  });
}

Doubles layernorm(const Operands& operands) {
  const double* gamma = operands[1].doubles.data();
  const double* beta = operands[2].doubles.data();
  return each_row(operands[0], [=](const double* from, double* to, std::size_t n) {
    HWY_DYNAMIC_DISPATCH(layernorm_row)(from, to, n, gamma, beta);
  });
}

/// Only one addition in four elements waits for the one before.
Doubles scan(const Operands& operands) {
  return each_row(operands[0], [](const double* from, double* to, std::size_t n) {
    double carry = 0;
    for (std::size_t i = 0; i < n; i += 4) {
      const double two = from[i] + from[i + 1];
      const double three = two + from[i + 2];
      const double four = three + from[i + 3];
      to[i] = carry + from[i];
      to[i + 1] = carry + two;
      to[i + 2] = carry + three;
      to[i + 3] = carry += four;
    }
  });
}

/// Both products meet a block of samples while it is in the cache.
Doubles gradient(const Operands& operands) {
  constexpr std::size_t block = 128;
  const std::vector<double>& w = operands[1].doubles;
  const std::vector<double>& y = operands[2].doubles;
  const std::size_t classes = operands[1].extent(0);
  const std::size_t features = operands[1].extent(1);
  Doubles result = fresh(w.size());
  for (std::size_t i = 0; i < w.size(); ++i) result[i] = penalty * w[i];
  const SerialBlas serial;
#pragma omp parallel
  {
    std::vector<double> part(w.size());
    const Doubles p = fresh(block * classes);
#pragma omp for schedule(static) nowait
    for (std::size_t first = 0; first < y.size(); first += block) {
      const std::size_t count = std::min(block, y.size() - first);
      const Factor x{&operands[0].doubles[first * features], features};
      dgemm(count, classes, features, x, {w.data(), features, CblasTrans}, p.get(), classes);
      for (std::size_t i = 0; i < count; ++i) {
        HWY_DYNAMIC_DISPATCH(softmax_row)(&p[i * classes], &p[i * classes], classes);
        p[i * classes + static_cast<std::size_t>(y[first + i])] -= 1;
      }
      dgemm(classes, features, count, {p.get(), classes, CblasTrans}, x, part.data(), features,
            1 / static_cast<double>(y.size()), 1);
    }
#pragma omp critical
    for (std::size_t i = 0; i < w.size(); ++i) result[i] += part[i];
  }
  return result;
}

Doubles stencil(const Operands& operands) {
  const auto copy = [](const double* from, double* to, std::size_t n) { std::copy_n(from, n, to); };
  const std::size_t width = operands[0].extent(1);
  const std::size_t end = operands[0].doubles.size() - width;
  const double* window = operands[1].doubles.data();
  Doubles state = each_row(operands[0], copy);
  Doubles next = each_row(operands[0], copy);
  for (std::size_t step = 0; step < stencil_steps; ++step, std::swap(state, next)) {
#pragma omp parallel for schedule(static)
    for (std::size_t i = width; i < end; i += width) {
      HWY_DYNAMIC_DISPATCH(stencil_row)(&state[i], &next[i], width, window);
    }
  }
  return state;
}

Doubles attention(const Operands& operands) {
  constexpr std::size_t block = 128;
  const Operand& q = operands[0];
  const std::size_t tokens = q.extent(1);
  const std::size_t d = q.extent(2);
  Doubles result = fresh(q.doubles.size());
  const SerialBlas serial;
#pragma omp parallel
  {
    const Doubles p = fresh(block * tokens);
#pragma omp for schedule(static) collapse(2)
    for (std::size_t head = 0; head < q.doubles.size(); head += tokens * d) {
      for (std::size_t first = 0; first < tokens; first += block) {
        const std::size_t count = std::min(block, tokens - first);
        dgemm(count, tokens, d, {&q.doubles[head + first * d], d},
              {&operands[1].doubles[head], d, CblasTrans}, p.get(), tokens, 1 / std::sqrt(d));
        for (std::size_t i = 0; i < count; ++i) {
          HWY_DYNAMIC_DISPATCH(softmax_row)(&p[i * tokens], &p[i * tokens], tokens);
        }
        dgemm(count, d, tokens, {p.get(), tokens}, {&operands[2].doubles[head], d},
              &result[head + first * d], d);
      }
    }
  }
  return result;
}

}  // namespace errbound::bench::peers
#endif
