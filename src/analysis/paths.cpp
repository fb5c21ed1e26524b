// Runs a kernel along each of its paths, or along some of them. docs/proofs/branches.md has the
// argument.

#include <algorithm>
#include <bit>
#include <cmath>
#include <exception>
#include <utility>
#include <vector>

#include <errbound/analysis/analyze.hpp>

#include "analysis/hull.hpp"
#include "number/names.hpp"
#include "number/running.hpp"
#include "rules/nearest.hpp"

namespace errbound::detail {
namespace {

/// A guess: the paths that were not followed move an element at most so many times as far as those
/// that were.
constexpr double further_paths = 4;

/// A small kernel gets more orderings, since it has too few ties to show which combinations matter.
std::uint64_t orderings_for(std::uint64_t work) {
  return std::clamp<std::uint64_t>((1 << 21) / (work + 1), 7, 1 << most_forks);
}

/// A statistical figure: how far another path's reference lies, and how much of its bound's width
/// the first path does not account for.
double shift_between(const Bound& first, const Bound& other) {
  const bool are_equal = first.reference == other.reference ||
                         (std::isnan(first.reference) && std::isnan(other.reference));
  const double distance = are_equal ? 0 : std::fabs(first.reference - other.reference);
  if (std::isnan(distance)) return infinity;
  const double own = reach_of(first).value();
  const double width = reach_of(other).value();
  return distance + (distance > own ? width : width > own ? width - own : 0);
}

class Explorer {
 public:
  Explorer(const PathRun& run, Evaluation first)
      : run_(run),
        all_(std::move(first)),
        first_(running().route.journey()),
        orderings_(orderings_for(work_done())) {
    for (const Gathered& own : all_.outputs) {
      first_bounds_.push_back(own.output.bounds);
      all_.shifts.emplace_back(own.output.bounds.size());
    }
    has_dead_end_ = first_.has_dead_end;
  }

  /// Claim: a path is fixed by the forks at which it leaves the reference's outcome. Each set of
  /// those is reached once, from the set without its last fork.
  bool follows_all() { return follows_all_after(0, first_); }

  void follow_some() {
    for (std::uint64_t own = 1; own <= orderings_ && !has_stopped_ && !has_dead_end_; ++own) {
      follow({.ordering = own});
      if (own == Plan::downward) plain_shifts_ = all_.shifts;
    }
  }

  std::optional<Evaluation> finish(bool is_complete) && {
    if (has_stopped_) return std::nullopt;
    all_.findings.undecided_branch = !is_complete;
    if (!is_complete && !has_dead_end_) add_leeways();
    return std::move(all_);
  }

 private:
  bool follows_all_after(unsigned turns, Journey journey) {
    const auto planned = static_cast<std::uint64_t>(std::bit_width(turns));
    const bool is_repeatable =
        journey.forks >= planned && !(journey.in_threads && journey.forks > 1);
    if (journey.forks > most_forks || !is_repeatable || journey.has_guess || has_dead_end_) {
      return false;
    }
    for (std::uint64_t fork = planned; fork < journey.forks; ++fork) {
      const unsigned own = turns | 1U << fork;
      if (!follow({.turns = own}) || !follows_all_after(own, running().route.journey())) {
        return false;
      }
    }
    return true;
  }

  bool follow(Plan plan) {
    plan.patience = 4 * first_.branches + 64;
    plan.is_explored = true;
    begin_path(plan);
    std::optional<Evaluation> other;
    try {
      other = run_();
    } catch (const std::exception&) {
      // The kernel refuses a path that no device may ever take.
      has_dead_end_ = true;
      return false;
    }
    has_stopped_ = !other;
    if (has_stopped_) return false;
    const auto alike = [](const Gathered& a, const Gathered& b) {
      return are_alike(a.output, b.output);
    };
    if (!std::ranges::equal(all_.outputs, other->outputs, alike) ||
        running().route.journey().has_dead_end) {
      has_dead_end_ = true;
      return false;
    }
    const DefaultEnvironment environment;
    for (std::size_t i = 0; i < all_.outputs.size(); ++i) {
      for (std::size_t j = 0; j < first_bounds_[i].size(); ++j) {
        double& shift = all_.shifts[i][j];
        shift = std::max(shift, shift_between(first_bounds_[i][j], other->outputs[i].output[j]));
      }
      widen(all_.outputs[i].output, other->outputs[i].output);
      all_.outputs[i].flags |= other->outputs[i].flags;
    }
    all_.findings = other->findings;  // A Session adds them up.
    return true;
  }

  /// The random orderings stand in for devices. Where one falls outside the leeway that the others
  /// give, combinations of ties matter, and any element may have one that was not met.
  void add_leeways() {
    const DefaultEnvironment environment;
    for (std::size_t k = 0; k < all_.outputs.size(); ++k) {
      const std::vector<double>& shifts = all_.shifts[k];
      double surprise = 0;
      for (std::size_t i = 0; i < shifts.size(); ++i) {
        if (shifts[i] > further_paths * plain_shifts_[k][i])
          surprise = std::max(surprise, shifts[i]);
      }
      Leeway& leeway = all_.outputs[k].output.leeway;
      leeway = {shifts, "a path that was not followed could explain it"};
      for (double& reach : leeway.reaches) reach = further_paths * std::max(reach, surprise);
    }
  }

  const PathRun& run_;
  Evaluation all_;
  Journey first_;
  std::uint64_t orderings_;
  Shifts plain_shifts_;  ///< Before the random orderings.
  std::vector<std::vector<Bound>> first_bounds_;
  bool has_stopped_ = false;
  bool has_dead_end_ = false;
};

}  // namespace

std::optional<Evaluation> follow_paths(const PathRun& run) {
  running().route.begin({.is_explored = true});
  std::optional<Evaluation> first = run();
  if (!first || !first->findings.undecided_branch) return first;
  Explorer explorer(run, std::move(*first));
  const bool is_complete = explorer.follows_all();
  if (!is_complete) explorer.follow_some();
  return std::move(explorer).finish(is_complete);
}

}  // namespace errbound::detail
