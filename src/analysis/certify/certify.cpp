#include <errbound/analysis/certify.hpp>

#include <cmath>
#include <limits>

#include "analysis/certify/proof.hpp"
#include "analysis/certify/search.hpp"
#include "number/host.hpp"

namespace errbound::detail {
namespace convex {
namespace {

void require(bool holds, const std::string& cause) {
  if (!holds) throw Error("certify: " + cause);
}

void require_valid(const Objective& objective, const Demand& demand, const Solution& result) {
  const double mu = objective.strong_convexity;
  require(std::isfinite(mu) && mu > 0,
          "strong_convexity is " + number_text(mu) +
              ", but it must be positive: otherwise a gradient says nothing about a distance");
  require(std::isfinite(objective.l1) && objective.l1 >= 0,
          "l1 is " + number_text(objective.l1) + ", but it must be 0 or a positive number");
  require(std::isfinite(demand.accuracy) && demand.accuracy > 0,
          "the accuracy is " + number_text(demand.accuracy) + ", but it must be a positive number");
  require(objective.biases > 0 || !objective.shift_invariant,
          "shift_invariant is declared, but there are no biases");
  require(!result.weights().empty(), "the result has no weights");
  require(result.biases().empty() || result.biases().size() == objective.biases,
          "the number of biases is " + std::to_string(result.biases().size()) +
              " in the result, but " + std::to_string(objective.biases) + " in the objective");
}

/// Biases that are not given start from zero.
Point point_of(const Problem& problem, const Solution& result) {
  Point point;
  for (const Printed& x : result.weights()) point.push_back(x.value);
  for (const Printed& x : result.biases()) point.push_back(x.value);
  point.resize(problem.size());
  return point;
}

/// About the least residual that the intervals can show near a point.
double noise_at(const Problem& problem, const Point& point) {
  double noise = 0;
  try {
    for (const Enclosed& g : problem.enclose(point))
      noise = std::hypot(noise, g.upper() - g.lower());
  } catch (const NoProof&) {
    return 0;  // The search may yet reach a point where the gradient is finite.
  }
  return noise / 16;
}

Found find_witness(const Problem& problem, const Point& result, std::size_t evaluations) {
  const std::size_t last = problem.weights + problem.free_biases();
  const auto residual_at = [&](const Point& point) {
    return minimise(problem, point, {0, last, 0, 0}).residual;
  };
  // A solver that diverged leaves a worse start than none.
  const Point origin(problem.size());
  const bool from_origin = evaluations > 0 && residual_at(origin) < residual_at(result);
  const Point& start = from_origin ? origin : result;
  const double noise = noise_at(problem, start);
  Found found = minimise(problem, start, {0, last, evaluations, noise});
  if (problem.free_biases() > 0) {
    // The probes need biases that are nearly optimal for the weights, however poor those are.
    const Search biases_alone{problem.weights, last, Demand::default_search, noise};
    found.point = minimise(problem, found.point, biases_alone).point;
  }
  return found;
}

std::vector<Enclosed> offsets(const std::vector<Printed>& given, std::span<const double> from) {
  std::vector<Enclosed> differences;
  for (std::size_t i = 0; i < given.size(); ++i) {
    differences.push_back(Enclosed(given[i].lo, given[i].hi) - from[i]);
  }
  return differences;
}

/// The nearest of all common shifts. This projection makes no distance longer.
void remove_mean(std::vector<Enclosed>& values) {
  Enclosed total = 0;
  for (const Enclosed& x : values) total += x;
  for (Enclosed& x : values) x -= total / values.size();
}

/// Step 5, the triangle inequality: the optimum is within `reach` of the witness.
Enclosed distance_via_witness(std::span<const Enclosed> from_witness, double reach) {
  return max(length(from_witness) + Enclosed(-reach, reach), Enclosed(0));
}

Distance limits(const Enclosed& x) { return {std::fabs(x.lower()), x.upper()}; }

void measure(const Problem& problem, const Solution& result, const Point& witness,
             Certificate& certificate) {
  const Reach reach = prove_reach(problem, witness, !result.biases().empty());
  certificate.witness = witness;
  certificate.witness_radius = reach.weights;
  Enclosed whole = distance_via_witness(offsets(result.weights(), witness), reach.weights);
  certificate.weights = limits(whole);
  if (!result.biases().empty()) {
    auto from_witness = offsets(result.biases(), std::span(witness).subspan(problem.weights));
    if (problem.objective.shift_invariant) remove_mean(from_witness);
    const Enclosed biases = distance_via_witness(from_witness, reach.biases);
    certificate.biases = limits(biases);
    whole = sqrt(whole * whole + biases * biases);
  }
  certificate.distance = limits(whole);
  certificate.apart = (2 * whole).upper();
}

/// The claims are the user's, but two points are a cheap chance to catch a wrong one.
void try_to_disprove(const Problem& problem, Point result, const Point& witness) {
  // A search on a wrong claim may not have moved at all.
  if (result == witness) {
    for (double& x : result) x += (1 + std::fabs(x)) / 16;
  }
  try {
    test_claims(problem, result, witness);
  } catch (const NoProof&) {
    return;  // Without finite gradients nothing is disproven.
  }
}

Certificate judge(const Problem& problem, const Demand& demand, const Solution& result) {
  Certificate certificate;
  certificate.accuracy = demand.accuracy;
  if (!result.biases().empty()) certificate.biases.emplace();
  const Point point = point_of(problem, result);
  if (!is_finite(point)) {
    certificate.verdict = Verdict::fail;
    certificate.distance.lo = std::numeric_limits<double>::infinity();
    certificate.notes.emplace_back("the result holds a NaN or an infinity");
    return certificate;
  }
  const Found witness = find_witness(problem, point, demand.search);
  try_to_disprove(problem, point, witness.point);
  try {
    measure(problem, result, witness.point, certificate);
  } catch (const NoProof& failure) {
    certificate.notes.push_back(failure.reason);
  }
  if (certificate.distance.hi <= demand.accuracy) {
    certificate.verdict = Verdict::pass;
  } else if (certificate.distance.lo > demand.accuracy) {
    certificate.verdict = Verdict::fail;
  } else if (witness.out_of_evaluations) {
    certificate.notes.push_back("the search for the optimum ended after " +
                                count_text(demand.search, "gradient") +
                                "; a longer one narrows the limits");
  } else if (certificate.notes.empty()) {
    certificate.notes.emplace_back(
        "the search for the optimum has stalled, so the limits get no narrower");
  }
  return certificate;
}

}  // namespace
}  // namespace convex

Certificate certify_runs(const Objective& objective, const Demand& demand, const Solution& result,
                         const GradientRuns& gradient) {
  return in_default_modes([&] {
    convex::require_valid(objective, demand, result);
    return convex::judge({objective, result.weights().size(), gradient}, demand, result);
  });
}

}  // namespace errbound::detail
