// L-BFGS, kept to one orthant in each step so that the L1 term is linear and weights become exactly
// zero. There are no values of f, so the line search goes by slopes.

#include "analysis/certify/search.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

namespace errbound::detail::convex {
namespace {

double inner(const Point& a, const Point& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

void add_multiple(Point& total, double factor, const Point& x) {
  for (std::size_t i = 0; i < total.size(); ++i) total[i] += factor * x[i];
}

Point minus(Point a, const Point& b) {
  add_multiple(a, -1, b);
  return a;
}

class Descent {
 public:
  Descent(const Problem& problem, const Search& search)
      : problem_(problem),
        search_(search),
        left_(search.evaluations),
        curvature_(problem.size(), problem.objective.strong_convexity) {}

  Found run(const Point& start) {
    Place here = visit(start);
    Found best{start, here.residual};
    for (int idle = 0; idle < patience && best.residual > search_.enough; ++idle) {
      if (!std::isfinite(here.residual)) break;
      std::optional<Place> next = step(here, direction(here));
      if (!next) {
        if (history_.empty()) break;
        history_.clear();
        continue;
      }
      learn({minus(next->point, here.point), minus(next->gradient, here.gradient)});
      here = std::move(*next);
      if (here.residual < best.residual) {
        best = {here.point, here.residual};
        idle = 0;
      }
    }
    best.out_of_evaluations = left_ == 0 && best.residual > search_.enough;
    return best;
  }

 private:
  static constexpr std::size_t memory = 64;
  static constexpr int patience = 1000;  ///< Steps without a better residual.

  struct Place {
    Point point;
    Point gradient;  ///< Of f.
    Point slope;     ///< The least subgradient of the whole objective; 0 for what does not move.
    double residual;
  };

  struct Secant {
    Point step;
    Point change;  ///< Of the gradient.
  };

  double penalty(std::size_t i) const { return i < problem_.weights ? problem_.objective.l1 : 0; }

  /// The sign that a penalised coordinate keeps during a step.
  static double side(const Place& from, std::size_t i) {
    return std::copysign(1.0, from.point[i] != 0 ? from.point[i] : -from.slope[i]);
  }

  bool is_held(const Place& at, std::size_t i) const {
    return i < search_.first || i >= search_.last ||
           (penalty(i) > 0 && at.point[i] == 0 && at.slope[i] == 0);
  }

  Place visit(const Point& point) const {
    Place place{point, problem_.estimate(point), Point(point.size()), 0};
    for (std::size_t i = search_.first; i < search_.last; ++i) {
      const double g = place.gradient[i];
      place.slope[i] = point[i] != 0 ? g + std::copysign(penalty(i), point[i])
                                     : g - std::clamp(g, -penalty(i), penalty(i));
      place.residual = std::hypot(place.residual, place.slope[i]);
    }
    if (std::isnan(place.residual)) place.residual = std::numeric_limits<double>::infinity();
    return place;
  }

  /// Features of unlike scales would take far more secants to learn than there is memory for. So
  /// the first guess of the Hessian is a diagonal, which takes the diagonal of each BFGS update.
  void learn(Secant secant) {
    const auto& [step, change] = secant;
    const double bend = inner(step, change);
    double scale = 0;
    double predicted = 0;
    for (std::size_t i = search_.first; i < search_.last; ++i) {
      if (step[i] != 0) scale += change[i] * change[i] / (curvature_[i] * bend);
      predicted += curvature_[i] * step[i] * step[i];
    }
    for (std::size_t i = search_.first; i < search_.last; ++i) {
      const double kept = 1 - curvature_[i] * step[i] * step[i] / predicted;
      const double updated = scale * curvature_[i] * kept + change[i] * change[i] / bend;
      if (bend > 0 && std::isnormal(updated) && updated > 0) curvature_[i] = updated;
    }
    if (history_.size() == memory) history_.pop_back();
    history_.push_front(std::move(secant));
  }

  /// The two-loop recursion, on the coordinates that are not held.
  Point newton_step(const Place& from, const std::vector<bool>& held) const {
    const auto masked = [&held](Point x) {
      for (std::size_t i = 0; i < x.size(); ++i) x[i] = held[i] ? 0 : x[i];
      return x;
    };
    std::vector<Secant> secants;
    for (const auto& [step, change] : history_) {
      Secant secant{masked(step), masked(change)};
      if (secant.step == step && inner(step, change) > 0) secants.push_back(std::move(secant));
    }
    Point way = masked(minus(Point(held.size()), from.slope));
    std::vector<double> shares;
    for (const auto& [step, change] : secants) {
      shares.push_back(inner(step, way) / inner(step, change));
      add_multiple(way, -shares.back(), change);
    }
    for (std::size_t i = 0; i < way.size(); ++i) way[i] /= curvature_[i];
    for (std::size_t k = secants.size(); k-- > 0;) {
      const auto& [step, change] = secants[k];
      add_multiple(way, shares[k] - inner(change, way) / inner(step, change), step);
    }
    return way;
  }

  /// A zero that would move to the wrong side is held too, and the others make up for that.
  Point direction(const Place& from) const {
    std::vector<bool> held;
    for (std::size_t i = 0; i < from.point.size(); ++i) held.push_back(is_held(from, i));
    for (;;) {
      const std::vector<bool> before = held;
      Point way = newton_step(from, held);
      for (std::size_t i = 0; i < way.size(); ++i) {
        if (from.point[i] == 0 && crossing(from, way, i) == 0) held[i] = true;
      }
      if (held == before) return way;
    }
  }

  /// The share of `way` at which a penalised coordinate reaches zero, if it does.
  double crossing(const Place& from, const Point& way, std::size_t i) const {
    return penalty(i) > 0 && way[i] * side(from, i) < 0 ? -from.point[i] / way[i]
                                                        : std::numeric_limits<double>::infinity();
  }

  /// Goes along `way` until the objective no longer rises steeply at the end of the step.
  std::optional<Place> step(const Place& from, const Point& way) {
    double first_crossing = std::numeric_limits<double>::infinity();
    for (std::size_t i = 0; i < way.size(); ++i) {
      if (!std::isfinite(way[i])) return std::nullopt;
      if (from.point[i] != 0) first_crossing = std::min(first_crossing, crossing(from, way, i));
    }
    for (double share = 1; left_ > 0;) {
      Point point = from.point;
      for (std::size_t i = 0; i < way.size(); ++i) {
        point[i] = share >= crossing(from, way, i) ? 0 : point[i] + share * way[i];
      }
      if (point == from.point) break;
      --left_;
      Place to = visit(point);
      const Point moved = minus(point, from.point);
      const double fall = -inner(from.slope, moved);
      const double bend = inner(minus(to.gradient, from.gradient), moved);
      if (std::isfinite(to.residual) && fall > 0 && bend <= 1.5 * fall) return to;
      const double shorter = share * (fall > 0 && bend < 10 * fall ? 0.5 : 0.1);
      // Stopping short of every crossing would shrink a weight for ever, and never make it zero.
      share = share > first_crossing ? std::max(shorter, first_crossing) : shorter;
    }
    return std::nullopt;
  }

  const Problem& problem_;
  Search search_;
  std::size_t left_;
  Point curvature_;
  std::deque<Secant> history_;  ///< The newest first.
};

}  // namespace

Found minimise(const Problem& problem, const Point& start, const Search& search) {
  return Descent(problem, search).run(start);
}

}  // namespace errbound::detail::convex
