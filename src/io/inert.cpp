#include "io/inert.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

#include "io/message.hpp"

namespace errbound::detail {
namespace {

/// The length of the control character beyond ASCII at the start of valid UTF-8, or 0.
std::size_t wide_control_length(std::string_view text) {
  struct Range {
    std::string_view first;
    std::string_view last;
  };
  // C1 controls; line separators, embeddings and overrides; isolates. UTF-8 sorts as its code
  // points. NOLINTBEGIN(misc-misleading-bidirectional): these are the characters to find
  constexpr std::array<Range, 3> controls{{{"\xc2\x80", "\xc2\x9f"},
                                           {"\xe2\x80\xa8", "\xe2\x80\xae"},
                                           {"\xe2\x81\xa6", "\xe2\x81\xa9"}}};
  // NOLINTEND(misc-misleading-bidirectional)
  for (const Range& range : controls) {
    const std::string_view start = text.substr(0, range.first.size());
    if (range.first.compare(start) <= 0 && start.compare(range.last) <= 0) return start.size();
  }
  return 0;
}

}  // namespace

std::string inert(std::string_view text) {
  const std::string valid = printable(text);
  std::string result;
  for (std::string_view rest = valid; !rest.empty();) {
    const std::size_t length = wide_control_length(rest);
    result += length == 0 ? rest.front() : '?';
    rest.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

}  // namespace errbound::detail
