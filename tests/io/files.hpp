#pragma once

#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

#include <errbound/error.hpp>
#include <errbound/io/array.hpp>

#include "support/messages.hpp"

namespace errbound::io_test {

using test::check_has;
using test::error_of;

inline std::filesystem::path data_file(const std::string& name) {
  return std::filesystem::path(ERRBOUND_TEST_DATA) / name;
}

inline std::string bytes_of(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

/// A file that exists for one scope.
class ScratchFile {
 public:
  explicit ScratchFile(std::string_view bytes) { std::ofstream(path_, std::ios::binary) << bytes; }
  ~ScratchFile() {
    std::error_code ignored;
    std::filesystem::remove(path_, ignored);
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("errbound-scratch-" + std::to_string(getpid()));
};

inline Array read_contents(std::string_view bytes) { return read_array(ScratchFile(bytes).path()); }

/// The refusal must be one line that names the file, the place and the cause.
inline void check_refused(std::string_view bytes, const std::string& place,
                          const std::string& cause) {
  const std::string contents(bytes.substr(0, 200));
  CAPTURE(contents);
  const ScratchFile file(bytes);
  const std::string message = error_of([&] { read_array(file.path()); });
  check_has(message, file.path().string() + (place.empty() ? ": " : ", " + place));
  check_has(message, cause);
  CHECK(message.find('\n') == std::string::npos);
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

}  // namespace errbound::io_test
