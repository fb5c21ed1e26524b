// Convolutions by Winograd's method and by FFTs. docs/proofs/operations.md has the proofs.

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include <errbound/tensor/fft.hpp>
#include <errbound/tensor/windows.hpp>

#include "operations/fft_rates.hpp"
#include "operations/sizes.hpp"

namespace errbound::detail {
namespace {

/// With the point at infinity, the first tile - 1 of these make a tile (Lavin and Gray, 2016).
constexpr std::array winograd_points{0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5};

/// How much larger than the data a tile's terms may be.
struct Gain {
  double total = 0;
  double squares = 0;  ///< For the band.
  double row = 0;      ///< The largest 1-norm of a row of B.
};

/// The coefficients of the product of (x - p) over the first points, but for one.
std::vector<double> polynomial(std::size_t points, std::size_t left_out) {
  std::vector<double> all{1};
  for (std::size_t k = 0; k < points; ++k) {
    if (k == left_out) continue;
    all.push_back(0);
    for (std::size_t i = all.size(); i-- > 1;) all[i] -= winograd_points[k] * all[i - 1];
  }
  return all;
}

/// Claim: the sum over the points of |A| |G| times the 1-norm of B's row. No scaling of the three
/// matrices changes it.
Gain gain_of(std::size_t tile) {
  Gain gain;
  for (std::size_t point = 0; point < tile; ++point) {
    double factor = 1;
    for (std::size_t k = 0; point + 1 < tile && k + 1 < tile; ++k) {
      const double p = winograd_points[point];
      factor *= std::max(1.0, std::fabs(p)) / (k == point ? 1 : std::fabs(p - winograd_points[k]));
    }
    double row = 0;
    for (const double coefficient : polynomial(tile - 1, point)) {
      gain.row = std::max(gain.row, row += std::fabs(coefficient));
      gain.total += factor * std::fabs(coefficient);
      gain.squares += factor * coefficient * factor * coefficient;
    }
  }
  return gain;
}

/// An element errs by at most `relative` times the sum over the channels of two norms' product.
struct ConvRates {
  Long relative = 0;
  Long typical = 0;
  /// No value on the way exceeds the 1-norms, or that sum of their products, times this; and no
  /// underflow counts more often.
  Long reach = 1;
  /// The format of the transformed factors. What stands in it has grown by at most `narrow_reach`,
  /// and an error of it by `loss_reach`.
  const Model* narrow = nullptr;
  Long narrow_reach = 1;
  Long loss_reach = 1;
};

ConvRates winograd_rates(const Context& context, const Transformed& how) {
  const auto tile = static_cast<std::size_t>(how.tile);
  if (how.tile < 2 || tile > winograd_points.size() + 1) {
    throw Error("conv: a tile of Winograd's method has from 2 to 8 inputs along an axis");
  }
  auto roundings = static_cast<double>(how.w[1] + 2);
  Gain gain{1, 1};
  ConvRates rates;
  for (const std::size_t window : std::span(how.w).subspan(2)) {
    if (window > tile) refuse("conv", {how.w}, fmt::format("has no tiles of {} inputs", tile));
    if (window == 1) continue;
    Gain most;
    for (std::size_t own = window; own <= tile; ++own) {
      const Gain one = gain_of(own);
      most = {std::max(most.total, one.total), std::max(most.squares, one.squares),
              std::max(most.row, one.row)};
    }
    // It assumes Lavin and Gray's scaling of the matrices, within a factor of two.
    rates.narrow_reach *= 2 * most.row;
    rates.loss_reach *= std::ldexp(most.row, static_cast<int>(tile));
    gain = {gain.total * most.total, gain.squares * most.squares};
    // Each of three transforms has a sum of products with rounded constants.
    roundings += 3 * static_cast<double>(tile + 1);
    // No row of the unscaled matrices has a 1-norm above 2^8.
    rates.reach *= 0x1p24;
  }
  // Both transformed factors, and their product, may be stored as the inputs are.
  double stored = 0;
  for (const Format own : {context.storage, context.operand()}) {
    if (holds(own, context.format())) continue;
    stored = std::max(stored, info(own).epsilon);
    if (rates.narrow == nullptr || info(own).largest < rates.narrow->format.largest) {
      rates.narrow = &context.setting.conversion(own);
    }
  }
  rates.relative = gain.total * growth(upper_end(roundings * unit_of(context.model) + 3 * stored));
  rates.typical = std::sqrt(gain.squares) / 16 *
                  std::hypot(std::sqrt(roundings) * unit_of(context.model), stored);
  note_assumption(fmt::format("a norm-wise bound for Winograd's tiles of up to {} inputs", tile));
  return rates;
}

ConvRates fft_rates(const Context& context, const Transformed& how) {
  const Model& model = coarsest_model(context);
  const FftRates fft{unit_of(model), Fft().twiddles * model.format.epsilon};
  const std::size_t axes = how.w.size() - 2;
  double size = 1;
  for (std::size_t i = 0; i < axes; ++i) {
    // A transform is at most twice as long as the whole padded convolution, or is a fixed tile.
    const auto along = [i](const Integers& list) {
      return static_cast<double>(list[i % list.size()]);
    };
    const double whole = static_cast<double>(last_extent(how.x, axes - 1 - i)) +
                         2 * along(how.sliding.padding) +
                         static_cast<double>(how.w[2 + i]) * along(how.sliding.dilation);
    size *= std::max(2 * whole, 256.0);
  }
  const auto channels = static_cast<double>(how.w[1]);
  note_assumption("a norm-wise bound for a convolution by FFTs");
  return {growth(upper_end(fft.convolution(size) + 2 * (channels + 1) * fft.unit)),
          fft.unit * std::sqrt(std::log2(size) + channels / 4), 4 * size};
}

}  // namespace

Estimates transformed(Target target, const Transformed& how, Estimates direct, const Estimates& x,
                      const Estimates& w) {
  const Visit visit;
  const DefaultEnvironment environment;
  if (how.sliding.transposed) throw Error("conv: a transposed convolution must be direct");
  const Context context(target);
  const Model& model =
      how.algorithm == ConvAlgorithm::fft ? coarsest_model(context) : context.model;
  const bool in_tiles = how.algorithm == ConvAlgorithm::winograd;
  const ConvRates rates = in_tiles ? winograd_rates(context, how) : fft_rates(context, how);
  const std::size_t filters = how.w[0];
  const std::size_t channels = how.w[1];
  const std::size_t taps = w.centres.size() / filters / channels;
  const std::size_t images = element_count(leading(how.x, how.w.size() - 1));
  const std::size_t plane = x.centres.size() / images / how.groups / channels;
  const std::size_t positions = direct.centres.size() / images / filters;
  std::vector<Sizes> of_x;
  for (std::size_t i = 0; i < x.centres.size(); i += plane) of_x.push_back(sizes_of(x, i, plane));
  direct.spreads.resize(direct.centres.size());
  direct.flags |= x.flags | w.flags;
  for (std::size_t i = 0; i < images * filters; ++i) {
    const std::size_t filter = i % filters;
    const std::size_t group = i / filters * how.groups + filter / (filters / how.groups);
    Long norms = 0;
    Long squares = 0;
    Long peak = 0;
    Long factors = 1;
    for (std::size_t c = 0; c < channels; ++c) {
      const Sizes& data = of_x[group * channels + c];
      const Sizes weights = sizes_of(w, (filter * channels + c) * taps, taps);
      norms += in_tiles ? weights.total * data.largest : std::sqrt(weights.squares * data.squares);
      squares += weights.squares * data.largest * data.largest;
      const Long size = in_tiles ? data.largest : data.total;
      peak += weights.total * size + weights.total + size;
      factors += weights.total + size;
    }
    const Long largest = sizes_of(direct, i * positions, positions).largest;
    Long underflows = (1 + rates.relative) * (peak + static_cast<Long>(channels)) * rates.reach *
                      (rates.relative / unit_of(model)) * model.underflow;
    bool is_finite = peak * rates.reach * (1 + rates.relative) < model.format.largest;
    auto deviation = static_cast<double>(rates.typical * std::sqrt(squares + largest * largest));
    if (const Model* const narrow = rates.narrow) {
      const double tiny = narrow->format.smallest_subnormal;
      underflows += 2 * rates.loss_reach * factors * std::max(tiny, narrow->flush_below);
      is_finite = is_finite && peak * rates.narrow_reach < narrow->format.largest;
      deviation += static_cast<double>(rates.loss_reach / 1024 * factors * tiny);
    }
    const double reach = upper_end(rates.relative * norms + underflows);
    for (Spread& own : std::span(direct.spreads).subspan(i * positions, positions)) {
      own = is_finite ? Spread{sum_up(own.below, reach), sum_up(own.above, reach),
                               std::hypot(own.deviation, deviation), own.bias}
                      : anything;
    }
  }
  return direct;
}

}  // namespace errbound::detail
