#include "cli/terminal/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>
#include <functional>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "number/meter.hpp"

namespace errbound::cli {
namespace {

std::mutex phase_mutex;
std::string phase_name;

std::string exchange_phase(std::string name) {
  const std::lock_guard lock(phase_mutex);
  return std::exchange(phase_name, std::move(name));
}

std::string current_phase() {
  const std::lock_guard lock(phase_mutex);
  return phase_name;
}

std::string activity_text(const std::string& phase, const detail::MeterReading& meter) {
  constexpr std::array<std::string_view, 6> passes{"working",
                                                   "proving the bound",
                                                   "trying a tree order",
                                                   "simulating typical rounding",
                                                   "replaying faults",
                                                   "running other number types"};
  std::string pass(passes[static_cast<std::size_t>(meter.pass)]);
  if (!phase.empty()) return meter.pass == detail::Pass::none ? phase : phase + ": " + pass;
  if (meter.pass == detail::Pass::none && meter.passes == 0) return "preparing";
  // These come many times over, and each fills the bar anew.
  if (meter.pass >= detail::Pass::replay) pass += fmt::format(", run {}", meter.passes + 1);
  return pass;
}

/// A bar that fills where the length of the pass is known, and otherwise a block that swings.
std::string bar_text(const detail::MeterReading& meter, std::size_t tenths) {
  constexpr std::size_t length = 20;
  std::string bar(length, ' ');
  const bool is_known =
      meter.pass != detail::Pass::none && meter.operations < meter.expected + meter.expected / 10;
  if (is_known) {
    const std::size_t percent = std::min<std::size_t>(100 * meter.operations / meter.expected, 99);
    std::fill_n(bar.begin(), percent * length / 100, '#');
    return fmt::format("[{}] {:2}%", bar, percent);
  }
  constexpr std::size_t swing = length - 3;
  const std::size_t step = tenths % (2 * swing);
  bar.replace(std::min(step, 2 * swing - step), 3, "<=>");
  if (meter.pass == detail::Pass::none) return fmt::format("[{}]", bar);
  return fmt::format("[{}] {:.1f}M operations", bar, static_cast<double>(meter.operations) / 1e6);
}

/// A line that wrapped could not be erased.
std::size_t usable_columns() {
  winsize size{};
  return (::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80) - 1;
}

bool is_background_job() {
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != ::getpgrp();
}

}  // namespace

Phase::Phase(std::string name) : outer_(exchange_phase(std::move(name))) {}
Phase::~Phase() { exchange_phase(std::move(outer_)); }

ProgressBar::ProgressBar() : watcher_(std::bind_front(&ProgressBar::watch, this)) {
  detail::meter_is_on = true;
}

ProgressBar::~ProgressBar() { detail::meter_is_on = false; }

void ProgressBar::make_way() {
  const std::lock_guard lock(mutex_);
  erase();
  has_output_ = true;
  quiet_since_ = Clock::now();
}

void ProgressBar::watch(const std::stop_token& stop) {
  const auto has_ended = [&stop] { return stop.stop_requested(); };
  std::unique_lock lock(mutex_);
  while (!timer_.wait_for(lock, stop, std::chrono::milliseconds(100), has_ended)) refresh();
  erase();
}

void ProgressBar::refresh() {
  const detail::MeterReading meter = detail::read_meter();
  const std::string phase = current_phase();
  const Clock::time_point now = Clock::now();
  if (meter.pass == detail::Pass::none && phase.empty()) {
    // The program may be waiting for someone who types its input, or who pages through its output.
    const bool awaits_input = meter.passes == 0 && std::clock() < CLOCKS_PER_SEC / 10;
    if (awaits_input) start_ = quiet_since_ = now;
    if (has_output_) return erase();
  }
  if (now - quiet_since_ < std::chrono::seconds(1) || is_background_job()) return;
  const auto tenths = static_cast<std::size_t>((now - start_) / std::chrono::milliseconds(100));
  std::string line = fmt::format("{:3} s {} {}", tenths / 10, activity_text(phase, meter),
                                 bar_text(meter, tenths));
  line.resize(std::min(line.size(), usable_columns()));
  std::fputs(fmt::format("\r{}\033[K", line).c_str(), stderr);
  is_shown_ = true;
}

void ProgressBar::erase() {
  if (std::exchange(is_shown_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace errbound::cli
