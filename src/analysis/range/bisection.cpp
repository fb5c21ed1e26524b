#include "analysis/range/bisection.hpp"

#include <algorithm>

#include <errbound/verify/bits.hpp>

namespace errbound::detail::range {
namespace {

/// A box of a longer cone counts as several, so that a budget also limits the time.
constexpr std::size_t nodes_in_a_box = 128;

/// A value of the format strictly inside, if there is one. Across many binades it halves those.
std::optional<double> middle_of(const Range& x, double whole_size, const FormatInfo& format) {
  if (x.lo < 0 && x.hi > 0) return 0;
  const bool spans_binades =
      most(x) > 1024 * least(x) && (least(x) > 0 || 256 * most(x) < whole_size);
  const double middle = spans_binades
                            ? Bits::from_rank(Bits(x.lo).rank() / 2 + Bits(x.hi).rank() / 2).value()
                            : x.lo / 2 + x.hi / 2;
  for (const double held : {format_up(format, middle), -format_up(format, -middle)}) {
    if (x.lo < held && held < x.hi) return held;
  }
  return std::nullopt;
}

}  // namespace

Figures Figures::of(const Value& x) { return {x.error, relative_error(x), x.real, x.computed}; }

void Figures::tighten(const Value& x) {
  real = common(real, x.real);
  computed = x.computed.is_finite() ? common(x.computed, computed) : common(computed, x.computed);
  if (x.real.is_finite()) real.flags = 0;
  error = tighter_of(x.error, error, real);
  relative = std::min(relative, relative_error(x));
}

void Figures::add(const Figures& other) {
  error = larger_of(error, other.error);
  relative = std::max(relative, other.relative);
  real = hull(real, other.real);
  computed = hull(computed, other.computed);
}

Bisection::Bisection(Cone& cone, std::size_t& budget)
    : cone_(cone),
      output_(static_cast<Id>(cone.graph.nodes.size() - 1)),
      bounds_(cone.graph, {&output_, 1}),
      budget_(budget) {
  Part all;
  for (const Id id : cone.variables) all.sides.push_back({cone.graph.values[id].real});
  whole_ = all.sides;
  // What the whole graph knows may not hold for another cone of this key.
  bound(all);
  undivided_ = all.figures.error;
  parts_.push_back(std::move(all));
}

bool Bisection::lower(Objective objective, double slack, double& known) {
  const auto is_better = [objective](const Part& a, const Part& b) {
    return std::pair(objective(a.figures), a.depth) < std::pair(objective(b.figures), b.depth);
  };
  std::ranges::make_heap(parts_, is_better);
  for (std::size_t round = 0;; ++round) {
    worst_ = parts_.front().sides;
    if (round % 4 == 0) {
      const Part point = probe(parts_.front());
      known = std::max(known, objective(point.figures));
      if (objective(point.figures) == infinity) worst_ = point.sides;
    }
    const double bound = objective(parts_.front().figures);
    if (bound <= known * (1 + slack)) return true;
    if (budget_ == 0) return false;
    const std::optional<std::array<Part, 2>> halves = split(parts_.front(), objective);
    if (!halves) {
      known = bound;
      return true;
    }
    std::ranges::pop_heap(parts_, is_better);
    parts_.pop_back();
    for (const Part& half : *halves) {
      parts_.push_back(half);
      std::ranges::push_heap(parts_, is_better);
    }
  }
}

Figures Bisection::figures() const {
  Figures all;
  for (const Part& part : parts_) all.add(part.figures);
  all.error = tighter_of(undivided_, all.error, all.real);
  return all;
}

std::vector<Range> Bisection::worst_part() const {
  std::vector<Range> ranges;
  for (const Side& side : worst_) ranges.push_back(side.range);
  return ranges;
}

const FormatInfo& Bisection::format_of(std::size_t variable) const {
  return info(cone_.graph.nodes[cone_.variables[variable]].format);
}

void Bisection::bound(Part& part) {
  for (std::size_t i = 0; i < part.sides.size(); ++i)
    cone_.graph.values[cone_.variables[i]] = stored_in(format_of(i).format, part.sides[i].range);
  bounds_.evaluate();
  part.figures = Figures::of(cone_.graph.values.back());
  budget_ -= std::min(budget_, 1 + std::exchange(cone_.graph.work, 0) / nodes_in_a_box);
}

/// A sliver near the corner toward which the bound grows. At a point, operations may be exact.
Bisection::Part Bisection::probe(Part part) {
  for (Side& side : part.sides) {
    const double step = (side.range.hi / 1024 - side.range.lo / 1024) * (side.leans_up ? -1 : 1);
    const double near = (side.leans_up ? side.range.hi : side.range.lo) + step;
    side.range = hull(Range::point(near), Range::point(near + step / 1024));
  }
  bound(part);
  if (part.figures.real.is_finite()) seen_ = hull(seen_, part.figures.real);
  return part;
}

std::optional<std::array<Bisection::Part, 2>> Bisection::split(const Part& part,
                                                               Objective objective) {
  std::optional<std::pair<std::size_t, double>> best;
  for (std::size_t i = 0; i < part.sides.size(); ++i) {
    if (best && part.sides[i].gain <= part.sides[best->first].gain) continue;
    if (const auto middle = middle_of(part.sides[i].range, most(whole_[i].range), format_of(i)))
      best = {i, *middle};
  }
  if (!best) return std::nullopt;
  const auto [i, middle] = *best;
  std::array halves{part, part};
  halves[0].sides[i].range.hi = halves[1].sides[i].range.lo = middle;
  for (Part& half : halves) {
    bound(half);
    // Each bound of the whole holds for its halves.
    half.figures.error.largest = std::min(half.figures.error.largest, part.figures.error.largest);
    half.figures.real = common(half.figures.real, part.figures.real);
    half.figures.relative = std::min(half.figures.relative, part.figures.relative);
    ++half.depth;
  }
  const double lower = objective(halves[0].figures);
  const double upper = objective(halves[1].figures);
  const double whole = objective(part.figures);
  const double saved = whole < infinity ? 1 - (lower + upper) / 2 / whole : 0;
  for (Part& half : halves) {
    half.sides[i].gain = std::max(saved, part.sides[i].gain / 4);
    half.sides[i].leans_up = upper >= lower;
  }
  return halves;
}

}  // namespace errbound::detail::range
