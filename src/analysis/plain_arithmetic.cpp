#include <algorithm>
#include <cmath>
#include <utility>

#include <errbound/analysis/analyze.hpp>
#include <errbound/verify/element_needs.hpp>

#include "analysis/leeway.hpp"
#include "rules/nearest.hpp"

namespace errbound::detail {
namespace {

/// A guess: the plain operations keep half the digits of a float or a double, or all but two bits
/// of a narrower format.
Need unseen_error(Format output) {
  const double half_digits = std::sqrt(info(output == Format::f64 ? output : Format::f32).epsilon);
  return Need::percent(100 * std::max(half_digits, 4 * info(output).epsilon));
}

}  // namespace

// The plain operations are unseen, and may cancel, so no bound holds.
void withdraw_proof(Tolerance& tolerance) {
  const DefaultEnvironment environment;
  const std::string note =
      "the kernel rounds in plain floats, where errbound cannot follow, so there is no bound; pass "
      "numbers as arguments, compute in T, as in T(1) / n, and work out sizes and times outside";
  tolerance.unordered_sum = {};
  for (Output& output : tolerance.outputs) {
    if (std::find(output.notes.begin(), output.notes.end(), note) != output.notes.end()) continue;
    output.notes.push_back(note);
    for (Bound& bound : output.bounds) bound = {bound.reference, -infinity, infinity, true};
    const ElementNeeds unseen(output, unseen_error(output.format));
    Leeway leeway{{}, "the kernel's rounding in plain floats could explain it"};
    for (const Bound& bound : output.bounds) leeway.reaches.push_back(unseen.of(bound).value());
    add_leeway(output, std::move(leeway));
  }
}

}  // namespace errbound::detail
