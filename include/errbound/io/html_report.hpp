#pragma once

// A report as one HTML page, which has no script and loads nothing.

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include <errbound/attributes.hpp>
#include <errbound/verify/report.hpp>
#include <errbound/verify/result.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound {

/// What a page is about. All of it is plain text.
struct Caption {
  struct Fact {
    std::string label;
    std::string text;
  };

  std::string title{};
  std::vector<Fact> facts{};  ///< Such as the device, or the names of the input files.
};

/// The report is the one that these results got against this tolerance. Throws Error if they do
/// not fit it, or each other.
ERRBOUND_API std::string to_html(const Tolerance& tolerance, std::span<const Result> results,
                                 const Report& report, const Caption& caption = {});

/// Also throws Error, and leaves an old file whole, if the file cannot be written.
ERRBOUND_API void write_html(const std::filesystem::path& path, const Tolerance& tolerance,
                             std::span<const Result> results, const Report& report,
                             const Caption& caption = {});

inline std::string to_html(const Tolerance& tolerance, const Result& result, const Report& report,
                           const Caption& caption = {}) {
  return to_html(tolerance, std::span(&result, 1), report, caption);
}

inline void write_html(const std::filesystem::path& path, const Tolerance& tolerance,
                       const Result& result, const Report& report, const Caption& caption = {}) {
  write_html(path, tolerance, std::span(&result, 1), report, caption);
}

}  // namespace errbound
