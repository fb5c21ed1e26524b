#include "scoreboard/subject.hpp"

namespace errbound::scoreboard {
namespace {

Problem pose_scan(const Recipe& recipe, Source& source) {
  return {recipe, {recipe.size}, {{"x", source.rows(1, recipe.size), {recipe.size}}}};
}

/// Hillis and Steele's scan, as a warp does it.
template <std::floating_point F>
std::vector<F> scan_by_doubling(std::vector<F> x) {
  for (std::size_t reach = 1; reach < x.size(); reach *= 2) {
    for (std::size_t i = x.size() - 1; i >= reach; --i) x[i] += x[i - reach];
  }
  return x;
}

/// Each block is scanned by itself, and gets the total of those before it.
template <std::floating_point F>
std::vector<F> scan_loops(const Problem& problem, Machine<F>& machine) {
  std::vector<F> x = problem.array<F>("x");
  if (machine.style() == Style::pairwise) return scan_by_doubling(x);
  const std::size_t n = x.size();
  const std::size_t block = machine.style() == Style::serial ? n : block_length;
  if (machine.has(Bug::lost_term)) x.back() = 0;
  if (machine.has(Bug::lost_update)) x[n / 3] = 0;
  F carry = machine.has(Bug::doubled_term) ? x[0] : 0;
  for (std::size_t first = 0; first < n; first += block) {
    F running = 0;
    for (std::size_t i = first; i < std::min(first + block, n); ++i) {
      running = machine.add(running, machine.operand(x[i]));
      x[i] = machine.add(carry, running);
    }
    const bool is_lost = machine.has(Bug::lost_block) && first / block == n / 2 / block;
    if (!is_lost) carry = machine.add(carry, running);
  }
  return x;
}

}  // namespace

Subject scan_subject() {
  return {Kernel::scan, pose_scan,  scan_loops,
          scan_loops,   scan_loops, {Style::blocked, Style::serial, Style::pairwise},
          sum_bugs()};
}

}  // namespace errbound::scoreboard
