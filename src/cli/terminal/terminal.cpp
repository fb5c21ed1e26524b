#include "cli/terminal/terminal.hpp"

#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <optional>
#include <string_view>
#include <system_error>

#include "cli/terminal/progress.hpp"
#include "cli/terminal/stream_filter.hpp"

namespace errbound::cli {
namespace {

std::string_view environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

struct Terminal::Parts {
  std::optional<ProgressBar> bar;
  std::optional<StreamFilter> out;
  std::optional<StreamFilter> error;
};

Terminal::Terminal() : parts_(std::make_unique<Parts>()) {
  const std::string_view kind = environment_variable("TERM");
  const bool takes_escapes = !kind.empty() && kind != "dumb";
  const bool wants_colour = takes_escapes && environment_variable("NO_COLOR").empty();
  if (::isatty(STDERR_FILENO) != 0) {
    try {
      if (takes_escapes) parts_->bar.emplace();
    } catch (const std::system_error&) {
      // Without a thread to spare, the work goes on without a bar.
    }
    parts_->error.emplace(std::cerr, Treatment::inert, parts_->bar);
  }
  if (::isatty(STDOUT_FILENO) != 0) {
    parts_->out.emplace(std::cout, wants_colour ? Treatment::coloured : Treatment::inert,
                        parts_->bar);
  } else if (parts_->bar) {
    // The other end of a pipe may write to the same terminal.
    parts_->out.emplace(std::cout, Treatment::verbatim, parts_->bar);
  }
}

Terminal::~Terminal() = default;

}  // namespace errbound::cli
