// Evaluates a node into an output.

#include <algorithm>
#include <atomic>
#include <cmath>

#include "analysis/typical.hpp"
#include "number/sample_rounding.hpp"
#include "tensor/odometer.hpp"
#include "tensor/operations.hpp"
#include "tensor/pages.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/store.cpp"
#include <hwy/foreach_target.h>

#include "tensor/sets-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

/// Returns how many elements are inexact, and as many times the share of their errors that go
/// together: with one sign, or with their references'.
std::array<double, 2> write_block(const Block& x, std::size_t count, const Model& memory,
                                  Bound* bounds, Band* bands, Flags& flags) {
  Lanes all_flags = 0;
  Lanes inexact = 0;
  Lanes alike = 0;
  Lanes in_proportion = 0;
  for (std::size_t i = 0; i < count; i += lanes) {
    const Mask counts = before(count, i);
    const Lanes reference = load(x.reference + i);
    all_flags = all_flags | where(counts, load(x.flags + i));
    const std::size_t own = std::min(lanes, count - i);
    for (std::size_t j = i; j < i + own; ++j) {
      // Adding zero clears the sign that negated ends leave on a zero.
      bounds[j] = {x.reference[j], x.lo[j] + 0.0, x.hi[j] + 0.0,
                   (std::bit_cast<std::uint64_t>(x.flags[j]) & flag::nan) != 0};
    }
    if (bands == nullptr) continue;
    const Mask is_inexact = counts && load(x.lo + i) < load(x.hi + i);
    inexact += where(is_inexact, 1);
    const Moments errors = moments_at(x, i);
    const Lanes spread = sqrt(errors.variance);
    const Lanes farthest = abs(reference) + plausible_deviations * (spread + errors.bias);
    const Mask is_known = farthest <= memory.format.largest;
    // The mean of the scalars' runs is off by a fifth of their spread.
    const Lanes slack =
        2 * max(errors.bias, 0.2 * spread) + rounding_in(memory, abs(reference), farthest);
    const std::array<double, lanes> spreads = each_of(where(is_known, spread, infinity));
    const std::array<double, lanes> slacks = each_of(where(is_known, slack));
    for (std::size_t j = 0; j < own; ++j) bands[i + j] = {spreads[j], slacks[j]};
    const Lanes share = where(is_inexact && is_known && spread > 0,
                              errors.common / max(spread, abs(errors.common)));
    alike += share;
    in_proportion += where(reference < 0, -share, share);
  }
  flags |= static_cast<Flags>(bits_of_all(all_flags));
  const double together = std::max(std::fabs(total_of(alike)), std::fabs(total_of(in_proportion)));
  return {total_of(inexact), together * together / std::max(total_of(inexact), 1.0)};
}

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::detail::tuned {
namespace {

HWY_EXPORT(write_block);

/// Where each element of the source goes, if an arrangement only permutes its axes.
std::optional<Arrangement> inverse_of(const Arrangement& given, std::size_t source_size) {
  std::vector<std::pair<std::int64_t, Axis>> by_stride;
  auto later = signed_size(given.size());
  for (const Axis& axis : given.axes) {
    if (!axis.offsets.empty()) return std::nullopt;
    by_stride.push_back({axis.stride, {axis.extent, later /= signed_size(axis.extent)}});
  }
  std::sort(by_stride.begin(), by_stride.end(),
            [](const auto& a, const auto& b) { return a.first > b.first; });
  Arrangement inverse;
  later = signed_size(source_size);
  for (const auto& [stride, axis] : by_stride) {
    if (stride * signed_size(axis.extent) != later) return std::nullopt;
    later = stride;
    inverse.axes.push_back(axis);
  }
  return given.origin == 0 && later == 1 ? std::optional(inverse) : std::nullopt;
}

void evaluate_into(const Node& node, const std::optional<Arrangement>& places, Output& output,
                   std::uint32_t& all_flags, Run::Record& record) {
  const Model& memory = node.context().setting.conversion(output.format);
  std::vector<Band> bands;
  Growing all_bounds(output.bounds, node.size);
  Growing all_bands(bands, record.with_band ? node.size : 0);
  Bound* const bounds = output.bounds.data();
  Band* const own_bands = record.with_band ? bands.data() : nullptr;
  const auto make_ready = [&](std::size_t first, std::size_t end) {
    all_bounds.ready(first, end);
    if (record.with_band) all_bands.ready(first, end);
  };
  if (places) in_shares(node.size, node.share, make_ready);
  std::atomic<Flags> flags = 0;
  std::vector<std::array<double, 2>> tallies(parts_of(node.size, node.share));
  in_threads(tallies.size(), [&]() -> Worker {
    return [&, reader = std::shared_ptr(node.reader(record)),
            odometer = places ? std::make_shared<Odometer>(*places) : nullptr](std::size_t task) {
      const std::size_t start = task * node.share;
      const std::size_t end = std::min(start + node.share, node.size);
      if (!places) make_ready(start, end);
      std::array<Bound, block_size> moved_bounds;
      std::array<Band, block_size> moved_bands;
      Flags own_flags = 0;
      in_parts(start, end, block_size, [&](std::size_t first, std::size_t count) {
        Band* const to_bands = own_bands == nullptr ? nullptr
                               : places             ? moved_bands.data()
                                                    : own_bands + first;
        const auto [inexact, together] = HWY_DYNAMIC_DISPATCH(write_block)(
            reader->read(first, count), count, memory,
            places ? moved_bounds.data() : bounds + first, to_bands, own_flags);
        tallies[task] = {tallies[task][0] + inexact, tallies[task][1] + together};
        if (!places) return;
        const std::span<const std::int64_t> targets = odometer->sources(first, count);
        for (std::size_t i = 0; i < count; ++i) bounds[targets[i]] = moved_bounds[i];
        for (std::size_t i = 0; i < count && own_bands != nullptr; ++i)
          own_bands[targets[i]] = moved_bands[i];
      });
      flags |= own_flags;
    };
  });
  all_flags |= flags;
  double inexact = 0;
  double together = 0;
  for (const auto& tally : tallies) {
    inexact += tally[0];
    together += tally[1];
  }
  if (inexact == 0) return;
  // In each run the shared part of every error is one draw, and the rest averages out.
  PerRun squares{};
  for (std::size_t run = 0; run < sample_runs; ++run) {
    squares[run] = inexact - together + together * deals.front()[run] * deals.front()[run];
  }
  output.typical = typical_band(std::move(bands), squares, static_cast<std::size_t>(inexact));
}

}  // namespace

void store(const Handle& x, Output& output, std::uint32_t& flags) {
  Run::Record& record = running_record();
  in_default_modes([&] {
    // A last transposition only changes where the elements go, and nothing need be kept for it.
    const std::optional<Unmoved> moved = unmoved(x);
    const std::optional<Arrangement> places =
        moved && !moved->source->is_local ? inverse_of(*moved->arrangement, moved->source->size)
                                          : std::nullopt;
    const Handle node = as_output(places ? moved->source : x, output.format);
    record.terms += node->size;
    node->prepare(record);
    if (record.terms >= record.least_terms && !record.has_declined) {
      evaluate_into(*node, places, output, flags, record);
      // The twins know more about values that are not finite, and take only seconds for so much.
      constexpr std::uint64_t affordable_terms = 1 << 22;
      record.has_declined = flags != 0 && record.least_terms > 0 && record.terms < affordable_terms;
    } else {
      record.has_declined = true;
    }
  });
}

}  // namespace errbound::detail::tuned
#endif
