#include "bench/bench.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>

#include <fmt/core.h>

namespace errbound::bench {
namespace {

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::string ratio_text(double ratio) {
  return ratio < 1 ? "1/" + three_digits(1 / ratio) : three_digits(ratio);
}

}  // namespace

std::string three_digits(double x) {
  return x >= 100 ? fmt::format("{:.0f}", x) : fmt::format("{:.3g}", x);
}

std::string time_text(double seconds) {
  if (seconds < 1e-3) return three_digits(seconds * 1e6) + " µs";
  return seconds < 1 ? three_digits(seconds * 1e3) + " ms" : three_digits(seconds) + " s";
}

std::size_t Bench::scaled(std::size_t count) const {
  return std::max<std::size_t>(std::llround(static_cast<double>(count) * scale_), 1);
}

std::vector<double> Bench::best_seconds(const std::vector<std::function<void()>>& works,
                                        double enough_seconds) {
  constexpr int most_rounds = 7;
  constexpr double least_seconds = 0.05;
  std::vector<double> best(works.size(), std::numeric_limits<double>::infinity());
  std::vector<double> spent(works.size());
  // A virtual machine may take far longer over memory that it has never touched.
  for (const auto& work : works) work();
  for (int round = 0; round < most_rounds; ++round) {
    for (std::size_t i = 0; i < works.size(); ++i) {
      // Short work is repeated, so that it does not only meet the caches that another left.
      for (double turn = 0; turn < least_seconds && spent[i] < enough_seconds;) {
        const double seconds = seconds_of(works[i]);
        best[i] = std::min(best[i], seconds);
        turn += seconds;
        spent[i] += seconds;
      }
    }
  }
  return best;
}

void Bench::print(const std::string& work, const std::string& ours, double our_seconds,
                  const std::string& peer, double peer_seconds) {
  fmt::print("| {} | {}: {} | {}: {} | {} |\n", work, ours, time_text(our_seconds), peer,
             time_text(peer_seconds), ratio_text(our_seconds / peer_seconds));
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): suites call it on their bench
void Bench::compare(const std::string& work, const Contender& ours,
                    const std::vector<Contender>& peers) const {
  std::vector works{ours.work};
  for (const Contender& peer : peers) works.push_back(peer.work);
  const std::vector<double> best = best_seconds(works);
  for (std::size_t i = 0; i < peers.size(); ++i) {
    print(work, ours.name, best[0], peers[i].name, best[i + 1]);
  }
}

}  // namespace errbound::bench
