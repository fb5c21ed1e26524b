#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/binary_array.hpp"
#include "io/input_file.hpp"

namespace errbound::detail {

/// A file of named arrays. It reads from an InputFile, which must outlive it.
class Archive {
 public:
  virtual ~Archive() = default;

  /// In the order of the file.
  virtual std::vector<std::string> names() const = 0;
  /// Throws Error if there is no such array, or if it is damaged.
  virtual StoredArray load(std::string_view name) const = 0;
};

bool is_zip(std::string_view start);
std::unique_ptr<Archive> open_npz(InputFile& file);

}  // namespace errbound::detail
