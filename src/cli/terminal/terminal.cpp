#include "cli/terminal/terminal.hpp"

#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <mutex>
#include <optional>
#include <string_view>
#include <system_error>

#include "cli/terminal/progress.hpp"
#include "io/message.hpp"

namespace errbound::cli {
namespace {

enum class Treatment : std::uint8_t { verbatim, inert, coloured };

/// Stands between a stream and its buffer. A user's kernel may write from several threads.
class StreamFilter : public std::streambuf {
 public:
  StreamFilter(std::ostream& stream, Treatment treatment, std::optional<ProgressBar>& bar)
      : stream_(stream), sink_(*stream.rdbuf(this)), treatment_(treatment), bar_(bar) {}
  ~StreamFilter() override {
    pass_on_line("");
    stream_.rdbuf(&sink_);
  }
  StreamFilter(const StreamFilter&) = delete;
  StreamFilter& operator=(const StreamFilter&) = delete;

 private:
  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    const std::lock_guard lock(mutex_);
    std::string_view rest(bytes, static_cast<std::size_t>(count));
    if (treatment_ == Treatment::verbatim) return pass_on(rest) ? count : 0;
    for (std::size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
      line_ += rest.substr(0, end);
      rest.remove_prefix(end + 1);
      if (!pass_on_line("\n")) return 0;
    }
    line_ += rest;
    return count;
  }

  int_type overflow(int_type c) override {
    if (c == traits_type::eof()) return traits_type::not_eof(c);
    const char byte = traits_type::to_char_type(c);
    return xsputn(&byte, 1) == 1 ? c : traits_type::eof();
  }

  int sync() override {
    const std::lock_guard lock(mutex_);
    return pass_on_line("") ? sink_.pubsync() : -1;
  }

  bool pass_on_line(std::string_view ending) {
    std::string text = detail::inert(line_);
    line_.clear();
    if (treatment_ == Treatment::coloured) text = highlighted(text);
    return pass_on(text.append(ending));
  }

  bool pass_on(std::string_view bytes) {
    if (bytes.empty()) return true;
    if (bar_) bar_->make_way();
    const auto count = static_cast<std::streamsize>(bytes.size());
    return sink_.sputn(bytes.data(), count) == count;
  }

  std::ostream& stream_;
  std::streambuf& sink_;
  Treatment treatment_;
  std::optional<ProgressBar>& bar_;
  std::mutex mutex_;
  std::string line_;
};

std::string_view environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

int in_terminal(const std::function<int()>& work) {
  std::optional<ProgressBar> bar;
  std::optional<StreamFilter> out;
  std::optional<StreamFilter> error;
  const std::string_view kind = environment_variable("TERM");
  const bool takes_escapes = !kind.empty() && kind != "dumb";
  const bool wants_colour = takes_escapes && environment_variable("NO_COLOR").empty();
  if (::isatty(STDERR_FILENO) != 0) {
    try {
      if (takes_escapes) bar.emplace();
    } catch (const std::system_error&) {
      // Without a thread to spare, the work goes on without a bar.
    }
    error.emplace(std::cerr, Treatment::inert, bar);
  }
  if (::isatty(STDOUT_FILENO) != 0) {
    out.emplace(std::cout, wants_colour ? Treatment::coloured : Treatment::inert, bar);
  } else if (bar) {
    // The other end of a pipe may write to the same terminal.
    out.emplace(std::cout, Treatment::verbatim, bar);
  }
  return work();
}

}  // namespace errbound::cli
