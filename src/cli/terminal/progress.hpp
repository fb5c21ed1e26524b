#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace errbound::cli {

/// Names what the program is doing, for one scope. It does nothing unless there is a bar.
class Phase {
 public:
  explicit Phase(std::string name);
  ~Phase();
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;

 private:
  std::string outer_;
};

/// A line on standard error, which must be a terminal. It appears after a second of work.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// Erases the line before other output, and keeps it away for a second.
  void make_way();

 private:
  using Clock = std::chrono::steady_clock;

  void watch(const std::stop_token& stop);
  void refresh();
  void erase();

  std::mutex mutex_;
  std::condition_variable_any timer_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point quiet_since_ = start_;
  bool is_shown_ = false;
  bool has_output_ = false;
  std::jthread watcher_;  ///< Last, so that it ends before the rest does.
};

}  // namespace errbound::cli
