// The rules of a proof, on vectors of balls. Highway includes this once for each target.
// `Wide` says that the operations are in f64. docs/sweep.md has the proofs in full.

#if defined(ERRBOUND_SWEEP_BALLS) == defined(HWY_TARGET_TOGGLE)
#ifdef ERRBOUND_SWEEP_BALLS
#undef ERRBOUND_SWEEP_BALLS
#else
#define ERRBOUND_SWEEP_BALLS
#endif

#include <array>
#include <cmath>
#include <utility>

#include "tensor/sweep/bound_steps.hpp"
#include "tensor/sweep/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::sweep::HWY_NAMESPACE {

using V = Vector<double>;
using Mask = hn::Mask<Tag<double>>;
inline constexpr Tag<double> doubles;
inline constexpr auto lanes = static_cast<std::ptrdiff_t>(hn::MaxLanes(doubles));

HWY_INLINE V zero() { return hn::Zero(doubles); }
HWY_INLINE V binade(V x) { return binades<double>(x); }
HWY_INLINE Mask is_computed(V kinds) { return kinds >= all<double>(kind::computed); }
HWY_INLINE bool any(Mask mask) { return !hn::AllFalse(doubles, mask); }

struct Ball {
  V centre;
  V low;
  V up;
  V down;
};

template <bool Wide>
HWY_INLINE Ball load(const double* cell, std::ptrdiff_t stride) {
  return {hn::LoadU(doubles, cell), Wide ? hn::LoadU(doubles, cell + plane::low * stride) : zero(),
          hn::LoadU(doubles, cell + plane::up * stride),
          hn::LoadU(doubles, cell + plane::down * stride)};
}

template <bool Wide>
HWY_INLINE void store(const Ball& x, double* cell, std::ptrdiff_t stride) {
  hn::Store(x.centre, doubles, cell);
  hn::Store(x.up, doubles, cell + plane::up * stride);
  hn::Store(x.down, doubles, cell + plane::down * stride);
  if (Wide) hn::Store(x.low, doubles, cell + plane::low * stride);
}

HWY_INLINE Ball choose(Mask first, const Ball& a, const Ball& b) {
  return {hn::IfThenElse(first, a.centre, b.centre), hn::IfThenElse(first, a.low, b.low),
          hn::IfThenElse(first, a.up, b.up), hn::IfThenElse(first, a.down, b.down)};
}

HWY_INLINE Ball only(Mask kept, const Ball& x) {
  return choose(kept, x, {zero(), zero(), zero(), zero()});
}
HWY_INLINE Ball opposite(const Ball& x) {
  return {hn::Neg(x.centre), hn::Neg(x.low), x.down, x.up};
}
HWY_INLINE Mask is_point(const Ball& x) { return x.up + x.down == zero(); }
/// Short of the host's rounding, no value is larger.
HWY_INLINE V size_of(const Ball& x) { return hn::Abs(x.centre) + hn::Max(x.up, x.down); }

HWY_INLINE Ball widened(const Ball& x, V error, V factor) {
  return {x.centre, x.low, (x.up + error) * factor, (x.down + error) * factor};
}

// Centres in two doubles.

HWY_INLINE V product_residual(V a, V b, V product) {
#if HWY_NATIVE_FMA
  return hn::MulSub(a, b, product);
#else
  std::array<std::array<double, lanes>, 3> parts{};
  hn::StoreU(a, doubles, parts[0].data());
  hn::StoreU(b, doubles, parts[1].data());
  hn::StoreU(product, doubles, parts[2].data());
  for (std::size_t i = 0; i < parts[0].size(); ++i) {
    parts[0][i] = std::fma(parts[0][i], parts[1][i], -parts[2][i]);
  }
  return hn::LoadU(doubles, parts[0].data());
#endif
}

/// Knuth's two-sum.
HWY_INLINE V sum_residual(V a, V b, V sum) {
  const V part = sum - a;
  return (a - (sum - part)) + (b - part);
}

/// Adds only the centres.
template <bool Wide>
HWY_INLINE void add_centre(Ball& total, const Ball& term) {
  const V sum = total.centre + term.centre;
  if (Wide) total.low += sum_residual(total.centre, term.centre, sum) + term.low;
  total.centre = sum;
}

/// Multiplies only the centre.
template <bool Wide>
HWY_INLINE Ball centre_times(Ball x, V factor) {
  const V product = x.centre * factor;
  if (Wide) x.low = hn::MulAdd(x.low, factor, product_residual(x.centre, factor, product));
  x.centre = product;
  return x;
}

template <bool Wide>
HWY_INLINE Ball centre_times(const Ball& x, V factor, V factor_low) {
  Ball product = centre_times<Wide>(x, factor);
  if (Wide) product.low = hn::MulAdd(x.centre, factor_low, product.low);
  return product;
}

/// Leaves the low part below half a gap of the centre, and their sum as it was.
template <bool Wide>
HWY_INLINE Ball normalised(Ball x) {
  if (!Wide) return x;
  const V sum = x.centre + x.low;
  return {sum, sum_residual(x.centre, x.low, sum), x.up, x.down};
}

// Signs. Rounding and flushing keep them, so a sum of terms of one sign has that sign.

struct Signs {
  Mask never_negative;
  Mask never_positive;
};

/// Where the difference is rounded, it is far larger than the low part.
HWY_INLINE Signs signs_of(const Ball& x) {
  return {(x.centre - x.down) + x.low >= zero(), (x.centre + x.up) + x.low <= zero()};
}

HWY_INLINE Ball not_below_zero(const Ball& x, Mask holds) {
  const Mask moves = hn::AndNot(signs_of(x).never_negative, holds);
  return choose(moves, {x.centre, zero(), (x.up + hn::Abs(x.low)) * all(padding), x.centre}, x);
}

/// The centre must have the sign too.
HWY_INLINE Ball with_signs(const Ball& x, const Signs& signs) {
  return opposite(
      not_below_zero(opposite(not_below_zero(x, signs.never_negative)), signs.never_positive));
}

/// A centre that decays for ever would slow the host down.
HWY_INLINE Ball without_dust(const Allowances& allowed, const Ball& x) {
  const Mask is_negligible =
      hn::AndNot(x.centre == zero(), hn::Abs(x.centre) < all(allowed.negligible));
  return choose(is_negligible,
                widened({zero(), zero(), x.up, x.down}, all(allowed.negligible), all(padding)), x);
}

// Roundings.

/// Claim: a flush adds zero to a set that reaches into the subnormals, and nothing else. The low
/// part is left to the padding that follows.
HWY_INLINE Ball flushed(const Lattice& lattice, Ball x) {
  const V limit = all(lattice.flush_below);
  const V size = hn::Abs(x.centre);
  const V nearest = size - hn::IfThenElse(x.centre > zero(), x.down, x.up) * all(padding);
  const V lost = hn::IfThenElseZero(nearest < limit, x.centre);
  return {x.centre, x.low, hn::Max(x.up, hn::Neg(lost)), hn::Max(x.down, lost)};
}

HWY_INLINE V gap_at(const Lattice& lattice, V x) {
  return hn::Max(binade(x) * all(lattice.epsilon), all(lattice.least_gap));
}

/// Claim: nothing up to `end` is rounded to more than this above it, for a format narrower than
/// f64. No rounding passes the next value of the format. To nearest, that value is out of reach if
/// it is farther than the error of a rounding; what remains are the wider formats, whose errors
/// total less than 2^-10 of half a gap (model.cpp).
HWY_INLINE V rise_of(const Lattice& lattice, V end) {
  const V gap = gap_at(lattice, end);
  const V shift = gap * all(0x1.8p52);
  const V to_nearest = ((end + shift) - shift) - end;
  const V to_next = hn::IfThenElse(to_nearest < zero(), to_nearest + gap, to_nearest);
  if (lattice.directed) return to_next;
  Mask is_reached = to_next <= gap * all(lattice.share);
  if (lattice.may_truncate) is_reached = hn::Or(is_reached, end < zero());
  return hn::IfThenElse(is_reached, to_next, gap * all(0x1p-11));
}

/// The results of rounding to a format narrower than f64. Unless the ball is a point, its centre
/// may carry one rounding of the host.
HWY_INLINE Ball rounded_to(const Allowances& allowed, const Lattice& lattice, Ball x) {
  const V slack = hn::IfThenZeroElse(hn::And(is_point(x), x.low == zero()),
                                     hn::MulAdd(size_of(x), all(0x1p-50), all(allowed.negligible)));
  // The slack counts once so that the host's ends are outside the true ones, and once for the way
  // back to offsets.
  const V up = x.up + slack;
  const V down = x.down + slack;
  x.up = (up + slack + rise_of(lattice, x.centre + up)) * all(padding);
  x.down = (down + slack + rise_of(lattice, down - x.centre)) * all(padding);
  return x;
}

/// The same as `rise_of`, in f64, for the end `centre` + `offset`.
HWY_INLINE V rise_in_double(const Lattice& lattice, V centre, V offset) {
  const V end = centre + offset;
  const V normal = all(lattice.least_normal);
  const V shift = hn::IfThenElseZero(hn::Abs(end) < normal, hn::CopySign(normal, end));
  const V to_nearest = (((end + shift) - shift) - end) - sum_residual(centre, offset, end);
  // Above a negative power of two lies the smaller gap.
  const V gap = gap_at(lattice, hn::Max(end, end * all(1 - 0x1p-53)));
  const V to_next = hn::IfThenElse(to_nearest < zero(), to_nearest + gap, to_nearest);
  if (lattice.directed) return to_next;
  const Mask is_reached = hn::Or(to_nearest >= zero(), to_next <= gap * all(lattice.share));
  return hn::IfThenElse(is_reached, to_next, gap * all(0x1p-11));
}

/// The results of rounding to f64. Unless the ball is a point, its low part may carry the roundings
/// of one product.
HWY_INLINE Ball rounded_to_double(const Allowances& allowed, Ball x) {
  const V error = hn::MulAdd(x.up + x.down + hn::Abs(x.low), all(0x1p-50),
                             hn::MulAdd(hn::Abs(x.centre), all(0x1p-102), all(allowed.negligible)));
  const V slack = hn::IfThenZeroElse(hn::And(is_point(x), x.low == zero()), error);
  const V up = x.up + slack;
  const V down = x.down + slack;
  const V rise = rise_in_double(allowed.operations, x.centre, up + x.low);
  const V fall = rise_in_double(allowed.operations, hn::Neg(x.centre), down - x.low);
  x.up = (up + slack + rise) * all(padding);
  x.down = (down + slack + fall) * all(padding);
  return x;
}

template <bool Wide>
HWY_INLINE Ball rounded(const Allowances& allowed, const Ball& x) {
  return Wide ? rounded_to_double(allowed, x) : rounded_to(allowed, allowed.operations, x);
}

// Sums.

/// Claim: all additions but the last err by at most this, short of underflow. None has a real
/// result above `partial`, times the growth, so each errs by its share of the gap there. Or else,
/// their real results total at most the inner depth times the terms' `size`.
HWY_INLINE V inner_error(const Allowances& allowed, V additions, V partial, V size) {
  const V floor = all(allowed.floor);
  const V growth = all(allowed.growth);
  const V by_count = additions * binade((partial + floor) * growth);
  const V by_depth = hn::MulAdd(all(allowed.inner_depth), size, additions * floor) * growth;
  return hn::Min(by_count, by_depth) * all(allowed.operations.unit());
}

/// A sum in any grouping, with all that zeros, exact terms and subnormals allow to be saved.
template <bool Wide>
class CarefulSum {
 public:
  HWY_INLINE CarefulSum()
      : total_{zero(), zero(), zero(), zero()},
        positive_(zero()),
        negative_(zero()),
        size_(zero()),
        count_(zero()),
        least_(all(HUGE_VAL)),
        grain_(all(HUGE_VAL)),
        signs_(signs_of(total_)) {}

  /// `signs` are those of the real product, which the padding of `term` may hide.
  HWY_INLINE void add(const Ball& term, const Signs& signs) {
    add_centre<true>(total_, term);
    total_.up += term.up;
    total_.down += term.down;
    positive_ += hn::Max(term.centre + term.up, zero());
    negative_ += hn::Max(term.down - term.centre, zero());
    const V size = size_of(term);
    const Mask counts = size > zero();
    size_ += size;
    count_ += hn::IfThenElseZero(counts, all(1.0));
    least_ = hn::IfThenElse(counts, hn::Min(least_, size), least_);
    const V grain = hn::IfThenElseZero(is_point(term), lowest_bit(size));
    grain_ = hn::IfThenElse(counts, hn::Min(grain_, grain), grain_);
    signs_ = {hn::And(signs_.never_negative, signs.never_negative),
              hn::And(signs_.never_positive, signs.never_positive)};
  }

  HWY_INLINE V count() const { return count_; }
  HWY_INLINE V size() const { return size_; }

  /// The rules are those of sum_rules.hpp, but for the inner error and the last rounding.
  HWY_INLINE Ball closed(const Allowances& allowed) const {
    const Lattice& lattice = allowed.operations;
    const Mask is_long = count_ > all(2.0);
    const V additions = hn::Max(count_ - all(2.0), zero());
    const V mass = hn::Max(positive_, negative_);
    // A partial sum leaves out a term. The low parts are within the growth.
    const V partial = hn::Min(mass, size_ - hn::Min(least_, size_));
    const V flushes = hn::IfThenElseZero(is_long, hn::Floor(count_ * all(0.5)));
    const V underflow =
        hn::MulAdd(additions, all(lattice.tiny()), flushes * all(allowed.sum_flush));
    const V by_host =
        hn::IfThenElseZero(hn::Or(is_long, grain_ == zero()), size_ * all(allowed.host_error));
    Ball sum = normalised<true>(total_);
    V error = inner_error(allowed, additions, partial, size_) + underflow + by_host;
    if (!Wide) error += hn::Abs(std::exchange(sum.low, zero()));
    Ball open = widened(sum, error, all(allowed.host_padding));
    Ball last = rounded<Wide>(allowed, choose(is_long, open, flushed(lattice, open)));
    Ball result = choose(count_ > all(1.0), last, open);

    const Mask is_exact = hn::And(grain_ >= all(std::max(lattice.least_gap, allowed.sum_flush)),
                                  has_masses_within(grain_ * all(2 / lattice.epsilon), sum));
    return choose(is_exact, {sum.centre, zero(), zero(), zero()},
                  with_signs(without_dust(allowed, result), signs_));
  }

 private:
  /// For terms that are all multiples of the grain. In f64 the host may have rounded one mass down
  /// to the limit, but then the masses do not give the sum.
  HWY_INLINE Mask has_masses_within(V limit, const Ball& sum) const {
    const Mask is_within = hn::Max(positive_, negative_) <= limit;
    if (!Wide) return is_within;
    const Mask gives_sum = hn::And(sum.centre == positive_ - negative_, sum.low == zero());
    return hn::And(hn::And(is_within, hn::Min(positive_, negative_) < limit), gives_sum);
  }

  /// The largest power of two that x, which is positive, is a multiple of.
  static HWY_INLINE V lowest_bit(V x) {
    const hn::RebindToUnsigned<Tag<double>> words;
    const auto bits = hn::BitCast(words, x);
    const V rest = hn::BitCast(doubles, hn::And(bits, bits - hn::Set(words, 1)));
    return hn::IfThenElse(binade(x) == x, x, x - rest);
  }

  Ball total_;
  V positive_;
  V negative_;
  V size_;
  V count_;
  V least_;  ///< Of the sizes that are not zero.
  V grain_;  ///< Divides every term; zero unless they are all exact.
  Signs signs_;
};

}  // namespace errbound::detail::sweep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
