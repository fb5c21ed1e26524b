#pragma once

// The NAME=VALUE words of a kernel in a source file, and of its reference.

#include <span>

#include "cli/inputs.hpp"
#include "cli/options.hpp"
#include "source/argument.hpp"

namespace errbound::cli {

/// One value, for the parameters that have any of its names.
struct GivenValue {
  std::vector<std::string> names;
  source::Argument::Role role = source::Argument::Role::data;
  Shape shape{};
  std::optional<Format> format{};  ///< Of its file, or as it was stated.
  std::optional<Array> array{};
  bool is_drawn = false;
  bool is_list = false;  ///< As 1,2,3 is. It was typed, so no printer has cut its digits.
  std::vector<source::Record> records{};  ///< Of those parameters. It is rounded alike for all.
  /// The narrowest format among them.
  std::optional<Format> narrowest{};
  std::optional<detail::Box> box{};  ///< The range from which it was drawn, if all of that counts.
};

/// Throws Error for a name that no program has, and for a parameter that has no value. But in a
/// table's row of some size, such a parameter of numbers is drawn: one of them, or so many.
std::vector<GivenValue> read_arguments(const Options& options,
                                       std::span<const source::Program> programs,
                                       std::optional<std::uint64_t> size);

/// As DIRECTORY/NAME.npy, unless that is an input.
void save_array(const Options& options, std::string_view option,
                const std::filesystem::path& directory, const std::string& name,
                std::span<const double> values, const Shape& shape, Format format);

/// Draws the values that are to be drawn, in at most this format.
void draw_arguments(std::vector<GivenValue>& all, const Options& options, Format storage,
                    bool keeps_ranges);

/// `inputs` has each array under its first name.
std::vector<source::Argument> arguments_for(const source::Program& program,
                                            const std::vector<GivenValue>& all,
                                            const Inputs& inputs, Format storage);

}  // namespace errbound::cli
