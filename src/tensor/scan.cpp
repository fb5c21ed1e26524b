// `cumsum` along rows. Each prefix is an open sum of its own.

#include <algorithm>
#include <cmath>

#include "tensor/buffer.hpp"
#include "tensor/operations.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/scan.cpp"
#include <hwy/foreach_target.h>

#include "tensor/chains-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

class Scanning : public RowReader {
 public:
  Scanning(const Node& node, Run::Record& record, std::size_t length)
      : RowReader(length, plane_count),
        model_(node.model()),
        length_(length),
        size_(node.size),
        with_band_(record.with_band),
        cursor_(*node.operands.front(), record),
        surveyor_(model_, Order::any(), length),
        terms_(with_band_ ? length : 0) {}

 private:
  /// Of the row so far.
  struct Prefix {
    std::size_t end = 0;
    bool is_plain = true;
    // While it is plain.
    double total = 0;
    double low = 0;   ///< The total of the additions' residuals.
    double lows = 0;  ///< That of the sizes that `low` has had.
    double positive = 0;
    double negative = 0;
    double count = 0;
    double resolution = 0;
    // From then on.
    Terms<double> terms{.grain = -no_grain};
    DoubleDouble reference{};
    double lifted = 0;
    double variance = 0;
    double common = 0;
    // Always.
    double squares = 0;
    double reach = 0;
    double gap = 0;
    Losses losses{};
  };

  void fill(std::size_t row, std::size_t column, std::size_t count,
            const Planes<double*>& out) override {
    if (row != row_ || column < so_far_.end) so_far_ = {};
    row_ = row;
    while (so_far_.end < column) advance(std::min(block_size, column - so_far_.end), skipped_);
    advance(count, out);
  }

  void advance(std::size_t count, const Planes<double*>& out) {
    const Block x = cursor_.read(row_ * length_ + so_far_.end, count, size_);
    so_far_.is_plain = so_far_.is_plain && x.largest <= largest_ordinary &&
                       x.least >= std::max(model_.flush_below, least_ordinary);
    so_far_.is_plain ? add_plain(x, count, out) : add_any(x, count, out);
    if (with_band_) add_band(x, count, out);
    so_far_.end += count;
  }

  /// Claim: each residual is exact, and each addition to their total errs by at most 2^-53 of its
  /// result. The totals of n sizes err by less than n 2^-52 of themselves.
  void add_plain(const Block& x, std::size_t count, const Planes<double*>& out) {
    for (std::size_t i = 0; i < count; i += lanes) {
      const Lanes term = load(x.reference + i);
      store(max(term, 0), out.positive + i);
      store(max(-term, 0), out.negative + i);
      store(where(!(term == 0), 1), out.count + i);
      store(1 / step_of(term), out.resolution + i);
    }
    Prefix own = so_far_;
    for (std::size_t i = 0; i < count; ++i) {
      const double term = x.reference[i];
      const double total = own.total + term;
      const double from_term = total - own.total;
      out.low[i] = own.low += (own.total - (total - from_term)) + (term - from_term);
      out.lo[i] = own.total = total;
      out.lo_rest[i] = own.lows += std::fabs(own.low);
      out.positive[i] = own.positive += out.positive[i];
      out.negative[i] = own.negative += out.negative[i];
      out.count[i] = own.count += out.count[i];
      out.resolution[i] = own.resolution = std::max(out.resolution[i], own.resolution);
    }
    so_far_ = own;
    const double enlarged = 1 + static_cast<double>(length_ + 2) * 0x1p-52;
    for (std::size_t i = 0; i < count; i += lanes) {
      const Pair total{load(out.lo + i), load(out.low + i)};
      // Twice the error also covers the rounding of the two ends' rests.
      const Lanes error = load(out.lo_rest + i) * (0x1p-51 * enlarged);
      put(out, i,
          Addends{{total.high, total.low - error},
                  {total.high, total.low + error},
                  load(out.positive + i) * enlarged,
                  load(out.negative + i) * enlarged,
                  load(out.count + i),
                  load(out.resolution + i)},
          exact_sum(total.high, total.low));
      store(0, out.lifted + i);
    }
    so_far_.terms = terms_at(Block(out), count - 1);
    so_far_.reference = {out.reference[count - 1], out.low[count - 1]};
  }

  void add_any(const Block& x, std::size_t count, const Planes<double*>& out) {
    for (std::size_t i = 0; i < count; ++i) {
      so_far_.terms = scalar_sum(model_, so_far_.terms, terms_at(x, i));
      so_far_.reference = so_far_.reference + DoubleDouble{x.reference[i], x.low[i]};
      tuned::put(out, i, so_far_.terms, so_far_.reference);
      out.lifted[i] = so_far_.lifted = std::max(so_far_.lifted, x.lifted[i]);
    }
  }

  void add_band(const Block& x, std::size_t count, const Planes<double*>& out) {
    Prefix own = so_far_;
    for (std::size_t i = 0; i < count; ++i) {
      const double term = terms_[own.end + i] = x.reference[i];
      out.squares[i] = own.squares += term * term;
      out.reach[i] = own.reach = std::max(std::fabs(out.reference[i]), own.reach);
    }
    for (std::size_t i = 0; i < count && !own.is_plain; ++i) {
      out.variance[i] = own.variance += x.variance[i] + x.bias[i] * x.bias[i];
      out.common[i] = own.common += x.common[i];
    }
    for (std::size_t i = 0; i < count; i += lanes) {
      const Lanes squares = load(out.squares + i);
      store(max(load(out.reach + i), sqrt(squares)), out.reach + i);
      Moments errors{0, 0, 0};
      if (!own.is_plain) {
        errors = inherited_errors({load(out.variance + i), load(out.common + i), 0},
                                  load(out.reference + i), squares);
      }
      store(errors.variance, out.variance + i);
      store(errors.common, out.common + i);
    }
    // Some neighbours share a drift. At a new gap, all terms so far are rounded again.
    for (std::size_t i = 0; i < count;) {
      const double gap = detail::gap_at(model_.format, out.reach[i]);
      std::size_t end =
          std::min(i + std::clamp<std::size_t>((own.end + i) / 4, most_lanes, 128), count);
      while (detail::gap_at(model_.format, out.reach[end - 1]) > gap) --end;
      const std::size_t first = gap == own.gap ? own.end + i : 0;
      if (first == 0) own.losses = {};
      own.gap = gap;
      const Losses more =
          surveyor_.losses({&terms_[first], own.end + end - first}, {gap, gap / 2, gap / 4});
      double drift = 0;
      for (std::size_t r = 0; r < rungs; ++r) {
        own.losses[r].add(more[r]);
        if (std::fabs(own.losses[r].farthest()) > std::fabs(drift))
          drift = own.losses[r].farthest();
      }
      std::fill(out.drift + i, out.drift + end, drift / gap);
      i = end;
    }
    so_far_ = own;
  }

  const Model& model_;
  std::size_t length_;
  std::size_t size_;
  bool with_band_;
  Cursor cursor_;
  Surveyor surveyor_;
  Buffer<double> terms_;
  Room skipped_;
  std::size_t row_ = 0;
  Prefix so_far_;
};

Handle scanned(const Handle& x, std::size_t length) { return node_read_by<Scanning>({x}, length); }

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::detail::tuned {

HWY_EXPORT(scanned);

Handle cumsum(const Handle& x, std::size_t length, Order order) {
  const Handle terms = order == Order::any() ? x : closed(x);
  const Handle node = HWY_DYNAMIC_DISPATCH(scanned)(terms, length);
  node->share = rows_in_a_share(*terms, length) * length;
  node->is_local = false;
  node->open = repeated(terms->open, length);
  node->open.is_prefix = true;
  return finished_sum(finished(node), nullptr, {order, length});
}

}  // namespace errbound::detail::tuned
#endif
