#pragma once

// Times errbound beside its peers, and prints the ratios.

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace errbound::bench {

/// A limit on errbound's time over the peer's.
struct Target {
  static Target at_most(double times) { return {times}; }
  static Target faster_by(double times) { return {1 / times}; }

  double ratio;
};

struct Contender {
  std::string name;
  /// All of it is timed, so prepare the inputs before.
  std::function<void()> work;
};

struct Peer : Contender {
  std::optional<Target> target{};
};

class Bench {
 public:
  Bench(int threads, double scale) : threads_(threads), scale_(scale) {}

  /// OpenMP and the BLAS are set to this many, for errbound and for the peers alike.
  int threads() const { return threads_; }
  /// A count that the work is in proportion to, at this run's scale.
  std::size_t scaled(std::size_t count) const;

  /// Runs all in turn, again and again, and prints a row for each peer from the best times.
  void compare(const std::string& work, const Contender& ours,
               const std::vector<Peer>& peers) const;
  /// The row for all threads against one.
  void compare_threads(const std::string& work, const Contender& ours) const;
  /// For a peer that another process has timed.
  static void print(const std::string& work, const std::string& ours, double our_seconds,
                    const std::string& peer, double peer_seconds, std::optional<Target> target);
  static std::vector<double> best_seconds(const std::vector<std::function<void()>>& works);

 private:
  int threads_;
  double scale_;
};

void use_threads(int count);

/// Keeps the compiler from dropping the work that gave it.
template <class T>
void keep(const T& result) {
  __asm__ volatile("" : : "r"(&result) : "memory");
}

using Suite = void (*)(const Bench&);

/// Each source adds its suite, in the initialiser of a static variable.
bool add_suite(const char* name, Suite suite);

}  // namespace errbound::bench
