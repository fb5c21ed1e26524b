#include "bulk/softmax/row.hpp"

#include <bit>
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

}  // namespace errbound::bulk::softmax::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::bulk::softmax {

HWY_EXPORT(widen);
HWY_EXPORT(survey);

namespace {

/// Turns the bits of a number into an integer of the same order, and back. Highway 1.0's sort of
/// floating-point keys is not meant for every value.
template <std::signed_integral Key>
Key ordered(Key bits) {
  return bits ^ ((bits >> std::numeric_limits<Key>::digits) & std::numeric_limits<Key>::max());
}

}  // namespace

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

template <std::floating_point F, std::signed_integral Key>
void Row::sort_as(std::vector<Key>& keys) {
  keys.resize(size());
  std::size_t count = 0;
  for (const double value : std::span(values).first(size())) {
    // Adding zero makes the two zeros one key.
    keys[count] = ordered(std::bit_cast<Key>(static_cast<F>(value) + 0));
    count += value > -detail::infinity ? 1 : 0;
  }
  if (!sorter_) sorter_.emplace();
  (*sorter_)(keys.data(), count, hwy::SortDescending());
  sorted_.values.resize(padded(count));
  sorted_.ranks.resize(padded(count));
  std::int64_t rank = 0;
  Key before = keys[0];
  for (std::size_t i = 0; i < count; ++i) {
    rank += keys[i] != before ? 1 : 0;
    before = keys[i];
    sorted_.values[i] = std::bit_cast<F>(ordered(before));
    sorted_.ranks[i] = static_cast<double>(rank);
  }
  for (std::size_t i = count; i < padded(count); ++i) {
    sorted_.values[i] = -detail::infinity;
    sorted_.ranks[i] = 0;
  }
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
  if (rules_.is_f64()) {
    sort_as<double>(long_keys_);
  } else {
    sort_as<float>(short_keys_);
  }
  if (may_flush && rules_.load_flush > 0) rank_flushed();
  return sorted_;
}

}  // namespace errbound::bulk::softmax
#endif
