#pragma once

#include <concepts>
#include <vector>

#include <errbound/analysis/certificate.hpp>
#include <errbound/analysis/evaluate.hpp>
#include <errbound/analysis/objective.hpp>

namespace errbound {
namespace detail {

/// A gradient template and its arguments, as the library calls it. A Session must be in force.
class ERRBOUND_API GradientRuns {
 public:
  virtual Evaluation in_doubles(const std::vector<double>& point) const = 0;
  virtual Evaluation in_intervals(const std::vector<double>& point) const = 0;

 protected:
  ~GradientRuns() = default;
};

/// `Run` takes a point, and a number of the type in which to run.
template <std::invocable<const std::vector<double>&, double> Run>
class GradientRunsOf final : public GradientRuns {
 public:
  explicit GradientRunsOf(Run run) : run_(run) {}

  Evaluation in_doubles(const std::vector<double>& point) const override {
    return run_(point, 0.0);
  }
  Evaluation in_intervals(const std::vector<double>& point) const override {
    return run_(point, Interval<double>{});
  }

 private:
  Run run_;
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
  const auto run = [&]<Real T>(const std::vector<double>& point, T) {
    return detail::evaluate<T>({Format::f64, Format::f64}, gradient, point, args...);
  };
  return detail::certify_runs(objective, demand, result, detail::GradientRunsOf(run));
}

}  // namespace errbound
