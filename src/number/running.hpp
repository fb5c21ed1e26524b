#pragma once

// All that one run of a kernel puts in force and finds, and how a thread finds its run.
//
// The thread that has the Session knows it. Any other is a guest, and takes the first of:
//   1. the analysis whose kernel started it, or whose OpenMP team it is in;
//   2. the one open analysis, which adopts all other threads;
//   3. none.
// That is only a guess, since a pool's thread may work for anyone. Values check it, by their Owner.
//
// Claim: no analysis keeps a run in which a value went to or from a thread that guessed wrong. A
// thread that reads the value of another running analysis spoils that run. So does a value that
// reaches an analysis from a guest which, meanwhile, took itself to be elsewhere. A spoiled run is
// repeated, with the analysis open.

#include <atomic>
#include <concepts>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <errbound/number/ball.hpp>

#include "number/route.hpp"

namespace errbound::detail {

struct Setting;
class Recording;
struct ReplayState;
class Tape;

/// An Owner is the id of an analysis, which is a multiple of 4, with these bits.
inline constexpr Owner by_guest = 1;
inline constexpr Owner by_outsider = 2;  ///< The id is then that of the latest analysis.

struct Analysis {
  /// Room for TermLog's marks.
  static constexpr std::size_t mark_count = std::size_t{1} << 20;

  explicit Analysis(const Setting& given) : setting(given) {}

  bool is_in_balls() const { return balls.load()->stamp != no_ball_stamp; }
  /// The run must be repeated. Balls would not fare better in a third one.
  void spoil() { (is_open && is_in_balls() ? balls_gave_out : is_spoiled) = true; }

  const Setting& setting;
  std::atomic<Owner> id{0};  ///< A new one for each run; 0 once the Session has ended.
  std::atomic<bool> is_open{false};
  std::atomic<bool> is_spoiled{false};
  int repeats = 0;

  // Any thread of the kernel may write these.
  std::atomic<bool> undecided_branch{false};
  std::atomic<bool> order_used{false};
  std::atomic<bool> plain_arithmetic{false};
  std::atomic<bool> is_watching{false};
  std::atomic<bool> has_plain_value{false};
  std::atomic<std::uint64_t> longest_unordered_sum{0};
  std::atomic<int> compensations{0};
  std::atomic<std::uint32_t> serials{0};

  // These need the lock of Analyses.
  std::optional<std::string> refusal;
  std::vector<std::string> assumptions;
  std::vector<Owner> earlier;  ///< The analyses that were running when this run began.
  int inherited_mark = 0;

  // What only some number types need.
  std::atomic<bool> plain_sums_follow_order{false};
  BallSetting own_balls;
  std::atomic<BallSetting*> balls{&own_balls};
  std::atomic<bool> balls_gave_out{false};
  std::atomic<bool> balls_are_coarse{false};  ///< Sets might decide what they did not.
  std::atomic<bool> balls_jumped{false};      ///< They took a jump as a branch.
  std::atomic<bool> has_narrow_balls{false};
  std::atomic<Tape*> tape{nullptr};
  std::atomic<ReplayState*> replay{nullptr};
  std::atomic<Recording*> recording{nullptr};
  std::atomic<std::uint64_t>* marks = nullptr;
  std::function<void()> before_repeat;

  /// Apart from the rest, which the threads only read.
  alignas(64) Route route;
};

/// Those that are running.
struct Analyses {
  std::mutex mutex;
  std::condition_variable one_ended;
  std::vector<std::shared_ptr<Analysis>> all;
  std::vector<std::atomic<std::uint64_t>*> spare_marks;
};
Analyses& analyses();

/// Needs the lock.
template <std::predicate<const Analysis&> Test>
std::shared_ptr<Analysis> find_analysis(const Test& test) {
  for (const std::shared_ptr<Analysis>& analysis : analyses().all) {
    if (test(*analysis)) return analysis;
  }
  return nullptr;
}

template <std::totally_ordered V>
void raise_to(std::atomic<V>& most, V value) {
  V known = most.load(std::memory_order_relaxed);
  while (value > known && !most.compare_exchange_weak(known, value)) {
  }
}

/// This thread's analysis, and what it writes into its values. A guest has them for one operation.
struct Place {
  Analysis* analysis = nullptr;
  Owner owner = 0;
};
inline thread_local constinit Place this_place;

Place place_of_guest();

/// Outside all analyses, it is a stand-in with the default arithmetic.
inline Analysis& running() {
  return this_place.analysis != nullptr ? *this_place.analysis : *place_of_guest().analysis;
}

/// Null outside all analyses.
Analysis* running_analysis();

/// The next run of this thread's Session follows another path.
void begin_path(const Plan& plan);

/// Which way the running Recording goes.
bool take_recorded_branch(const Question& question);

/// For an undecided branch at which only the reference's side is followed. Outside an analysis, it
/// throws Error.
void note_undecided_branch();

/// Makes one of the library's own workers a thread of an analysis that outlives this scope.
class Joined {
 public:
  explicit Joined(Analysis* analysis) {
    if (analysis != nullptr) this_place = {analysis, analysis->id.load(std::memory_order_relaxed)};
  }
  ~Joined() { this_place = before_; }
  Joined(const Joined&) = delete;
  Joined& operator=(const Joined&) = delete;

 private:
  Place before_ = this_place;
};

/// Keeps a guest in one analysis for one operation.
class Visit {
 public:
  Visit() {
    if (is_guest_) this_place = place_of_guest();
  }
  ~Visit() {
    if (is_guest_) this_place = {};
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;

 private:
  bool is_guest_ = this_place.analysis == nullptr;
};

void meet_foreign(Owner owner);

/// An operation reads a value of this owner. It needs a Visit, which it may move elsewhere.
inline void meet(Owner owner) {
  if (owner != 0 && (owner ^ this_place.owner) > by_guest) meet_foreign(owner);
}

}  // namespace errbound::detail
