#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "io/mapping.hpp"

namespace errbound::detail {

/// A part of a file, copied or mapped.
class FileBytes {
 public:
  FileBytes(std::string copy = {}) : copy_(std::move(copy)) {}
  FileBytes(std::shared_ptr<const Mapping> mapping) : mapping_(std::move(mapping)) {}

  std::string_view view() const { return mapping_ ? *mapping_ : copy_; }
  /// Null for a copy.
  const std::shared_ptr<const Mapping>& mapping() const { return mapping_; }

 private:
  std::string copy_;
  std::shared_ptr<const Mapping> mapping_;
};

}  // namespace errbound::detail
