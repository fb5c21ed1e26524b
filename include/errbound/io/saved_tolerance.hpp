#pragma once

// A Tolerance in a file, for checks at another time or place. docs/reference/tables.md defines the
// format.

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <errbound/attributes.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound {

/// The newest version of the format that this library reads, and the one that it writes.
inline constexpr int table_version = 1;

/// Tells one input from another. It guards against accidents, not against forgery.
struct InputDigest {
  std::string name;
  Shape shape;
  Format format = Format::f64;  ///< To which the values were rounded.
  std::uint32_t crc32 = 0;      ///< Of the values as little-endian doubles, all NaNs alike.
  std::string origin{};         ///< The file's name or the number's text, for reports.

  bool operator==(const InputDigest&) const = default;
};

/// `values` are row-major, and already rounded to `format`.
ERRBOUND_API InputDigest digest_input(std::string name, std::span<const double> values, Shape shape,
                                      Format format);

/// What a tolerance was computed from.
struct Provenance {
  std::string kernel{};
  std::vector<InputDigest> inputs{};
  /// How the inputs were read, where they have another reading.
  std::vector<std::string> notes{};

  bool operator==(const Provenance&) const = default;
};

struct SavedTolerance {
  Tolerance tolerance;
  Provenance provenance;
  std::string written_by;  ///< Such as "errbound 0.1.0".
};

/// Writes a safetensors file. Every number is kept bit for bit, and bytes of text that are not
/// UTF-8 become U+FFFD. Throws Error, and leaves an old file whole, if it cannot be written.
ERRBOUND_API void save_tolerance(const std::filesystem::path& path, const Tolerance& tolerance,
                                 const Provenance& provenance = {});

/// Throws Error if the file is damaged, is no table, or has a newer version. "-" is standard input.
ERRBOUND_API SavedTolerance load_table(const std::filesystem::path& path);

/// The same without the provenance. If that names inputs, a rejection says which they are.
ERRBOUND_API Tolerance load_tolerance(const std::filesystem::path& path);

/// Writes a C++ header that defines `errbound::Tolerance NAME_tolerance()`. It needs only the
/// headers of `check`, and no library. By default the name is that of the file, made an identifier.
/// Returns the function's name.
ERRBOUND_API std::string save_tolerance_header(const std::filesystem::path& path,
                                               const Tolerance& tolerance,
                                               const Provenance& provenance = {},
                                               std::string_view name = {});

}  // namespace errbound
