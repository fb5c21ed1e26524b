// One row of a family's operand, held whole.

#include "tensor/buffer.hpp"
#include "tensor/chains-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

/// A reference, and how far above and below it the set reaches. These may be negative.
struct Reaching {
  Pair value;
  Lanes above;
  Lanes below;
};

HWY_INLINE Reaching reaching(Pair value, Ends set) {
  const auto beyond = [](Lanes end, Pair x) HWY_ATTR {
    const Lanes distance = end - x.high - x.low;
    return where(end == x.high && x.low == 0, 0, distance + (abs(distance) + abs(x.low)) * 0x1p-51);
  };
  return {value, beyond(set.hi, value), beyond(-set.lo, -value)};
}

/// Its outer ends. For a format narrower than the host's, the sizes cover the host's rounding.
template <bool IsWide>
HWY_INLINE Ends ends_of(const Reaching& x) {
  if constexpr (IsWide) {
    return {sum_down(x.value.high, sum_down(x.value.low, -x.below)),
            sum_up(x.value.high, sum_up(x.value.low, x.above))};
  } else {
    const Lanes host = abs(x.value.high) * 0x1p-51;
    return {x.value.high - (padded(x.below) + host), x.value.high + (padded(x.above) + host)};
  }
}

/// In a format narrower than the host's, one double is enough for a reference.
template <bool IsWide>
HWY_INLINE Pair plus(Pair a, Pair b) {
  return IsWide ? a + b : Pair{a.high + b.high, 0};
}
template <bool IsWide>
HWY_INLINE Pair times(Pair a, Pair b) {
  return IsWide ? a * b : Pair{a.high * b.high, 0};
}
/// The relative error of a few of those.
template <bool IsWide>
inline constexpr double host_error = IsWide ? 0x1p-98 : 0x1p-49;

HWY_INLINE Pair in_lanes(DoubleDouble x) { return {x.high, x.low}; }

class RowValues {
 public:
  explicit RowValues(std::size_t length)
      : high(length),
        low_(length),
        above_(length),
        below_(length),
        variance_(length),
        common_(length) {}

  /// Of a whole row of a node.
  void read(Cursor& cursor, std::size_t first, std::size_t length, std::size_t end, double flush) {
    is_plain = true;
    flags = 0;
    has_only_nan = false;
    for (std::size_t at = 0; at < length; at += block_size) {
      const std::size_t count = std::min(block_size, length - at);
      const Block x = cursor.read(first + at, count, end);
      if (is_plain && x.is_plain() && x.least >= flush) {
        std::copy_n(x.reference, count, &high[at]);
        continue;
      }
      give_up_plain(at);
      Lanes all_flags = 0;
      for (std::size_t i = 0; i < count; i += lanes) {
        const Ends set = flushed_below(flush, ends_at(x, i));
        all_flags = all_flags | where(before(count, i), load(x.flags + i));
        has_only_nan = has_only_nan || any(before(count, i) && set.lo > set.hi);
        put(at + i, reaching(reference_at(x, i), set), moments_at(x, i));
      }
      flags |= static_cast<Flags>(bits_of_all(all_flags));
    }
  }

  /// The first `count` have been written.
  void give_up_plain(std::size_t count) {
    if (!std::exchange(is_plain, false)) return;
    for (const Buffer<double>* plane : {&low_, &above_, &below_, &variance_, &common_})
      std::fill_n(plane->data(), count, 0);
  }

  HWY_INLINE void put(std::size_t i, const Reaching& x, Moments errors) {
    store(x.value.high, &high[i]);
    store(x.value.low, &low_[i]);
    store(x.above, &above_[i]);
    store(x.below, &below_[i]);
    store(mean_square(errors), &variance_[i]);
    store(errors.common, &common_[i]);
  }

  HWY_INLINE Reaching at(std::size_t i) const {
    if (is_plain) return {{load(&high[i]), 0}, 0, 0};
    return {{load(&high[i]), load(&low_[i])}, load(&above_[i]), load(&below_[i])};
  }
  HWY_INLINE Moments errors_at(std::size_t i) const {
    return is_plain ? Moments{0, 0, 0} : Moments{load(&variance_[i]), load(&common_[i]), 0};
  }

  Buffer<double> high;
  bool is_plain = true;
  bool has_only_nan = false;
  Flags flags = 0;

 private:
  Buffer<double> low_;
  Buffer<double> above_;
  Buffer<double> below_;
  Buffer<double> variance_;
  Buffer<double> common_;
};

/// The results of a sum of so many terms, whose real total lies around `total`, by the scalar
/// rules.
inline Set<double> closed_sum(const Node& node, Order order, std::uint64_t length,
                              std::uint64_t count, DoubleDouble total, Set<double> offsets,
                              double positive, double negative) {
  const Terms<double> terms = terms_around(total, offsets, positive, negative, count, no_grain);
  const Scalar sum(FastEnclosure{terms, total, node.context().setting.origin, node.held});
  Flags flags = 0;
  const Bound bound =
      ScalarSums::store(node.target, node.held,
                        ScalarSums::finish_sum(node.target, order, sum, length, false), flags);
  return {bound.lo, bound.hi, flags};
}

/// Of a product, whose factors a declared operand format may cut first.
inline double product_error(const Context& context) {
  const double u = context.model.operation.unit;
  if (context.operand() == context.format()) return u;
  return growth(detail::sum_up(u, 2 * info(context.operand()).epsilon));
}

/// The same set for every element, and no band.
inline void fill_with(const Set<double>& set, std::size_t count, const Planes<double*>& out) {
  for (std::size_t i = 0; i < count; ++i) {
    tuned::put(out, i, set, {not_a_number});
    out.variance[i] = not_a_number;
  }
}

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
