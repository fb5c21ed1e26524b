#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <ostream>
#include <streambuf>
#include <string>
#include <string_view>

#include "cli/terminal/highlight.hpp"
#include "cli/terminal/progress.hpp"
#include "io/inert.hpp"

namespace errbound::cli {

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

}  // namespace errbound::cli
