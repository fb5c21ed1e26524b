#pragma once

// The library's bounds for each kernel, with the formats and the engine chosen at run time.

#include <cstdint>
#include <optional>
#include <string_view>

#include <errbound/arithmetic/arithmetic.hpp>
#include <errbound/kernels/softmax.hpp>
#include <errbound/kernels/stencil.hpp>
#include <errbound/verify/tolerance.hpp>

#include "half/values.hpp"

namespace half {

using errbound::Order;
using errbound::kernels::Extents;
using errbound::kernels::Passes;
using Bounds = std::vector<errbound::Bound>;

struct Setup {
  explicit Setup(std::string_view profile, Format stored = Format::f32, Format in = Format::f32)
      : arithmetic(errbound::profile(profile)), storage(stored), compute(in) {}

  errbound::Arithmetic arithmetic;
  Format storage;
  Format compute;
  bool precise = false;
};

/// a has `rows` rows, and b as many rows as a has columns.
struct Gemm {
  Values a, b, c;
  std::size_t rows = 1;
  double alpha = 1;
  double beta = 0;

  std::size_t depth() const { return a.size() / rows; }
  std::size_t columns() const { return b.size() / depth(); }
};

struct Attention {
  Values q, k, v, mask;
  std::size_t width = 1;
  bool causal = false;
  std::int64_t offset = 0;
  std::optional<double> scale;
  std::optional<Format> probabilities;
  Passes passes = Passes::two_or_online;

  std::size_t queries() const { return q.size() / width; }
  std::size_t keys() const { return k.size() / width; }
  std::size_t columns() const { return v.size() / keys(); }
};

struct Layernorm {
  Values x, gamma, beta;
  double eps = 0;
  Passes passes = Passes::two_or_online;
  bool subtracts_mean = true;
};

struct Stencil {
  Values start, weights;
  Extents grid{};
  Extents window{};
  std::size_t steps = 1;
};

/// One dot product for each start value.
Bounds dot_bounds(const Setup& setup, const Values& a, const Values& b, const Values& starts);
Bounds softmax_bounds(const Setup& setup, const Values& x, Passes passes = Passes::two_or_online);
Bounds log_softmax_bounds(const Setup& setup, const Values& x);
Bounds scan_bounds(const Setup& setup, const Values& x);
Bounds bounds_of(const Setup& setup, const Gemm& problem);
Bounds bounds_of(const Setup& setup, const Attention& problem);
Bounds bounds_of(const Setup& setup, const Layernorm& problem);
Bounds bounds_of(const Setup& setup, const Stencil& problem);

}  // namespace half
