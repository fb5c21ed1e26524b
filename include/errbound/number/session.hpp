#pragma once

#include <cstdint>
#include <mutex>

#include <errbound/arithmetic/arithmetic.hpp>
#include <errbound/verify/environment.hpp>

namespace errbound::detail {

/// Whether tuned operations are tried before their twins. Only tests choose.
enum class Tuning : std::uint8_t { when_large, never, always };

/// What `Declared` and `Rounding::any` stand for.
struct Formats {
  Format compute = Format::f32;
  Format storage = Format::f32;
  Rounding direction = Rounding::nearest;
  /// Bounds every sum in `any` order as if it were a balanced tree. That is advice, not a proof.
  bool sums_as_trees = false;
  Tuning tuning = Tuning::when_large;

  // NOLINTNEXTLINE(modernize-use-nullptr,readability-implicit-bool-conversion): in generated code
  auto operator<=>(const Formats&) const = default;
};

/// What happened while a kernel ran.
struct Findings {
  bool undecided_branch = false;
  bool order_used = false;
  std::uint64_t longest_unordered_sum = 0;
  bool plain_arithmetic = false;  ///< See plain_watch.hpp.
};

/// Puts an arithmetic in force for one run of a kernel. It holds in every thread, so that it
/// reaches those that the kernel starts; runs therefore take turns.
class ERRBOUND_API Session {
 public:
  Session(const Arithmetic& arithmetic, Formats declared);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Throws the first Error that any thread met. Threads of OpenMP cannot throw it themselves.
  static Findings finish();

 private:
  SavedEnvironment environment_;
  std::unique_lock<std::mutex> turn_;
};

/// The same, for a run in balls.
class ERRBOUND_API BallSession {
 public:
  BallSession(const Arithmetic& arithmetic, Formats declared);
  ~BallSession();
  BallSession(const BallSession&) = delete;
  BallSession& operator=(const BallSession&) = delete;

  /// Whether balls suit this arithmetic, and all values so far.
  static bool serves();

 private:
  Session session_;
};

}  // namespace errbound::detail
