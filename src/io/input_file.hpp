#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/mapping.hpp"

namespace errbound::detail {

inline constexpr std::string_view standard_input_name = "-";

/// The bytes of a file or a pipe. Of a file, only the parts that are asked for are read.
/// Every member throws Error, naming the file, if it cannot be read.
class InputFile {
 public:
  /// Holds any header of a .npy file.
  static constexpr std::size_t start_size = 1 << 17;

  explicit InputFile(const std::filesystem::path& path);
  /// Bytes that are in memory already.
  InputFile(std::string origin, std::string bytes);

  /// The name for messages.
  const std::string& origin() const { return origin_; }

  /// Enough to tell the kind of a file, which may be huge or endless. It is never empty, and is
  /// valid until another member is called.
  std::string_view start() const { return std::string_view(held_).substr(0, start_size); }

  /// Reads a pipe to its end.
  std::uint64_t size();

  /// Reads no more of a pipe than it takes to tell.
  bool is_longer_than(std::uint64_t count);

  /// The part must lie within size().
  std::string read(std::uint64_t offset, std::uint64_t count);
  /// The same, but a large part may be mapped.
  FileBytes part(std::uint64_t offset, std::uint64_t count);

  /// All of a file that must be text.
  std::string_view text();

  /// For libraries that seek by themselves. A pipe has none.
  std::optional<int> descriptor() const;
  /// All of a file that has no descriptor.
  std::string_view piped_bytes();

 private:
  void read_start();
  /// Stops at the end of the file, or soon after `count` bytes are held.
  void hold(std::uint64_t count);
  [[noreturn]] void refuse(int error_number) const;

  std::string origin_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> opened_{nullptr, std::fclose};
  std::FILE* file_ = nullptr;  ///< The opened one, or standard input.
  std::optional<std::uint64_t> seekable_size_;
  std::string held_;
};

}  // namespace errbound::detail
