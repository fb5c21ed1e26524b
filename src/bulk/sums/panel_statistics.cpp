#include "bulk/sums/panel_statistics.hpp"

#include <algorithm>

#include "number/sample_chains.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bulk/sums/panel_statistics.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace errbound::bulk::sums {  // NOLINT(modernize-concat-nested-namespaces)
namespace HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class D, std::floating_point S>
HWY_INLINE hn::Vec<D> load_wide(D d, const S* values) {
  if constexpr (std::same_as<S, double>) {
    return hn::LoadU(d, values);
  } else {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<float, D>(), values));
  }
}

template <class D, std::floating_point S>
HWY_INLINE hn::Vec<D> panel_terms(D d, const Panel<S>& panel, std::size_t step, std::size_t lane) {
  const std::size_t i = step * panel.stride + lane;
  const auto a = load_wide(d, panel.a + i);
  return panel.b != nullptr ? hn::Mul(a, load_wide(d, panel.b + i)) : a;
}

/// Visits a few steps of a vector of accumulators at a time, so that their figures stay in
/// registers and the steps in the cache.
template <std::floating_point S, class Visit>
HWY_INLINE void for_each_tile(const Panel<S>& panel, const Visit& visit) {
  constexpr std::size_t tile_steps = 8;
  const hn::ScalableTag<double> full;
  const hn::CappedTag<double, 4> part;
  for (std::size_t first = 0; first < panel.steps; first += tile_steps) {
    const std::size_t end = std::min(first + tile_steps, panel.steps);
    std::size_t lane = 0;
    for (; lane + hn::Lanes(full) <= panel.width; lane += hn::Lanes(full)) {
      visit(full, panel, lane, first, end);
    }
    for (; lane + hn::Lanes(part) <= panel.width; lane += hn::Lanes(part)) {
      visit(part, panel, lane, first, end);
    }
    for (; lane < panel.width; ++lane) visit(hn::CappedTag<double, 1>(), panel, lane, first, end);
  }
}

struct ShapeTile {
  template <class D, std::floating_point S>
  HWY_INLINE void operator()(D d, const Panel<S>& panel, std::size_t lane, std::size_t first,
                             std::size_t end) const {
    auto total = hn::LoadU(d, &shape.total[lane]);
    auto peak = hn::LoadU(d, &shape.peak[lane]);
    auto squares = hn::LoadU(d, &shape.squares[lane]);
    auto sizes = hn::LoadU(d, &shape.sizes[lane]);
    for (std::size_t step = first; step < end; ++step) {
      const auto terms = hn::Mul(panel_terms(d, panel, step, lane), hn::Set(d, unit));
      total = hn::Add(total, terms);
      peak = hn::Max(peak, hn::Abs(total));
      squares = hn::MulAdd(terms, terms, squares);
      sizes = hn::Add(sizes, hn::Abs(terms));
    }
    hn::StoreU(total, d, &shape.total[lane]);
    hn::StoreU(peak, d, &shape.peak[lane]);
    hn::StoreU(squares, d, &shape.squares[lane]);
    hn::StoreU(sizes, d, &shape.sizes[lane]);
  }

  PanelShape& shape;
  double unit;
};

struct LadderTile {
  static_assert(detail::rungs_below == 2);

  template <class D, std::floating_point S>
  HWY_INLINE void operator()(D d, const Panel<S>& panel, std::size_t lane, std::size_t first,
                             std::size_t end) const {
    const auto points = hn::LoadU(d, &ladder.points[lane]);
    auto fine = hn::Zero(d);
    auto middle = hn::Zero(d);
    auto coarse = hn::Zero(d);
    for (std::size_t step = first; step < end; ++step) {
      const auto whole = hn::Mul(panel_terms(d, panel, step, lane), points);
      const auto half = hn::Mul(whole, hn::Set(d, 0.5));
      const auto quarter = hn::Mul(whole, hn::Set(d, 0.25));
      fine = hn::Add(fine, hn::Sub(hn::Round(whole), whole));
      middle = hn::Add(middle, hn::Sub(hn::Round(half), half));
      coarse = hn::Add(coarse, hn::Sub(hn::Round(quarter), quarter));
    }
    auto drift = hn::LoadU(d, &ladder.drift[lane]);
    drift = climb(d, drift, &ladder.rungs[0][lane], fine, 0.25);
    drift = climb(d, drift, &ladder.rungs[1][lane], middle, 0.5);
    drift = climb(d, drift, &ladder.rungs[2][lane], coarse, 1);
    hn::StoreU(drift, d, &ladder.drift[lane]);
  }

  /// Adds to a rung, and returns the drift as `note_drift` leaves it.
  template <class D>
  static HWY_INLINE hn::Vec<D> climb(D d, hn::Vec<D> drift, double* rung, hn::Vec<D> more,
                                     double gaps) {
    const auto total = hn::Add(hn::LoadU(d, rung), more);
    hn::StoreU(total, d, rung);
    const auto own = hn::Mul(total, hn::Set(d, gaps));
    return hn::IfThenElse(hn::Gt(hn::Abs(own), hn::Abs(drift)), own, drift);
  }

  PanelLadder& ladder;
};

void shape_singles(PanelShape& shape, Panel<float> panel, double unit) {
  for_each_tile(panel, ShapeTile{shape, unit});
}
void shape_doubles(PanelShape& shape, Panel<double> panel, double unit) {
  for_each_tile(panel, ShapeTile{shape, unit});
}
void climb_singles(PanelLadder& ladder, Panel<float> panel) {
  for_each_tile(panel, LadderTile{ladder});
}
void climb_doubles(PanelLadder& ladder, Panel<double> panel) {
  for_each_tile(panel, LadderTile{ladder});
}

}  // namespace HWY_NAMESPACE
}  // namespace errbound::bulk::sums
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::bulk::sums {

HWY_EXPORT(shape_singles);
HWY_EXPORT(shape_doubles);
HWY_EXPORT(climb_singles);
HWY_EXPORT(climb_doubles);

void add_to_shape(PanelShape& shape, Panel<float> panel, double unit) {
  HWY_DYNAMIC_DISPATCH(shape_singles)(shape, panel, unit);
}
void add_to_shape(PanelShape& shape, Panel<double> panel, double unit) {
  HWY_DYNAMIC_DISPATCH(shape_doubles)(shape, panel, unit);
}
void add_to_ladder(PanelLadder& ladder, Panel<float> panel) {
  HWY_DYNAMIC_DISPATCH(climb_singles)(ladder, panel);
}
void add_to_ladder(PanelLadder& ladder, Panel<double> panel) {
  HWY_DYNAMIC_DISPATCH(climb_doubles)(ladder, panel);
}

}  // namespace errbound::bulk::sums
#endif
