#include <errbound/tensor/fft.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/core.h>

#include "operations/fft_rates.hpp"
#include "operations/host_fft.hpp"
#include "operations/sizes.hpp"

namespace errbound::detail {
namespace {

bool has_real_input(const Transform& own) { return own.is_real && !own.is_inverse; }
bool has_real_result(const Transform& own) { return own.is_real && own.is_inverse; }

/// The extents of one complex transform that does the work.
Shape lengths_of(const Transform& transform, const Shape& given) {
  const Fft& options = transform.options;
  const std::string name =
      std::string(transform.is_inverse ? "i" : "") + (transform.is_real ? "rfft" : "fft");
  if (options.axes < 1 || options.axes > 3) throw Error(name + ": axes must be from 1 to 3");
  if (!(options.twiddles >= 0 && options.twiddles < infinity)) {
    throw Error(name + ": twiddles must be a finite error, which is not negative");
  }
  if (!has_real_input(transform) && last_extent(given) != 2) {
    refuse(name, {given}, "is not complex: its last axis must hold the two parts");
  }
  const Shape shape = has_real_input(transform) ? given : leading(given, 1);
  if (std::ssize(shape) < options.axes) refuse(name, {given}, "has too few axes");
  Shape lengths(shape.end() - options.axes, shape.end());
  if (options.length && !has_real_result(transform)) throw Error(name + " takes no length");
  if (has_real_result(transform)) {
    const std::int64_t halves = signed_size(lengths.back());
    const std::int64_t length = options.length.value_or(2 * (halves - 1));
    if (length < 1 || length / 2 + 1 != halves) {
      refuse(name, {given}, fmt::format("is not half of a spectrum of length {}", length));
    }
    lengths.back() = static_cast<std::size_t>(length);
  }
  if (element_count(lengths) == 0) refuse(name, {given}, "has no elements to transform");
  return lengths;
}

/// One transform after another, in F.
template <std::floating_point F>
class Transformer {
 public:
  Transformer(const Model& model, const Transform& transform, const Shape& lengths)
      : model_(model),
        transform_(transform),
        lengths_(lengths),
        grid_(element_count(lengths)),
        rows_(grid_.size() / lengths.back()),
        halves_(lengths.back() / 2 + 1) {
    for (const std::size_t n : lengths) along_.emplace_back(n);
    const FftNorm norm = transform.options.norm;
    const auto size = static_cast<Long>(grid_.size());
    if (norm == (transform.is_inverse ? FftNorm::backward : FftNorm::forward)) scale_ = 1 / size;
    if (norm == FftNorm::ortho) scale_ = 1 / std::sqrt(size);
  }

  Estimates operator()(const Estimates& x, std::size_t result_size) {
    const std::size_t given = has_real_input(transform_)    ? grid_.size()
                              : has_real_result(transform_) ? 2 * rows_ * halves_
                                                            : 2 * grid_.size();
    const std::size_t count = x.centres.size() / given;
    Estimates result{.sharing = result_size / count, .flags = x.flags};
    result.centres.reserve(result_size);
    for (std::size_t i = 0; i < count; ++i) {
      const Sizes sizes = load(x, i * given);
      run();
      const Long host_error = growth(host_rate()) * scale_ * root_size() * std::sqrt(sizes.squares);
      result.spreads.push_back(spread_of(sizes, host_error, store(result.centres, host_error)));
    }
    return result;
  }

 private:
  Long root_size() const { return std::sqrt(static_cast<Long>(grid_.size())); }

  /// An inverse transform is the conjugate of the forward one of the conjugates.
  Sizes load(const Estimates& x, std::size_t next) {
    Sizes sizes;
    const auto take = [&](Long weight) {
      sizes.add(x.centres[next], x.spread(next), weight);
      return static_cast<F>(x.centres[next++]);
    };
    const std::size_t n = lengths_.back();
    for (std::size_t i = 0, k = 0; i < grid_.size(); ++i, k = k + 1 == n ? 0 : k + 1) {
      // Each element of half a spectrum stands for its mirror image too, in the real part.
      const F weight = !has_real_result(transform_) || k == 0 || 2 * k == n ? 1 : 2 * k < n ? 2 : 0;
      Complex<F> z;
      if (weight > 0) z.re = weight * take(weight);
      if (weight > 0 && !has_real_input(transform_)) z.im = weight * take(weight);
      grid_[i] = transform_.is_inverse ? z.conjugate() : z;
    }
    return sizes;
  }

  void run() {
    std::size_t stride = grid_.size();
    for (std::size_t axis = 0; axis < lengths_.size(); ++axis) {
      const std::size_t span = std::exchange(stride, stride / lengths_[axis]);
      for (std::size_t first = 0; first < grid_.size(); first += span) {
        for (std::size_t i = 0; i < stride; ++i) along_[axis](&grid_[first + i], stride);
      }
    }
  }

  /// Returns the largest size. What the host cannot tell from 0 is 0.
  double store(std::vector<double>& centres, Long host_error) const {
    double largest = 0;
    const auto put = [&, scale = static_cast<F>(scale_), least = static_cast<F>(host_error)](F x) {
      centres.push_back(std::fabs(x * scale) <= least ? 0 : static_cast<double>(x * scale));
      largest = std::max(largest, std::fabs(centres.back()));
    };
    const std::size_t columns = has_real_input(transform_) ? halves_ : lengths_.back();
    for (std::size_t row = 0; row < rows_; ++row) {
      for (const Complex<F>& z : std::span(&grid_[row * lengths_.back()], columns)) {
        put(z.re);
        if (!has_real_result(transform_)) put(transform_.is_inverse ? -z.im : z.im);
      }
    }
    return largest;
  }

  /// Twice, since doubling half a spectrum raises its norm, and for the scale's roundings.
  double host_rate() const {
    constexpr auto unit = static_cast<double>(std::numeric_limits<F>::epsilon() / 2);
    double rate = 0;
    for (const std::size_t n : lengths_) {
      rate += FftRates{unit, host_twiddle_units * unit}.on_host(n);
    }
    return 2 * rate;
  }

  Spread spread_of(const Sizes& x, Long host_error, double largest) const {
    if (x.total == 0) return {};
    const FftRates rates{unit_of(model_), transform_.options.twiddles * model_.format.epsilon};
    double rate = rates.real_data();  // Libraries notice real data in a complex transform too.
    // No value on the way exceeds the input's 1-norm times this, but for rounding.
    Long gain = 2;
    for (const std::size_t n : lengths_) {
      rate += rates.any(n);
      if (!std::has_single_bit(n)) gain *= 8 * static_cast<Long>(n);
    }
    const Long relative = growth(upper_end(rate));
    if (!(gain * x.total * (1 + relative) < model_.format.largest)) return anything;
    // A path has at most rate / unit operations, and each may underflow in both parts.
    const Long underflows = 4 * (1 + relative) * gain * static_cast<Long>(grid_.size()) *
                            (rate / rates.unit) * model_.underflow;
    const double reach = upper_end(
        scale_ * (relative * root_size() * std::sqrt(x.squares) + x.reaches) + underflows +
        2 * host_error + Long{largest} * 0x1p-52L + std::numeric_limits<double>::denorm_min());

    const Long typical = std::sqrt(typical_variance(rates) + x.variance / x.squares);
    const Long rms = scale_ * std::sqrt(x.squares / (has_real_result(transform_) ? 1 : 2));
    // The errors of a peak stay in a few elements, and nothing tells which.
    return {reach, reach,
            static_cast<double>(typical * rms + (1 + scale_ * root_size()) * model_.underflow),
            static_cast<double>(typical * largest / 2)};
  }

  /// Statistical, and relative. The figures are from FFTW, pocketfft and MKL; see
  /// docs/evidence/scoreboard.md.
  double typical_variance(const FftRates& rates) const {
    const double epsilon = model_.format.epsilon;
    double variance = 0;
    for (const std::size_t n : lengths_) {
      const double bits = std::log2(static_cast<double>(n) + 1);
      const double each = 0.3 * epsilon + rates.twiddle / 16;
      variance += each * each * bits * (std::has_single_bit(n) ? 1 : 3);
      // Libraries sum a prime directly if it is small, or small beside the length.
      const double most = std::max(512.0, std::sqrt(static_cast<double>(n)));
      for (const std::size_t p : prime_factors(n)) {
        variance += epsilon * epsilon / 25 * std::min(static_cast<double>(p), most);
      }
      if (rates.unit == epsilon) variance += epsilon * bits * epsilon * bits;
    }
    return variance;
  }

  const Model& model_;
  const Transform& transform_;
  Shape lengths_;
  std::vector<Complex<F>> grid_;
  std::size_t rows_;
  std::size_t halves_;
  std::vector<HostFft<F>> along_;
  Long scale_ = 1;
};

}  // namespace

Shape shape_after(const Transform& transform, const Shape& shape) {
  const std::size_t length = lengths_of(transform, shape).back();
  if (has_real_input(transform)) return appended(leading(shape, 1), {length / 2 + 1, 2});
  return has_real_result(transform) ? appended(leading(shape, 2), {length}) : shape;
}

Estimates fourier(Target target, const Transform& transform, const Shape& shape,
                  const Estimates& x) {
  const Visit visit;
  const DefaultEnvironment environment;
  if (x.centres.empty()) return {};
  note_assumption(
      fmt::format("a norm-wise bound for any FFT whose twiddle factors err by at most "
                  "{:g} epsilon",
                  transform.options.twiddles));
  const Context context(target);
  const Model& model = coarsest_model(context);
  const Shape lengths = lengths_of(transform, shape);
  const std::size_t size = element_count(shape_after(transform, shape));
  return context.format() == Format::f64 ? Transformer<Long>(model, transform, lengths)(x, size)
                                         : Transformer<double>(model, transform, lengths)(x, size);
}

/// Claim: the bound grows with the size and the error of each input, so one transform of the
/// largest has it. Its first element is their scaled sum, and no result is above twice that.
RangeRules::Sizes fourier(Target target, const Transform& transform, const Shape& shape,
                          RangeRules::Sizes x) {
  const DefaultEnvironment environment;
  const std::size_t axes =
      lengths_of(transform, shape).size() + (has_real_input(transform) ? 0 : 1);
  const Shape one(shape.end() - signed_size(axes), shape.end());
  const std::size_t size = element_count(one);
  if (size > 1 << 27) throw Error("fft: a range takes at most 2^26 points in one transform");
  if (!std::isfinite(x.real + x.error)) return {infinity, infinity};
  const Estimates all =
      fourier(target, transform, one, {std::vector(size, x.real), {{x.error, x.error}}, size});
  const double error = all.spread(0).above;
  return {upper_end(2 * (Long{std::fabs(all.centres.front())} + error)), error};
}

}  // namespace errbound::detail
