#include "bulk/softmax/row.hpp"

#include <cmath>
#include <functional>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bulk/softmax/row.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "bulk/softmax/pairs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::bulk::softmax::HWY_NAMESPACE {

void widen(std::span<const float> from, std::span<double> to) {
  std::size_t i = 0;
  for (; i + lanes() <= from.size(); i += lanes()) {
    store(hn::PromoteTo(tag, hn::LoadU(hn::Rebind<float, Tag>(), &from[i])), &to[i]);
  }
  for (; i < from.size(); ++i) to[i] = from[i];
}

void survey(Row& row, double flush_below) {
  V top = all(-detail::infinity);
  V bottom = all(detail::infinity);
  V lowest_flushed = all(detail::infinity);
  V unmasked = all(0);
  V nans = all(0);
  for (std::size_t i = 0; i < row.values.size(); i += lanes()) {
    const V x = load(&row.values[i]);
    const auto counts = x > all(-detail::infinity);
    const auto may_flush = hn::And(hn::Abs(x) < all(flush_below), hn::Abs(x) > all(0));
    top = hn::Max(top, x);
    bottom = hn::Min(bottom, hn::IfThenElse(counts, x, all(detail::infinity)));
    lowest_flushed = hn::Min(lowest_flushed, hn::IfThenElse(may_flush, x, all(detail::infinity)));
    unmasked = unmasked + hn::IfThenElseZero(counts, all(1));
    nans = nans + hn::IfThenElseZero(hn::IsNaN(x), all(1));
  }
  row.has_nan = total_of(nans) > 0;
  row.unmasked = static_cast<std::size_t>(total_of(unmasked));
  row.top = row.top_lo = row.top_hi = largest_of(top);
  row.bottom = -largest_of(hn::Neg(bottom));
  const double lowest = -largest_of(hn::Neg(lowest_flushed));
  row.may_flush = lowest < detail::infinity;
  // A comparison may see any of these as zero, and choose it: see `larger`.
  if (row.may_flush && std::fabs(row.top) < flush_below) {
    row.top_lo = std::min(lowest, 0.0);
    row.top_hi = std::max(row.top, 0.0);
  }
}

/// Turns the bits of a number into an integer of the same order, and back.
template <std::signed_integral Key>
HWY_INLINE Key ordered(Key bits) {
  return bits ^ ((bits >> std::numeric_limits<Key>::digits) & std::numeric_limits<Key>::max());
}

/// It sorts integers, on which the vector units' minimum and maximum have no special cases.
template <std::floating_point F, std::signed_integral Key>
void sort_as(const Row& row, const hwy::Sorter& sorter, std::vector<Key>& room, Sorted& sorted) {
  room.resize(row.values.size());
  sorted.values.resize(padded(row.unmasked));
  sorted.ranks.resize(padded(row.unmasked));
  const std::span<const double> values = row.values;
  const std::span<Key> keys = room;
#pragma omp simd
  for (std::size_t i = 0; i < keys.size(); ++i) {
    // Adding zero makes the two zeros one key.
    keys[i] = ordered(__builtin_bit_cast(Key, static_cast<F>(values[i]) + 0));
  }
  sorter(keys.data(), keys.size(), hwy::SortDescending());
  const std::span<double> descending = sorted.values;
#pragma omp simd
  for (std::size_t i = 0; i < descending.size(); ++i) {
    descending[i] = __builtin_bit_cast(F, ordered(keys[i]));
  }
  std::int64_t rank = 0;
  sorted.ranks[0] = 0;
  for (std::size_t i = 1; i < descending.size(); ++i) {
    rank += keys[i] != keys[i - 1] ? 1 : 0;
    sorted.ranks[i] = static_cast<double>(rank);
  }
}

void sort_singles(const Row& row, const hwy::Sorter& sorter, std::vector<std::int32_t>& room,
                  Sorted& sorted) {
  sort_as<float>(row, sorter, room, sorted);
}

void sort_doubles(const Row& row, const hwy::Sorter& sorter, std::vector<std::int64_t>& room,
                  Sorted& sorted) {
  sort_as<double>(row, sorter, room, sorted);
}

}  // namespace errbound::bulk::softmax::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::bulk::softmax {

HWY_EXPORT(widen);
HWY_EXPORT(survey);
HWY_EXPORT(sort_singles);
HWY_EXPORT(sort_doubles);

Row::Row(const Rules& rules, const Problem& problem)
    : values(padded(problem.columns), -detail::infinity), rules_(rules), problem_(problem) {}

void Row::load(std::size_t index) {
  if (const auto* singles = std::get_if<std::span<const float>>(&problem_.x)) {
    HWY_DYNAMIC_DISPATCH(widen)(singles->subspan(index * size(), size()), values);
  } else {
    std::copy_n(&std::get<std::span<const double>>(problem_.x)[index * size()], size(),
                values.begin());
  }
  HWY_DYNAMIC_DISPATCH(survey)(*this, rules_.input_flush);
}

/// A value that a load may flush stands for a range up to zero, and is a maximum of its own. So the
/// positive ones lie above each other and above zero, and all of these above a negative one.
void Row::rank_flushed() {
  const std::span<const double> all = std::span(sorted_.values).first(unmasked);
  const double limit = rules_.load_flush;
  const auto count_above = [&all](double x) -> std::size_t {
    return std::lower_bound(all.begin(), all.end(), x, std::greater()) - all.begin();
  };
  const auto count_from = [&all](double x) -> std::size_t {
    return std::upper_bound(all.begin(), all.end(), x, std::greater()) - all.begin();
  };
  const std::size_t first = count_from(limit);
  const std::size_t zeros = count_above(0);
  const std::size_t negatives = count_from(0);
  const std::size_t end = count_above(-limit);
  if (first == end) return;
  std::vector<double>& ranks = sorted_.ranks;
  const double above_zero = ranks[first] + static_cast<double>(zeros - first);
  const double above_rest =
      above_zero + (negatives > zeros ? 1 : 0) + static_cast<double>(end - negatives);
  const double shift = end < unmasked ? above_rest - ranks[end] : 0;
  for (std::size_t i = first; i < zeros; ++i) ranks[i] = above_zero - 1;
  for (std::size_t i = zeros; i < negatives; ++i) ranks[i] = above_zero;
  for (std::size_t i = negatives; i < end; ++i) ranks[i] = above_rest - 1;
  for (std::size_t i = end; i < unmasked; ++i) ranks[i] += shift;
}

const Sorted& Row::sort() {
  if (!sorter_) sorter_.emplace();
  if (holds(Format::f32, rules_.storage)) {
    HWY_DYNAMIC_DISPATCH(sort_singles)(*this, *sorter_, short_keys_, sorted_);
  } else {
    HWY_DYNAMIC_DISPATCH(sort_doubles)(*this, *sorter_, long_keys_, sorted_);
  }
  if (may_flush && rules_.load_flush > 0) rank_flushed();
  return sorted_;
}

}  // namespace errbound::bulk::softmax
#endif
