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

/// What the algorithm adds to the error of one filter on one image.
class ConvError {
 public:
  ConvError(const Context& context, const Transformed& how)
      : in_tiles_(how.algorithm == ConvAlgorithm::winograd),
        model_(in_tiles_ ? context.model : coarsest_model(context)) {
    if (how.sliding.transposed) throw Error("conv: a transposed convolution must be direct");
    rates_ = in_tiles_ ? winograd_rates(context, how) : fft_rates(context, how);
  }

  void add_channels(const Sizes& data, const Sizes& weights, Long count = 1) {
    norms_ += count * (in_tiles_ ? weights.total * data.largest
                                 : std::sqrt(weights.squares * data.squares));
    squares_ += count * weights.squares * data.largest * data.largest;
    const Long size = in_tiles_ ? data.largest : data.total;
    peak_ += count * (weights.total * size + weights.total + size);
    factors_ += count * (weights.total + size);
    channels_ += count;
  }

  /// `largest` is the size of the results, for the band.
  Spread spread(Long largest = 0) const {
    Long underflows = (1 + rates_.relative) * (peak_ + channels_) * rates_.reach *
                      (rates_.relative / unit_of(model_)) * model_.underflow;
    bool is_finite = peak_ * rates_.reach * (1 + rates_.relative) < model_.format.largest;
    auto deviation = static_cast<double>(rates_.typical * std::sqrt(squares_ + largest * largest));
    if (const Model* const narrow = rates_.narrow) {
      const double tiny = narrow->format.smallest_subnormal;
      underflows += 2 * rates_.loss_reach * factors_ * std::max(tiny, narrow->flush_below);
      is_finite = is_finite && peak_ * rates_.narrow_reach < narrow->format.largest;
      deviation += static_cast<double>(rates_.loss_reach / 1024 * factors_ * tiny);
    }
    const double reach = upper_end(rates_.relative * norms_ + underflows);
    return is_finite ? Spread{reach, reach, deviation, 0} : anything;
  }

 private:
  bool in_tiles_;
  const Model& model_;
  ConvRates rates_;
  Long channels_ = 0;
  Long norms_ = 0;
  Long squares_ = 0;
  Long peak_ = 0;
  Long factors_ = 1;
};

/// Of one channel of an image or of a filter.
std::size_t plane_of(const Shape& shape, const Transformed& how) {
  return element_count(Shape(shape.end() - std::ssize(how.w) + 2, shape.end()));
}

}  // namespace

Estimates transformed(Target target, const Transformed& how, Estimates direct, const Estimates& x,
                      const Estimates& w) {
  const Visit visit;
  const DefaultEnvironment environment;
  const ConvError blank(Context(target), how);
  const std::size_t filters = how.w[0];
  const std::size_t channels = how.w[1];
  const std::size_t taps = plane_of(how.w, how);
  const std::size_t plane = plane_of(how.x, how);
  const std::size_t positions = plane_of(how.result, how);
  std::vector<Sizes> of_x;
  for (std::size_t i = 0; i < x.centres.size(); i += plane) of_x.push_back(sizes_of(x, i, plane));
  direct.spreads.resize(direct.centres.size());
  direct.flags |= x.flags | w.flags;
  for (std::size_t i = 0; i < direct.centres.size() / positions; ++i) {
    const std::size_t filter = i % filters;
    const std::size_t group = i / filters * how.groups + filter / (filters / how.groups);
    ConvError error = blank;
    for (std::size_t c = 0; c < channels; ++c) {
      error.add_channels(of_x[group * channels + c],
                         sizes_of(w, (filter * channels + c) * taps, taps));
    }
    const Spread more = error.spread(sizes_of(direct, i * positions, positions).largest);
    for (Spread& own : std::span(direct.spreads).subspan(i * positions, positions)) {
      own = more.above < infinity
                ? Spread{sum_up(own.below, more.below), sum_up(own.above, more.above),
                         std::hypot(own.deviation, more.deviation), own.bias}
                : anything;
    }
  }
  return direct;
}

/// Claim: each term of the bound grows with the size of each input, so the largest inputs have it.
double transformed(Target target, const Transformed& how, RangeRules::Sizes x,
                   RangeRules::Sizes w) {
  const Visit visit;
  const DefaultEnvironment environment;
  const auto filled = [&](const Shape& shape, RangeRules::Sizes each) {
    Sizes sizes;
    sizes.add(each.real, {each.error, each.error}, static_cast<Long>(plane_of(shape, how)));
    return sizes;
  };
  ConvError error(Context(target), how);
  error.add_channels(filled(how.x, x), filled(how.w, w), static_cast<Long>(how.w[1]));
  return error.spread().above;
}

}  // namespace errbound::detail
