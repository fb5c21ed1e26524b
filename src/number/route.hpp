#pragma once

// Which way one run of a kernel goes at its undecided branches. docs/proofs/branches.md has the
// argument.

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>

#include <errbound/number/rules.hpp>

namespace errbound::detail {

/// With more undecided branches on one path, only some of the paths are followed.
inline constexpr std::size_t most_forks = 5;

/// By default, the reference's path.
struct Plan {
  static constexpr std::uint64_t upward = 1;
  static constexpr std::uint64_t downward = 2;

  /// Bit i leaves the reference's path at fork i.
  unsigned turns = 0;
  /// Instead, it settles all near ties by one order of the values. Beyond `downward` it is a seed.
  std::uint64_t ordering = 0;
  /// After so many undecided branches the run follows the reference, and later chance, so that a
  /// loop ends.
  std::uint64_t patience = 0;
  /// All paths will be followed, if they are few.
  bool is_explored = false;
};

/// What a run met.
struct Journey {
  std::uint64_t branches = 0;
  std::uint64_t forks = 0;    ///< The branches that no earlier one had settled.
  bool in_threads = false;    ///< So another run may meet them in another order.
  bool has_guess = false;     ///< One hangs together with another in a way that proves nothing.
  bool has_dead_end = false;  ///< One has a side that no plan takes.
};

class Route {
 public:
  void begin(const Plan& plan);
  void begin_again() { begin(Plan(plan_)); }
  bool take(Question question, bool reference, bool in_other_thread);
  void note_dead_end();
  /// The order of a near tie on this path, for an operation that does not branch.
  bool deems_less(const Identity& a, const Identity& b, bool reference) const;

  const Plan& plan() const { return plan_; }
  const Journey& journey() const { return journey_; }

 private:
  /// A fork's question, with only the orders that its answer leaves possible.
  struct Answered {
    Question question;
    bool is_turned = false;
  };

  std::span<const Answered> answered() const;
  std::optional<bool> proven(const Question& question) const;
  std::optional<bool> guessed(const Question& question, bool reference) const;
  bool by_ordering(const Question& question, bool reference) const;

  std::mutex mutex_;
  Plan plan_;
  Journey journey_;
  std::array<Answered, most_forks> answered_{};
};

/// The branch of an operation that gives one of two neighbouring whole numbers. Nothing if there
/// are more, or if it would turn an index negative.
std::optional<double> take_whole(Identity x, Unary operation, double lower, double upper,
                                 double reference);

}  // namespace errbound::detail
