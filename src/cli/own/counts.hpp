#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <errbound/command_line/parameters.hpp>

#include "cli/inputs.hpp"

namespace errbound::cli {

using DeclaredExtents = std::span<const detail::DeclaredExtent>;

bool is_input_array(detail::Role role);
/// Of reals, not of integers.
bool is_real_array(detail::Role role);

/// "m by 3".
std::string extents_text(DeclaredExtents extents);

/// The extents of a user's kernel: as given, or else as the shapes of the given arrays have them.
/// It refers to the inputs.
class Counts {
 public:
  /// Throws Error if an array does not fit its declaration.
  Counts(std::span<const detail::Declaration> arguments, const Inputs& inputs);

  std::optional<std::size_t> known(const detail::DeclaredExtent& extent) const;

  /// These throw Error if a count has no value.
  std::size_t value(std::string_view name) const;
  Shape shape(std::string_view array, DeclaredExtents extents) const;

 private:
  struct Settled {
    std::size_t value;
    std::string source;  ///< Empty if it was given.
  };

  void settle(const detail::Declaration& array, const Shape& shape);
  bool settle_flat(const detail::Declaration& array);
  [[noreturn]] void refuse_shape(const detail::Declaration& array) const;

  const Inputs& inputs_;
  std::map<std::string, Settled, std::less<>> settled_;
};

}  // namespace errbound::cli
