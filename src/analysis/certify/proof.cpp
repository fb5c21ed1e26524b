#include "analysis/certify/proof.hpp"

#include <algorithm>
#include <optional>

#include "analysis/certify/search.hpp"

namespace errbound::detail::convex {
namespace {

/// Step 1. At least the length of some subgradient s of f + l1 |w|_1 in the weights.
/// The subgradients of |x| are its sign, and all of [-1, 1] at zero.
Enclosed residual(const Problem& problem, const Point& point, std::span<const Enclosed> gradient) {
  const Enclosed l1 = problem.objective.l1;
  std::vector<Enclosed> least;
  for (std::size_t i = 0; i < problem.weights; ++i) {
    const Enclosed& g = gradient[i];
    least.push_back(point[i] == 0 ? max(abs(g) - l1, Enclosed(0)) : point[i] > 0 ? g + l1 : g - l1);
  }
  return length(least).upper();
}

/// Step 3. A probe has the centre's weights, and other biases. Its bias gradient h is to point
/// along `side` times the axis of one bias, by a margin: side h_axis - sum of the other |h_i| > 0.
/// If that is the axis on which the optimum's biases lie farthest from the centre's, and the side
/// on which they lie, then strong convexity (step 2) gives
///
///     mu r^2 - |s| r + margin e <= t,  with t = h . (the probe's biases - the centre's),
///
/// where r is the distance of the weights, and e the largest difference of a bias.
/// Gives nothing unless the margin is proven.
std::optional<Reach> reach_by_probe(const Problem& problem, const Point& centre, const Point& probe,
                                    std::size_t axis, double side) {
  const std::vector<Enclosed> gradient = problem.enclose(probe);
  Enclosed margin = 0;
  Enclosed t = 0;
  for (std::size_t i = problem.weights; i < problem.weights + problem.free_biases(); ++i) {
    margin += i == axis ? side * gradient[i] : -abs(gradient[i]);
    t += gradient[i] * (Enclosed(probe[i]) - centre[i]);
  }
  if (!(margin.lower() > 0)) return std::nullopt;
  // Step 4. Drop margin e for r; for e, mu r^2 - |s| r is at least -|s|^2 / (4 mu).
  const Enclosed mu = problem.objective.strong_convexity;
  const Enclosed s = residual(problem, probe, gradient);
  t = max(t, Enclosed(0));
  const Enclosed r = (s + sqrt(s * s + 4 * mu * t)) / (2 * mu);
  const Enclosed e = (t + s * s / (4 * mu)) / margin;
  return Reach{r.upper(), (sqrt(Enclosed(problem.free_biases())) * e).upper()};
}

/// Tries ever larger moves. How they are chosen decides only whether the proof succeeds.
Reach reach_on_side(const Problem& problem, const Point& centre, const Point& move,
                    std::size_t axis, double side, const std::vector<double>& sizes) {
  for (const double size : sizes) {
    Point probe = centre;
    for (std::size_t i = 0; i < move.size(); ++i)
      probe[problem.weights + i] += side * size * move[i];
    if (!is_finite(probe)) break;
    if (const auto reach = reach_by_probe(problem, centre, probe, axis, side)) return *reach;
  }
  throw NoProof{"bias " + std::to_string(axis - problem.weights) +
                " is not shown to have an optimum. The search may have stopped too far from it, it "
                "may run off to infinity, or the biases may be redundant" +
                (problem.objective.shift_invariant
                     ? ""
                     : "; if a common shift of them changes nothing, declare shift_invariant")};
}

/// Along a common shift f is constant, so the biases' gradients add up to zero.
void test_shift(const Problem& problem, std::span<const Enclosed> gradient) {
  if (!problem.objective.shift_invariant) return;
  Enclosed total = 0;
  for (const Enclosed& h : gradient.subspan(problem.weights)) total += h;
  if (total.lower() > 0 || total.upper() < 0) {
    throw Error("certify: shift_invariant is declared, but the gradients of the biases add up to " +
                number_text(total.lower(), 3) + ", not to 0");
  }
}

}  // namespace

Reach prove_reach(const Problem& problem, const Point& centre, bool tight_biases) {
  const std::vector<Enclosed> gradient = problem.enclose(centre);
  const Enclosed s = residual(problem, centre, gradient);
  // Step 2. Without free biases, mu r^2 <= |s| r.
  if (problem.free_biases() == 0) return {(s / problem.objective.strong_convexity).upper(), 0};

  // A probe's gradient must stand out from what remains at the centre, rounding included.
  const Aim aim = aim_probes(problem, centre);
  double remainder = aim.granularity;
  for (std::size_t i = 0; i < problem.free_biases(); ++i) {
    remainder += abs(gradient[problem.weights + i]).upper();
  }
  std::vector<double> sizes{2 * remainder};
  while (sizes.size() < 8) sizes.push_back(16 * sizes.back());
  // The biases' reach is about |s|^2 / (4 mu size), so they want a size in proportion to |s|.
  if (tight_biases && s.upper() / 4 > sizes[0]) sizes.insert(sizes.begin(), s.upper() / 4);

  // One of the probes is the one that step 3 needs. Which one is unknown, so the worst counts.
  Reach worst;
  for (std::size_t j = 0; j < problem.free_biases(); ++j) {
    for (const double side : {1.0, -1.0}) {
      const Reach reach =
          reach_on_side(problem, centre, aim.moves[j], problem.weights + j, side, sizes);
      worst = {std::max(worst.weights, reach.weights), std::max(worst.biases, reach.biases)};
    }
  }
  return worst;
}

void test_claims(const Problem& problem, const Point& first, const Point& second) {
  const std::vector<Enclosed> at_first = problem.enclose(first);
  const std::vector<Enclosed> at_second = problem.enclose(second);
  test_shift(problem, at_first);
  test_shift(problem, at_second);
  // The gradient of the convex f - mu |w|^2 / 2 is monotone.
  Enclosed rise = 0;
  Enclosed squares = 0;
  for (std::size_t i = 0; i < problem.size(); ++i) {
    const Enclosed step = Enclosed(first[i]) - second[i];
    rise += (at_first[i] - at_second[i]) * step;
    if (i < problem.weights) squares += step * step;
  }
  const double mu = problem.objective.strong_convexity;
  if ((rise - mu * squares).upper() >= 0) return;
  if (rise.upper() < 0) {
    throw Error("certify: the objective is not convex, or the gradient has the wrong sign");
  }
  throw Error("certify: strong_convexity is " + number_text(mu) +
              ", but between two points the gradient allows at most " +
              number_text((rise / squares).upper()));
}

}  // namespace errbound::detail::convex
