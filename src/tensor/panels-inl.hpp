// The factors of a matrix product, laid out for it, and the products themselves.
//
// These are errbound's own loops and no BLAS's: the proof must know how they round, the band must
// see their partial sums, and f64 needs a compensated form.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>
#include <vector>

#include "rules/resonance.hpp"
#include "tensor/buffer.hpp"
#include "tensor/chains-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

/// Registers hold so many rows of a product, of two vectors each.
inline constexpr std::size_t register_rows = 6;
template <std::floating_point F>
inline constexpr std::size_t strip_width = 2 * hn::MaxLanes(hn::CappedTag<F, 64 / sizeof(F)>());
/// So many terms of a strip stay in the first cache.
inline constexpr std::size_t run_terms = 256;
/// A patch of a product is computed at once, in the second cache.
inline constexpr std::size_t patch_rows = 48;
inline constexpr std::size_t patch_columns = 128;

/// What a line holds besides numbers that suit the products.
enum Oddity : std::uint8_t { unbounded = 1, extreme = 2, only_nan = 4 };

/// The rows of a left factor, or the columns of a right one, which lie in strips.
///
/// Sizes are in floats. Each line is scaled to below 2^21, and what is then not 0 is raised to at
/// least 2^-60, so no product underflows or overflows.
class Panel {
 public:
  static constexpr double scaled_top = 0x1p20;
  static constexpr double scaled_floor = 0x1p-60;

  Panel(const Node& source, Run::Record& record, bool is_left, std::size_t most_lines,
        std::size_t length, double flush)
      : source_(source),
        cursor_(source, record),
        is_left_(is_left),
        is_wide_(source.is_wide()),
        with_band_(record.with_band),
        length_(length),
        // Rows that are a multiple of 4 KiB apart would share their cache sets.
        row_stride_(rounded_up(length, 32) + 16),
        lines_(rounded_up(most_lines, is_left ? register_rows : strip_width<float>)),
        capacity_(lines_ * (is_left ? row_stride_ : length)),
        flush_(flush),
        per_error_(1 / source.model().format.epsilon),
        largest(lines_),
        nonzeros(lines_),
        units(lines_),
        reference(capacity_),
        outer(capacity_) {}

  template <std::floating_point F>
  std::size_t place(std::size_t line, std::size_t term) const {
    constexpr std::size_t width = strip_width<F>;
    return is_left_ ? line * row_stride_ + term
                    : (line / width * length_ + term) * width + line % width;
  }
  std::size_t row_stride() const { return row_stride_; }
  /// What a radius of 1 stands for, besides the line's unit.
  double error_unit() const { return 1 / per_error_; }
  /// The same for a deviation. In f32, 2^26 squares of one as large as its value still fit a float.
  double deviation_unit() const { return 0x1p14 / per_error_; }

  /// `stride` is from one row of the source to the next. `least_error` is the share of a value
  /// below which an error hardly counts.
  void pack(std::size_t first, std::size_t count, std::size_t stride, double least_error) {
    if (first == first_ && count == count_) return;
    first_ = first;
    count_ = count;
    least = infinity;
    lopsidedness_ = 0;
    oddities.assign(count, 0);
    flags.assign(count, 0);
    steps_.assign(count, -1);
    patterns_.assign(count, -1);
    std::fill_n(largest.data(), lines_, 0);
    std::fill_n(nonzeros.data(), lines_, 0);
    const std::size_t rows = is_left_ ? count : length_;
    const std::size_t columns = is_left_ ? length_ : count;
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t column = 0; column < columns; column += block_size) {
        const std::size_t part = std::min(block_size, columns - column);
        const std::size_t at = first + row * stride + column;
        Block x = cursor_.read(at, part, columns == stride ? first + rows * stride : at + part);
        if (!x.is_plain() && is_exact(x, part))
          load_inputs(std::span(x.reference, part), scratch_.data(), x);
        const bool is_plain = x.is_plain() && x.least >= flush_;
        if (is_plain) least = std::min(least, x.least);
        if (!is_plain && !is_inexact) prepare_for_errors();
        if (is_left_) {
          is_inexact ? take<true, true>(x, part, row, column, least_error)
                     : take<true, false>(x, part, row, column, 0);
        } else {
          is_inexact ? take<false, true>(x, part, row, column, least_error)
                     : take<false, false>(x, part, row, column, 0);
        }
      }
    }
    is_lopsided = lopsidedness_ > 0 && !is_wide_;
    has_zeros = false;
    for (std::size_t line = 0; line < count; ++line) {
      const double top = largest[line];
      if (top > 0x1p400 || (top > 0 && top < 0x1p-400)) oddities[line] |= extreme;
      units[line] = std::clamp(detail::binade(top), 0x1p-400, 0x1p400) / scaled_top;
      has_zeros = has_zeros || nonzeros[line] < static_cast<double>(length_);
    }
    has_presence_ = false;
    for_each_vector([&](std::size_t from, std::size_t to, Lanes scale)
                        HWY_ATTR { derive(from, to, scale); });
  }

  /// Of the left factor's rows, as `totals` holds them.
  void total_rows() {
    totals.assign(count_, {});
    for (std::size_t line = 0; line < count_ && is_inexact; ++line) {
      std::array<Lanes, 3> own{0, 0, 0};
      for (std::size_t t = 0; t < length_; t += lanes) {
        const std::size_t at = line * row_stride_ + t;
        own = {own[0] + load(&reference[at]), own[1] + load(&variances[at]),
               own[2] + load(&commons[at])};
      }
      totals[line] = {total_of(own[0]), total_of(own[1]), total_of(own[2])};
    }
  }

  /// 1 for each value that is not 0.
  const float* presence() {
    if (std::exchange(has_presence_, true)) return presence_.data();
    presence_.ready(capacity_);
    for_each_vector([&](std::size_t, std::size_t to, Lanes)
                        HWY_ATTR { store(where(load(&outer[to]) > 0, 1), &presence_[to]); });
    return presence_.data();
  }

  double at(std::size_t line, std::size_t term) const {
    return reference[place<double>(line, term)];
  }

  /// The largest power of two of which all a line's references are multiples.
  double step(std::size_t line) {
    if (steps_[line] < 0) {
      Lanes least_step = infinity;
      for (std::size_t t = 0; t < length_; ++t) least_step = min(least_step, step_of(at(line, t)));
      steps_[line] = least_of(least_step);
    }
    return steps_[line];
  }

  /// Whether a line has a period, or favours a sign. Random signs in either factor make the terms'
  /// random.
  bool has_pattern(std::size_t line) {
    if (patterns_[line] < 0) {
      std::vector<double> own(length_);
      for (std::size_t t = 0; t < length_; ++t) own[t] = at(line, t);
      // The middle holds eight turns of the longest stride.
      const std::size_t ends = length_ - std::min<std::size_t>(length_, 8192);
      patterns_[line] = static_cast<std::int8_t>(
          favours_a_sign(own) ||
          strongest_stride(std::span(own).subspan(ends / 2, length_ - ends)).is_beyond_chance());
    }
    return patterns_[line] > 0;
  }

  std::vector<Scalar> scalars(std::size_t first, std::size_t stride) {
    std::vector<Scalar> all;
    for (std::size_t t = 0; t < length_; ++t) {
      const std::size_t index = first + t * stride;
      all.push_back(
          scalar_at(source_, cursor_.read(index, 1, stride == 1 ? first + length_ : index + 1), 0));
    }
    return all;
  }

 private:
  static bool is_exact(const Block& x, std::size_t count) {
    const auto are_same = [count](const double* a, const double* b) {
      return std::memcmp(a, b, count * sizeof(double)) == 0;
    };
    return are_same(x.lo, x.reference) && are_same(x.hi, x.reference) &&
           are_same(x.low, zeros.data()) && are_same(x.flags, zeros.data());
  }

  void prepare_for_errors() {
    is_inexact = true;
    middle.ready(capacity_);
    radius_.ready(capacity_);
    if (is_wide_) low.ready(capacity_);
    radii.ready(capacity_);
    if (!with_band_) return;
    variance_.ready(capacity_);
    common_.ready(capacity_);
    variances.ready(capacity_);
    commons.ready(capacity_);
  }

  /// `middle` gets the distance from the reference to the middle of the set, for now.
  template <bool IsLeft, bool IsInexact>
  void take(const Block& x, std::size_t count, std::size_t row, std::size_t column,
            double least_error) {
    Lanes top = 0;
    Lanes present = 0;
    Lanes bottom = infinity;
    Lanes lopsidedness = 0;
    for (std::size_t i = 0; i < count; i += lanes) {
      const std::size_t at =
          IsLeft ? place<double>(row, column + i) : place<double>(column + i, row);
      Lanes value = load(x.reference + i);
      if (i + lanes > count) value = where(before(count, i), value);
      store(value, &reference[at]);
      Lanes size = abs(value);
      if constexpr (IsInexact) {
        const Ends ends = flushed_below(flush_, ends_at(x, i));
        const Mask counts = before(count, i);
        const Mask is_finite = counts && size_of(ends) + size < infinity;
        for_each_in(!is_finite || has_bits(load(x.flags + i)), i, count, [&](std::size_t j) {
          const std::size_t line = IsLeft ? row : column + j;
          flags[line] |= static_cast<Flags>(std::bit_cast<std::uint64_t>(x.flags[j]));
          if (std::isfinite(x.lo[j] - x.hi[j] + x.reference[j])) return;
          oddities[line] |= x.lo[j] > x.hi[j] ? only_nan : x.lo[j] == x.hi[j] ? extreme : unbounded;
        });
        const Lanes rest = is_wide_ ? where(is_finite, load(x.low + i)) : 0;
        const Lanes above = where(is_finite, ends.hi - value - rest);
        const Lanes below = where(is_finite, value - ends.lo + rest);
        const Lanes skew = (above - below) * 0.5;
        // The second term is for the host's roundings of both distances and their mean.
        const Lanes radius =
            (above + below) * 0.5 + (abs(above) + abs(below) + abs(rest)) * 0x1p-50;
        store(skew, &middle[at]);
        store(radius, &radius_[at]);
        if (is_wide_) store(rest, &low[at]);
        lopsidedness += where(is_finite, abs(skew) - 0.125 * (radius + least_error * size));
        bottom = min(bottom, where(is_finite && !is(ends, 0), sizes_of(ends).lo, infinity));
        size = where(size < infinity, size) + abs(skew) + radius;
        if (with_band_) {
          const Moments errors = where(counts, moments_at(x, i));
          const Lanes lost = where(abs(value) < flush_, value);
          store(mean_square(errors) + lost * lost * 0.5, &variance_[at]);
          store(errors.common - lost * 0.5, &common_[at]);
        }
      }
      if constexpr (IsLeft) {
        top = max(top, size);
        present += where(size > 0, 1);
      } else {
        store(max(load(&largest[column + i]), size), &largest[column + i]);
        store(load(&nonzeros[column + i]) + where(size > 0, 1), &nonzeros[column + i]);
      }
    }
    if constexpr (IsLeft) {
      largest[row] = std::max(largest[row], largest_of(top));
      nonzeros[row] += total_of(present);
    }
    if constexpr (IsInexact) {
      least = std::min(least, least_of(bottom));
      lopsidedness_ += total_of(lopsidedness);
    }
  }

  /// Calls `visit(place of doubles, place of floats, scale)`.
  template <std::invocable<std::size_t, std::size_t, Lanes> Visit>
  HWY_INLINE void for_each_vector(const Visit& visit) {
    if (with_band_) {
      values.ready(capacity_);
      squares.ready(capacity_);
    }
    if (is_left_) {
      for (std::size_t line = 0; line < count_; ++line) {
        const Lanes scale = 1 / units[line];
        for (std::size_t t = 0; t < length_; t += lanes)
          visit(line * row_stride_ + t, line * row_stride_ + t, scale);
      }
      return;
    }
    for (std::size_t strip = 0; strip < count_; strip += strip_width<float>) {
      for (std::size_t t = 0; t < length_; ++t) {
        for (std::size_t line = strip; line < strip + strip_width<float>; line += lanes) {
          visit(place<double>(line, t), place<float>(line, t),
                inverse_of_power(load(&units[line])));
        }
      }
    }
  }

  /// A conversion to float errs by at most 2^-24, which the product counts.
  HWY_INLINE void derive(std::size_t from, std::size_t to, Lanes scale) {
    const auto raised = [](Lanes size)
                            HWY_ATTR { return where(size > 0, max(size, scaled_floor)); };
    const Lanes value = load(&reference[from]);
    const auto size_at_scale = [&](Lanes size, Lanes by) HWY_ATTR {
      return where(size > 0, max(min(size * by, 0x1p80), scaled_floor));
    };
    Lanes size = abs(value);
    if (is_inexact) {
      const Lanes skew = load(&middle[from]);
      Lanes radius = load(&radius_[from]);
      if (is_lopsided) {
        store(value + skew, &middle[from]);
        size = abs(value + skew);
        radius += where(!(skew == 0), size * 0x1p-52);
      } else {
        radius += abs(skew);
      }
      size += radius;
      store(size_at_scale(radius, scale * per_error_), &radii[to]);
      if (with_band_) {
        const Lanes by = scale * (1 / deviation_unit());
        const Lanes variance = load(&variance_[from]) * by * by;
        store(where(variance < 0x1p80, raised(variance), infinity), &variances[to]);
        store(load(&common_[from]) * by, &commons[to]);
      }
    }
    store(size_at_scale(size, scale), &outer[to]);
    if (!with_band_) return;
    const Lanes scaled = where(abs(value * scale) >= scaled_floor, value * scale);
    store(scaled, &values[to]);
    store(raised(value * scale * value * scale), &squares[to]);
  }

  const Node& source_;
  Cursor cursor_;
  bool is_left_;
  bool is_wide_;
  bool with_band_;
  std::size_t length_;
  std::size_t row_stride_;
  std::size_t lines_;
  std::size_t capacity_;
  double flush_;
  double per_error_;
  std::size_t first_ = 0;
  std::size_t count_ = 0;
  double lopsidedness_ = 0;
  bool has_presence_ = false;
  std::array<double, zeros.size()> scratch_{};
  std::vector<double> steps_;
  std::vector<std::int8_t> patterns_;
  Buffer<double> radius_;
  Buffer<double> variance_;
  Buffer<double> common_;
  Buffer<float> presence_;

 public:
  // For each line.
  Buffer<double> largest;
  Buffer<double> nonzeros;
  Buffer<double> units;
  std::vector<std::uint8_t> oddities;
  std::vector<Flags> flags;
  std::vector<std::array<double, 3>> totals;  ///< Of `reference`, `variances` and `commons`.

  double least = infinity;  ///< No value but an exact 0 is smaller in size.
  bool has_zeros = false;
  bool is_inexact = false;   ///< If not, there are no planes for errors.
  bool is_lopsided = false;  ///< If so, the radii are around `middle`.

  // For each value.
  Buffer<double> reference;
  Buffer<double> low;
  Buffer<double> middle;
  Buffer<float> outer;  ///< At least the size of any member of its set, and of its centre.
  Buffer<float> radii;
  Buffer<float> values;
  Buffer<float> squares;
  Buffer<float> variances;
  Buffer<float> commons;

  /// For what a left panel finds on demand, since threads may share it. In a cache line of its own.
  alignas(64) std::mutex mutex;
};

/// Some rows and columns of a product. Its planes have rows of `patch_columns`.
struct Patch {
  Panel& left;
  Panel& right;
  std::size_t row;
  std::size_t rows;
  std::size_t column;
  std::size_t columns;
  std::size_t first_column;  ///< The right panel's, among those of all the right factors.
};

enum class Into : std::uint8_t {
  added,     ///< Each run of terms is totalled by itself, and then added.
  continued  ///< Each term is added to the plane's value.
};

/// Gives `work(a, b, offset in a plane, first term, terms)` each register tile of each run of
/// terms.
template <std::floating_point F,
          std::invocable<const F*, const F*, std::size_t, std::size_t, std::size_t> Work>
HWY_INLINE void for_each_tile(const Patch& patch, const F* a, const F* b, std::size_t first,
                              std::size_t end, const Work& work) {
  for (; first < end; first += run_terms) {
    for (std::size_t j = 0; j < patch.columns; j += strip_width<F>) {
      for (std::size_t i = 0; i < patch.rows; i += register_rows) {
        work(a + patch.left.place<F>(patch.row + i, first),
             b + patch.right.place<F>(patch.column + j, first), i * patch_columns + j, first,
             std::min(run_terms, end - first));
      }
    }
  }
}

/// Adds the terms from `first` up to `end` to one plane, or to zeros, and gives that in another.
template <Into How, std::floating_point F>
HWY_NOINLINE void multiply(const Patch& patch, const F* left, const F* right, std::size_t first,
                           std::size_t end, const std::type_identity_t<F>* start, F* plane) {
  const hn::CappedTag<F, 64 / sizeof(F)> own;
  static constexpr std::size_t half = strip_width<F> / 2;
  const std::size_t stride = patch.left.row_stride();
  for_each_tile(
      patch, left, right, first, end,
      [&](const F* a, const F* b, std::size_t offset, std::size_t from, std::size_t terms)
          HWY_ATTR {
            const F* const before = from == first ? start : plane;
            std::array<hn::Vec<decltype(own)>, 2 * register_rows> sums;
            const auto in_plane = [offset](std::size_t i) {
              return offset + i / 2 * patch_columns + i % 2 * half;
            };
#pragma GCC unroll 12
            for (std::size_t i = 0; i < sums.size(); ++i) {
              sums[i] = How == Into::added ? hn::Zero(own) : hn::LoadU(own, before + in_plane(i));
            }
#pragma GCC unroll 2
            for (std::size_t t = 0; t < terms; ++t) {
              const auto low = hn::LoadU(own, b + 2 * half * t);
              const auto high = hn::LoadU(own, b + 2 * half * t + half);
#pragma GCC unroll 6
              for (std::size_t i = 0; i < register_rows; ++i) {
                const auto factor = hn::Set(own, a[i * stride + t]);
                sums[2 * i] = hn::MulAdd(factor, low, sums[2 * i]);
                sums[2 * i + 1] = hn::MulAdd(factor, high, sums[2 * i + 1]);
              }
            }
#pragma GCC unroll 12
            for (std::size_t i = 0; i < sums.size(); ++i) {
              const bool adds = How == Into::added && before != nullptr;
              hn::StoreU(adds ? hn::Add(sums[i], hn::LoadU(own, before + in_plane(i))) : sums[i],
                         own, plane + in_plane(i));
            }
          });
}

/// Adds the terms to `highs`, and what that loses to `lows`.
///
/// Claim: if `highs` started at a power of two C of at least four times the terms' total size, each
/// difference of two of its values is exact (Sterbenz), and each loss is at most 2^-53 C. So k of
/// them are totalled within k (k + 1) 2^-105 C.
HWY_NOINLINE inline void multiply_in_pairs(const Patch& patch, std::size_t first, std::size_t end,
                                           double* highs, double* lows) {
  const std::size_t stride = patch.left.row_stride();
  const auto tile = [&](const double* a, const double* b, std::size_t offset, std::size_t,
                        std::size_t terms) HWY_ATTR {
    for (std::size_t j = 0; j < strip_width<double>; j += lanes) {
      std::array<Pair, register_rows> sums;
      const auto place = [&](std::size_t i) { return offset + i * patch_columns + j; };
#pragma GCC unroll 6
      for (std::size_t i = 0; i < register_rows; ++i)
        sums[i] = {load(highs + place(i)), load(lows + place(i))};
      for (std::size_t t = 0; t < terms; ++t) {
        const Lanes y = load(b + strip_width<double> * t + j);
#pragma GCC unroll 6
        for (std::size_t i = 0; i < register_rows; ++i) {
          const Lanes x = a[i * stride + t];
          const Lanes next = fma(x, y, sums[i].high);
          sums[i] = {next, sums[i].low + fma(x, y, sums[i].high - next)};
        }
      }
#pragma GCC unroll 6
      for (std::size_t i = 0; i < register_rows; ++i) {
        store(sums[i].high, highs + place(i));
        store(sums[i].low, lows + place(i));
      }
    }
  };
  for_each_tile(patch, patch.left.reference.data(), patch.right.reference.data(), first, end, tile);
}

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
