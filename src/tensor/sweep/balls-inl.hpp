// The rules of a proof, on vectors of balls.
// `Wide` says that the operations are in f64. docs/proofs/sweep.md has the proofs in full.
// Balls are never `const` locals, which GCC 12 would keep in memory.

#include <algorithm>
#include <utility>

#include "tensor/lanes-inl.hpp"
#include "tensor/sweep/scheme.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::sweep::HWY_NAMESPACE {

using namespace tuned::HWY_NAMESPACE;

struct Ball {
  Lanes centre = 0;
  Lanes low = 0;
  Lanes up = 0;
  Lanes down = 0;
};

HWY_INLINE Ball ball_of(const Factor& x) { return {x.centre, x.low, x.up, x.down}; }

template <bool Wide>
HWY_INLINE Ball ball_at(const double* cell, std::size_t stride) {
  return {load(cell), Wide ? load(cell + plane::low * stride) : 0, load(cell + plane::up * stride),
          load(cell + plane::down * stride)};
}

template <bool Wide>
HWY_INLINE void put(const Ball& x, double* cell, std::size_t stride) {
  store(x.centre, cell);
  store(x.up, cell + plane::up * stride);
  store(x.down, cell + plane::down * stride);
  if (Wide) store(x.low, cell + plane::low * stride);
}

HWY_INLINE Ball where(Mask first, const Ball& a, const Ball& b) {
  return {where(first, a.centre, b.centre), where(first, a.low, b.low), where(first, a.up, b.up),
          where(first, a.down, b.down)};
}

HWY_INLINE Ball opposite(const Ball& x) { return {-x.centre, -x.low, x.down, x.up}; }
HWY_INLINE Mask is_point(const Ball& x) { return x.up + x.down == 0; }
/// Short of the host's rounding, no value is larger.
HWY_INLINE Lanes size_of(const Ball& x) { return abs(x.centre) + max(x.up, x.down); }
/// No value is smaller in size. It may be negative.
HWY_INLINE Lanes least_size_of(const Ball& x) { return abs(x.centre) - (x.up + x.down) * padding; }

HWY_INLINE Ball widened(const Ball& x, Lanes error, Lanes factor = padding) {
  return {x.centre, x.low, (x.up + error) * factor, (x.down + error) * factor};
}

// Centres in two doubles.

/// Adds only the centres.
template <bool Wide>
HWY_INLINE void add_centre(Ball& total, const Ball& term) {
  Pair sum = exact_sum(total.centre, term.centre);
  if (Wide) total.low += sum.low + term.low;
  total.centre = sum.high;
}

/// Multiplies only the centre.
template <bool Wide>
HWY_INLINE Ball centre_times(const Ball& x, Lanes factor) {
  if (!Wide) return {x.centre * factor, x.low, x.up, x.down};
  Pair product = exact_product(x.centre, factor);
  return {product.high, mul_add(x.low, factor, product.low), x.up, x.down};
}

/// Leaves the low part below half a gap of the centre, and their sum as it was.
template <bool Wide>
HWY_INLINE Ball normalised(const Ball& x) {
  if (!Wide) return x;
  Pair sum = exact_sum(x.centre, x.low);
  return {sum.high, sum.low, x.up, x.down};
}

// Products with a positive factor.

/// Claim: w x - w0 x0 = w (x - x0) + (w - w0) x0, where w is at most `most`. The host's rounding is
/// left to the caller.
template <bool Wide>
HWY_INLINE Ball product_of(const Ball& x, const Ball& factor, Lanes most) {
  Ball product = centre_times<Wide>(x, factor.centre);
  if (Wide) product.low = mul_add(x.centre, factor.low, product.low);
  product.up = mul_add(x.up, most, max(x.centre * factor.up, x.centre * -factor.down));
  product.down = mul_add(x.down, most, max(x.centre * factor.down, x.centre * -factor.up));
  return normalised<Wide>(product);
}

/// With the host's rounding. Of two points, it is exact.
template <bool Wide>
HWY_INLINE Ball real_product(const Allowances& allowed, const Ball& x, const Ball& factor) {
  Ball product = product_of<Wide>(x, factor, (factor.centre + factor.up) * padding);
  return widened(product, where(!is_point(product), abs(product.centre) * allowed.host_error));
}

// Signs. Rounding and flushing keep them, so a sum of terms of one sign has that sign.

struct Signs {
  Mask never_negative;
  Mask never_positive;
};

/// Where the difference is rounded, it is far larger than the low part.
HWY_INLINE Signs signs_of(const Ball& x) {
  return {(x.centre - x.down) + x.low >= 0, (x.centre + x.up) + x.low <= 0};
}

HWY_INLINE Ball not_below_zero(const Ball& x, Mask holds) {
  return where(holds && !signs_of(x).never_negative,
               {x.centre, 0, (x.up + abs(x.low)) * padding, x.centre}, x);
}

/// The centre must have the sign too.
HWY_INLINE Ball with_signs(const Ball& x, const Signs& signs) {
  return opposite(
      not_below_zero(opposite(not_below_zero(x, signs.never_negative)), signs.never_positive));
}

/// A centre that decays for ever would slow the host down.
HWY_INLINE Ball without_tiny_centre(const Allowances& allowed, const Ball& x) {
  return where(abs(x.centre) > 0 && abs(x.centre) < allowed.negligible,
               widened({0, 0, x.up, x.down}, allowed.negligible), x);
}

// The clamp.

HWY_INLINE Ball at_most(const Ball& x, Lanes limit) {
  const Lanes over = (x.centre - limit) + x.low;
  const Lanes down = max(mul_add(over, -1 / padding, x.down), 0) * padding;
  return where(over > 0, {limit, 0, 0, down},
               {x.centre, x.low, min(x.up, over * -padding), x.down});
}

/// As `larger` in rules/operations.hpp: a comparison may take a negative subnormal for zero.
HWY_INLINE Ball at_least_zero(const Lattice& lattice, const Ball& x) {
  const double subnormals = lattice.flush_below;
  const Lanes end = mul_add(x.centre, 1 / padding, x.up) * padding;
  const Lanes kept = min((x.down - x.centre) * padding, subnormals);
  Ball limited = subnormals == 0
                     ? not_below_zero(x, x.centre >= 0)
                     : Ball{x.centre, x.low, x.up, min(x.down, (x.centre + subnormals) * padding)};
  return where(x.centre < 0, {0, 0, max(end, 0), where(end > -subnormals, kept)}, limited);
}

// Roundings.

/// Claim: a flush adds zero to a set that reaches into the subnormals, and nothing else. The low
/// part is left to the padding that follows.
HWY_INLINE Ball flushed(const Lattice& lattice, const Ball& x) {
  const Lanes nearest = abs(x.centre) - where(x.centre > 0, x.down, x.up) * padding;
  const Lanes lost = where(nearest < lattice.flush_below, x.centre);
  return {x.centre, x.low, max(x.up, -lost), max(x.down, lost)};
}

HWY_INLINE Lanes gap_at(const Lattice& lattice, Lanes x) {
  return max(binade(x) * lattice.epsilon, lattice.least_gap);
}

/// Claim: nothing up to an end is rounded to more than this above it. No rounding passes the next
/// value of the format. To nearest, that value is out of reach if it is farther than the error of a
/// rounding; what remains are the wider formats, whose errors total less than 2^-10 of half a gap
/// (model.cpp).
HWY_INLINE Lanes rise(const Lattice& lattice, Lanes to_nearest, Lanes gap, Mask is_reached) {
  const Lanes to_next = where(to_nearest < 0, to_nearest + gap, to_nearest);
  if (lattice.directed) return to_next;
  return where(is_reached || to_next <= gap * lattice.share, to_next, gap * 0x1p-11);
}

/// Of the upper end of x, moved out by `slack`.
template <bool ToDouble>
HWY_INLINE Lanes rise_of(const Lattice& lattice, const Ball& x, Lanes slack) {
  if (!ToDouble) {
    const Lanes end = x.centre + (x.up + slack);
    const Lanes gap = gap_at(lattice, end);
    const Lanes shift = gap * 0x1.8p52;
    return rise(lattice, ((end + shift) - shift) - end, gap,
                all_lanes(lattice.may_truncate) && end < 0);
  }
  auto [end, rest] = exact_sum(x.centre, (x.up + slack) + x.low);
  const Lanes shift = where(abs(end) < lattice.least_normal, copysign(lattice.least_normal, end));
  const Lanes to_nearest = (((end + shift) - shift) - end) - rest;
  // Above a negative power of two lies the smaller gap.
  return rise(lattice, to_nearest, gap_at(lattice, max(end, end * (1 - 0x1p-53))), to_nearest >= 0);
}

/// The results of rounding to f64, or else to a narrower format. Unless the ball is a point, the
/// host may have rounded it: its low part in one product, or else its centre once.
template <bool ToDouble>
HWY_INLINE Ball rounded(const Allowances& allowed, const Lattice& lattice, const Ball& x) {
  const Lanes inexact =
      ToDouble ? mul_add(abs(x.centre), 0x1p-52, x.up + x.down + abs(x.low)) : size_of(x);
  const Lanes slack =
      where(!(is_point(x) && x.low == 0), mul_add(inexact, 0x1p-50, allowed.negligible));
  // The slack counts once so that the host's ends are outside the true ones, and once for the way
  // back to offsets.
  return {x.centre, x.low, (x.up + 2 * slack + rise_of<ToDouble>(lattice, x, slack)) * padding,
          (x.down + 2 * slack + rise_of<ToDouble>(lattice, opposite(x), slack)) * padding};
}

/// What a device makes of the real product of x and a factor.
template <bool Wide>
HWY_INLINE Ball multiplied(const Allowances& allowed, const Ball& x, const Ball& factor) {
  const Lattice& lattice = allowed.operations;
  return rounded<Wide>(allowed, lattice,
                       flushed(lattice, real_product<Wide>(allowed, flushed(lattice, x), factor)));
}

/// A sum in any grouping, with all that zeros, exact terms and subnormals allow to be saved.
template <bool Wide>
class CarefulSum {
 public:
  HWY_INLINE CarefulSum() : signs_(signs_of(total_)) {}

  /// `signs` are those of the real product, which the padding of `term` may hide.
  HWY_INLINE void add(const Ball& term, const Signs& signs) {
    add_centre<true>(total_, term);
    total_.up += term.up;
    total_.down += term.down;
    positive_ += max(term.centre + term.up, 0);
    negative_ += max(term.down - term.centre, 0);
    const Lanes size = size_of(term);
    size_ += size;
    count_ += where(size > 0, 1);
    least_ = where(size > 0, min(least_, size), least_);
    grain_ = min(grain_, where(is_point(term), step_of(size)));
    signs_ = {signs_.never_negative && signs.never_negative,
              signs_.never_positive && signs.never_positive};
  }

  HWY_INLINE Lanes count() const { return count_; }

  /// The rules are those of rules/sums.hpp, but for the inner error and the last rounding.
  HWY_INLINE Ball closed(const Allowances& allowed) const {
    const Lattice& lattice = allowed.operations;
    const Mask is_long = count_ > 2;
    const Lanes additions = max(count_ - 2, 0);
    const Lanes flushes = where(is_long, ceil((count_ - 1) * 0.5));
    const Lanes underflow = mul_add(additions, lattice.tiny(), flushes * allowed.sum_flush);
    const Lanes by_host = where(is_long || grain_ == 0, size_ * allowed.host_error);
    Ball sum = normalised<true>(total_);
    Lanes error = inner_error(allowed, additions) + underflow + by_host;
    if (!Wide) error += abs(std::exchange(sum.low, Lanes(0)));
    Ball open = widened(sum, error, allowed.host_padding);
    Ball last = rounded<Wide>(allowed, lattice, where(is_long, open, flushed(lattice, open)));
    const Mask is_exact = grain_ >= std::max(lattice.least_gap, allowed.sum_flush) &&
                          has_masses_within(grain_ * (2 / lattice.epsilon), sum);
    return where(is_exact, Ball{sum.centre},
                 with_signs(without_tiny_centre(allowed, where(count_ > 1, last, open)), signs_));
  }

 private:
  /// Claim: all additions but the last err by at most this, short of underflow. A partial sum
  /// leaves out a term, so none has a real result above `partial`, times the growth, and each errs
  /// by its share of the gap there. Or else, their real results total at most the inner depth times
  /// the terms' size. The low parts are within the growth.
  HWY_INLINE Lanes inner_error(const Allowances& allowed, Lanes additions) const {
    const Lanes partial = min(max(positive_, negative_), size_ - min(least_, size_));
    const Lanes by_count = additions * binade((partial + allowed.floor) * allowed.growth);
    const Lanes by_depth =
        mul_add(allowed.inner_depth, size_, additions * allowed.floor) * allowed.growth;
    return min(by_count, by_depth) * allowed.operations.unit();
  }

  /// For terms that are all multiples of the grain. In f64 the host may have rounded one mass down
  /// to the limit, but then the masses do not give the sum.
  HWY_INLINE Mask has_masses_within(Lanes limit, const Ball& sum) const {
    const Mask is_within = max(positive_, negative_) <= limit;
    if (!Wide) return is_within;
    return is_within && min(positive_, negative_) < limit && sum.centre == positive_ - negative_ &&
           sum.low == 0;
  }

  Ball total_{};
  Lanes positive_ = 0;
  Lanes negative_ = 0;
  Lanes size_ = 0;
  Lanes count_ = 0;
  Lanes least_ = infinity;  ///< Of the sizes that are not zero.
  Lanes grain_ = infinity;  ///< Divides every term; zero unless they are all exact.
  Signs signs_;
};

}  // namespace errbound::detail::sweep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
