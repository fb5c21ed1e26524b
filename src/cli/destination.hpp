#pragma once

// An analysis may take long, so a file that should not be written is refused before it.

#include <filesystem>
#include <string>
#include <string_view>

#include <errbound/error.hpp>

#include "cli/options.hpp"
#include "io/message.hpp"

namespace errbound::cli {

/// Whether a word of the command line names the file, by any path or link. A name may follow `=` or
/// a comma, and may end at a comma or a colon.
inline bool names_file(std::string_view word, const std::filesystem::path& file) {
  for (std::size_t start = 0; start < word.size(); ++start) {
    if (start > 0 && word[start - 1] != '=' && word[start - 1] != ',') continue;
    for (std::size_t end = start + 1; end <= word.size(); ++end) {
      if (end < word.size() && word[end] != ':' && word[end] != ',') continue;
      const std::string_view name = word.substr(start, end - start);
      std::error_code no_file;
      if (std::filesystem::equivalent(name == "-" ? "/dev/stdin" : name, file, no_file))
        return true;
    }
  }
  return false;
}

/// Inputs and outputs are easily mixed up, and a result may have taken hours.
inline void require_no_input(const Options& options, std::string_view option,
                             const std::filesystem::path& file) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) return;
  std::vector<std::string> words{options.table,
                                 options.kernel,
                                 options.profile.value_or(""),
                                 options.versus.value_or(""),
                                 options.reference.value_or(""),
                                 options.approximation.value_or("")};
  for (const auto* more :
       {&options.inputs, &options.parameters, &options.results, &options.earlier_states}) {
    words.insert(words.end(), more->begin(), more->end());
  }
  for (const std::string& word : words) {
    if (!names_file(word, file)) continue;
    throw Error(std::string(option) + " " + detail::printable(file.string()) +
                ": this would replace an input, " + detail::printable(word));
  }
}

/// For the file that -o names.
inline void require_destination(const Options& options) {
  const std::filesystem::path directory = std::filesystem::path(options.destination).parent_path();
  std::error_code ignored;
  if (!directory.empty() && !std::filesystem::is_directory(directory, ignored)) {
    throw Error("-o: there is no directory " + detail::quote(directory.string(), 400));
  }
  require_no_input(options, "-o", options.destination);
}

}  // namespace errbound::cli
