#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <thread>
#include <utility>

#include <errbound/verify/environment.hpp>

namespace errbound::detail::tuned {

/// While it lives, it counts the terms of the runs that this thread starts. It reports them a few
/// times a second, and in this thread alone. A report that throws ends the run.
class Progress {
 public:
  explicit Progress(std::function<void(std::uint64_t terms)> report)
      : report_(std::move(report)), outer_(std::exchange(innermost_, this)) {}
  ~Progress() { innermost_ = outer_; }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Null if there is none.
  static Progress* of_this_thread() { return innermost_; }

  void add(std::uint64_t terms) {
    terms_ += terms;
    if (std::this_thread::get_id() != thread_ || Clock::now() < due_) return;
    const DefaultEnvironment environment;
    report_(terms_);
    due_ = Clock::now() + interval;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds interval{200};
  static inline thread_local Progress* innermost_ = nullptr;

  std::function<void(std::uint64_t)> report_;
  Progress* outer_;
  std::thread::id thread_ = std::this_thread::get_id();
  Clock::time_point due_ = Clock::now() + interval;
  std::atomic<std::uint64_t> terms_ = 0;
};

}  // namespace errbound::detail::tuned
