#pragma once

// Large files are mapped, so that they cost neither a copy nor memory of the program's own. A
// mapping changes with its file, which an Array must not do, so only the command line maps.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace errbound::detail {

/// Turns mapping on. If a mapped file is then cut short, the program says so and exits.
void map_large_files(std::string_view program, int exit_code);

/// Throws Error if a file that is still mapped has been written since.
void require_mapped_files_unchanged();

/// A part of a file, to read.
class Mapping {
 public:
  /// Null if mapping is off, the part is small, or the system refuses.
  static std::shared_ptr<const Mapping> of(const std::string& origin, int descriptor,
                                           std::uint64_t offset, std::uint64_t count);

  /// It unmaps the pages at its end.
  Mapping(std::span<char> pages, std::size_t skipped) : pages_(pages), skipped_(skipped) {}
  ~Mapping();
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  std::string_view bytes() const { return {pages_.data() + skipped_, pages_.size() - skipped_}; }

 private:
  std::span<char> pages_;
  std::size_t skipped_;
};

}  // namespace errbound::detail
