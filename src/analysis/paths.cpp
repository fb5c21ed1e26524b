// Runs a kernel along each of its paths, or along some of them. docs/branches.md has the argument.

#include <algorithm>
#include <bit>
#include <cmath>
#include <exception>
#include <utility>
#include <vector>

#include <errbound/analysis/analyze.hpp>

#include "analysis/hull.hpp"
#include "number/running.hpp"
#include "rules/nearest.hpp"

namespace errbound::detail {
namespace {

/// A guess: the paths that were not followed move an element at most so many times as far as those
/// that were.
constexpr double further_paths = 4;

class Explorer {
 public:
  Explorer(const PathRun& run, Evaluation first)
      : run_(run), all_(std::move(first)), first_(running().route.journey()) {
    for (const Gathered& own : all_.outputs) first_bounds_.push_back(own.output.bounds);
    has_dead_end_ = first_.has_dead_end;
  }

  /// Claim: a path is fixed by the forks at which it leaves the reference's outcome. Each set of
  /// those is reached once, from the set without its last fork.
  bool follows_all() { return follows_all_after(0, first_); }

  void follow_some(std::uint64_t orderings) {
    for (std::uint64_t own = 1; own <= orderings && !has_stopped_ && !has_dead_end_; ++own) {
      follow({.ordering = own});
    }
  }

  std::optional<Evaluation> finish(bool is_complete) && {
    if (has_stopped_) return std::nullopt;
    all_.findings.undecided_branch = !is_complete;
    all_.findings.has_forked = true;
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
      widen(all_.outputs[i].output, other->outputs[i].output);
      all_.outputs[i].flags |= other->outputs[i].flags;
    }
    all_.findings = other->findings;  // A Session adds them up.
    return true;
  }

  void add_leeways() {
    const DefaultEnvironment environment;
    const auto moved = [](double from, double to) { return from == to ? 0 : std::fabs(to - from); };
    for (std::size_t k = 0; k < all_.outputs.size(); ++k) {
      Output& output = all_.outputs[k].output;
      output.leeway.note = "a path that was not followed could explain it";
      for (std::size_t i = 0; i < output.bounds.size(); ++i) {
        const Bound& first = first_bounds_[k][std::min(i, first_bounds_[k].size() - 1)];
        output.leeway.reaches.push_back(
            further_paths * std::max(moved(first.lo, output[i].lo), moved(first.hi, output[i].hi)));
      }
    }
  }

  const PathRun& run_;
  Evaluation all_;
  Journey first_;
  std::vector<std::vector<Bound>> first_bounds_;
  bool has_stopped_ = false;
  bool has_dead_end_ = false;
};

}  // namespace

std::optional<Evaluation> follow_paths(const PathRun& run, std::uint64_t orderings) {
  running().route.begin({.is_explored = true});
  std::optional<Evaluation> first = run();
  if (!first || !first->findings.undecided_branch) return first;
  Explorer explorer(run, std::move(*first));
  const bool is_complete = explorer.follows_all();
  if (!is_complete) explorer.follow_some(orderings);
  return std::move(explorer).finish(is_complete);
}

}  // namespace errbound::detail
