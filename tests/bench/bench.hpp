#pragma once

// Times errbound beside its peers, and prints the ratios.

#include <cstddef>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace errbound::bench {

struct Contender {
  std::string name;
  /// All of it is timed, so prepare the inputs before.
  std::function<void()> work;
};

class Bench {
 public:
  Bench(double scale, std::set<std::string> rows) : scale_(scale), rows_(std::move(rows)) {}

  /// Rows that the command line names replace the default ones.
  bool wants(const std::string& row, bool by_default = true) const {
    return rows_.empty() ? by_default : rows_.contains(row);
  }
  double scale() const { return scale_; }
  /// A count that the work is in proportion to, at this run's scale.
  std::size_t scaled(std::size_t count) const;

  /// Runs all in turn, again and again, and prints a row for each peer from the best times.
  void compare(const std::string& work, const Contender& ours,
               const std::vector<Contender>& peers) const;
  /// For a peer that another process has timed.
  static void print(const std::string& work, const std::string& ours, double our_seconds,
                    const std::string& peer, double peer_seconds);
  static std::vector<double> best_seconds(const std::vector<std::function<void()>>& works,
                                          double enough_seconds = 3);

 private:
  double scale_;
  std::set<std::string> rows_;
};

std::string three_digits(double x);
std::string time_text(double seconds);

/// Keeps the compiler from dropping the work that gave it.
template <class T>
void keep(const T& result) {
  __asm__ volatile("" : : "r"(&result) : "memory");
}

using Suite = void (*)(const Bench&);

/// Each source adds its suite, in the initialiser of a static variable.
bool add_suite(const char* name, Suite suite,
               const char* head = "| Work | errbound | Peer | Ratio |");

}  // namespace errbound::bench
