// Searches for inputs on which a user's kernel is exact. A replay screens each candidate, and only
// the bounds accept one.

#include <errbound/analysis/probe.hpp>

#include <algorithm>
#include <map>
#include <optional>

#include <fmt/core.h>

#include "analysis/draws.hpp"
#include "analysis/faults.hpp"
#include "analysis/probe_terms.hpp"

namespace errbound::detail {
namespace {

/// A way to draw inputs.
struct Recipe {
  std::uint64_t first_size;  ///< The largest magnitude in the first input; 0 for a product probe.
  std::uint64_t other_size;
  double positive;     ///< The share of positive values.
  bool apart = false;  ///< The first input is even and the others odd, so no difference is 0.
};

/// Mixed signs that lean one way come first: they show sign errors, and few blocks total 0.
std::vector<Recipe> recipes_for(Format storage) {
  std::vector<Recipe> recipes{{0, 0, 0}, {2, 2, 0.75}, {2, 1, 0.75}, {2, 1, 0.75, true}};
  for (int bits = 3; bits < std::min(info(storage).precision, 22); bits += 3) {
    const std::uint64_t size = std::uint64_t{1} << bits;
    recipes.push_back({size, std::min<std::uint64_t>(size, 8), 0.75});
    recipes.push_back({size, size, 0.75, true});
  }
  recipes.insert(recipes.end(), {{2, 2, 1}, {2, 1, 0.5}, {1, 1, 0.5}});
  return recipes;
}

class ProbeSearch {
 public:
  ProbeSearch(const Subject& subject, const ProbeValues& before,
              const std::function<void(const ProbeValues&)>& fill)
      : subject_(subject), before_(before), fill_(fill) {}

  Tolerance run() {
    std::multimap<std::uint64_t, Recipe> with_zeros;
    for (const Recipe& recipe : recipes_for(subject_.formats.storage)) {
      const std::optional<std::uint64_t> zeros = fill(recipe) ? screen() : std::nullopt;
      if (zeros > 0U) with_zeros.emplace(*zeros, recipe);
      if (zeros != 0U) continue;
      if (std::optional<Tolerance> tolerance = proven()) return *tolerance;
    }
    for (const auto& [zeros, recipe] : with_zeros) {
      fill(recipe);
      if (std::optional<Tolerance> tolerance = proven()) {
        tolerance->outputs.front().notes.push_back(fmt::format(
            "no probe was found without zeros: {} of this one's terms and totals are 0", zeros));
        return *tolerance;
      }
    }
    throw Error("no exact probe exists: " + why_not());
  }

 private:
  bool fill(const Recipe& recipe) const {
    if (recipe.first_size == 0) return fill_as_product();
    ProbeValues values;
    Draws draws(recipe.first_size + recipe.other_size);
    for (const std::vector<double>& input : before_) {
      const bool is_first = values.empty();
      values.emplace_back(input.size());
      for (double& value : values.back()) {
        std::uint64_t size = 1 + draws.below(is_first ? recipe.first_size : recipe.other_size);
        if (recipe.apart) size = is_first ? 2 * size : 2 * size - 1;
        value = static_cast<double>(size) * (draws.chance(recipe.positive) ? 1 : -1);
      }
    }
    fill_(values);
    return true;
  }

  /// As for a sum, a scan or a dot product.
  bool fill_as_product() const {
    const std::size_t size = before_.front().size();
    const bool is_pair = before_.size() == 2 && before_.back().size() == size;
    if (before_.size() > 1 && !is_pair) return false;
    const auto probe =
        product_probe(1, size, 1, exact_range(subject_.arithmetic, subject_.formats, is_pair));
    if (probe) fill_(is_pair ? ProbeValues{probe->left, probe->right} : ProbeValues{probe->terms});
    return probe.has_value();
  }

  /// The terms and totals that are 0, or nothing if these inputs plainly round.
  std::optional<std::uint64_t> screen() {
    if (!subject_.replay) return 0;
    const Replay replay = subject_.replay({});
    functions_ = functions_ || replay.met.functions;
    longest_sum_ = replay.met.longest_sum;
    std::uint64_t zeros = replay.met.zero_terms;
    bool is_held = replay.met.largest_partial_sum <= 2 / info(subject_.formats.compute).epsilon;
    std::vector<double> values;
    for (const Gathered& gathered : replay.outputs) {
      for (const Bound& bound : gathered.output.bounds) {
        values.push_back(bound.reference);
        is_held = is_held && stored_in(gathered.output.format, bound.reference) == bound.reference;
        zeros += bound.reference == 0 ? 1 : 0;
      }
    }
    if (first_values_.empty()) first_values_ = values;
    varies_ = varies_ || values != first_values_;
    return is_held ? std::optional(zeros) : std::nullopt;
  }

  std::optional<Tolerance> proven() {
    // A proof takes far longer than a replay, and the reason for a failure is seldom the values.
    constexpr int most_proofs = 4;
    if (++proofs_ > most_proofs) return std::nullopt;
    Tolerance tolerance = subject_.analyze(subject_.arithmetic);
    if (tolerance.undecided_branch || wants_typical_band(tolerance)) return std::nullopt;
    return tolerance;
  }

  std::string why_not() const {
    if (subject_.replay && !varies_) {
      return "the kernel's outputs do not depend on the arrays to fill; inout(p, n) copies its "
             "data too early, so pass in(p, n) and out(p, n)";
    }
    if (functions_) return "the kernel divides or calls a math function, which may round";
    return fmt::format(
        "even on inputs of 1 and -1, {} rounds a sum of up to {} terms, a constant or a result; "
        "try a smaller size or a wider output format",
        name(subject_.formats.compute), longest_sum_);
  }

  const Subject& subject_;
  const ProbeValues& before_;
  const std::function<void(const ProbeValues&)>& fill_;
  std::vector<double> first_values_;
  std::uint64_t longest_sum_ = 0;
  int proofs_ = 0;
  bool functions_ = false;
  bool varies_ = false;
};

}  // namespace

Tolerance find_probe(const Subject& subject, const ProbeValues& before,
                     const std::function<void(const ProbeValues&)>& fill) {
  const auto is_empty = [](const std::vector<double>& input) { return input.empty(); };
  if (before.empty() || std::ranges::any_of(before, is_empty)) {
    throw Error("probe: give the arrays to fill, each with its size");
  }
  try {
    return ProbeSearch(subject, before, fill).run();
  } catch (...) {
    fill(before);
    throw;
  }
}

}  // namespace errbound::detail
