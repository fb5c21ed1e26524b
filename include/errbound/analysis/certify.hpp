#pragma once

#include <functional>
#include <vector>

#include <errbound/analysis/certificate.hpp>
#include <errbound/analysis/evaluate.hpp>
#include <errbound/analysis/objective.hpp>

namespace errbound {
namespace detail {

/// A gradient template and its arguments, as the library calls it. A Session must be in force.
struct GradientRuns {
  std::function<Evaluation(const std::vector<double>& point)> in_doubles;
  std::function<Evaluation(const std::vector<double>& point)> in_intervals;
};

ERRBOUND_API Certificate certify_runs(const Objective& objective, const Demand& demand,
                                      const Solution& result, const GradientRuns& gradient);

}  // namespace detail

/// Proves limits of the distance between a solver's result and the optimum of `objective`.
///
/// `gradient(point, args...)` gives the gradient of f, without the L1 term. The point is a
/// `std::span<const T>` of the weights and then the biases, and the gradient has the same layout.
/// The other arguments are those of `analyze`. T is `Interval<double>` for the proof, and `double`
/// for a search on which nothing rests.
///
/// Throws Error on bad usage, and if a run disproves a claim of the objective.
template <class Gradient, class... Args>
Certificate certify(const Objective& objective, const Demand& demand, const Solution& result,
                    Gradient&& gradient, const Args&... args) {
  const auto run_in = [&]<Real T>(T) {
    return [&](const std::vector<double>& point) {
      return detail::evaluate<T>({Format::f64, Format::f64}, gradient, point, args...);
    };
  };
  return detail::certify_runs(objective, demand, result, {run_in(0.0), run_in(Interval<double>{})});
}

}  // namespace errbound
