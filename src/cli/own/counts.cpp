#include "cli/own/counts.hpp"

#include <set>
#include <vector>

#include <fmt/core.h>

namespace errbound::cli {

bool is_real_array(detail::Role role) {
  return role == detail::Role::array || role == detail::Role::tensor ||
         role == detail::Role::pointer;
}

bool is_input_array(detail::Role role) {
  return is_real_array(role) || role == detail::Role::integers;
}

std::string extents_text(DeclaredExtents extents) {
  if (extents.empty()) return "one number";
  std::string text;
  for (const detail::DeclaredExtent& extent : extents) {
    if (!text.empty()) text += " by ";
    const auto* name = std::get_if<std::string>(&extent);
    text += name != nullptr ? *name : std::to_string(std::get<std::int64_t>(extent));
  }
  return text + " elements";
}

Counts::Counts(std::span<const detail::Declaration> arguments, const Inputs& inputs)
    : inputs_(inputs) {
  for (const detail::Declaration& argument : arguments) {
    for (const detail::DeclaredExtent& extent : argument.extents) {
      const auto* name = std::get_if<std::string>(&extent);
      if (name != nullptr && inputs.has(*name)) settled_[*name] = {inputs.count(*name, 1), {}};
    }
  }
  std::vector<const detail::Declaration*> flat;
  for (const detail::Declaration& argument : arguments) {
    if (!is_input_array(argument.role) || !inputs.has(argument.name)) continue;
    const Shape& shape = inputs.array(argument.name).shape();
    const Shape squeezed = detail::squeezed(shape);
    if (shape.size() == argument.extents.size()) {
      settle(argument, shape);
    } else if (squeezed.size() == argument.extents.size()) {
      settle(argument, squeezed);
    } else if (squeezed.size() <= 1) {
      flat.push_back(&argument);
    } else {
      refuse_shape(argument);
    }
  }
  // Each flat array may give the count that another one lacks.
  while (std::erase_if(flat, [this](const auto* array) { return settle_flat(*array); }) > 0) {
  }
  if (!flat.empty()) {
    inputs.refuse(fmt::format("{}, which is flat: to make it {}, give those counts as NAME=VALUE",
                              inputs.describe(flat.front()->name),
                              extents_text(flat.front()->extents)));
  }
}

std::size_t Counts::value(std::string_view name) const {
  const auto found = settled_.find(name);
  return found != settled_.end() ? found->second.value : inputs_.count(name);
}

Shape Counts::shape(std::string_view array, DeclaredExtents extents) const {
  constexpr std::size_t most_elements = std::size_t{1} << 30;
  Shape shape;
  for (const detail::DeclaredExtent& extent : extents) {
    const std::optional<std::size_t> settled = known(extent);
    const std::size_t length = settled ? *settled : inputs_.count(std::get<std::string>(extent), 1);
    if (length > most_elements / element_count(shape)) {
      inputs_.refuse(fmt::format("{} would have more than 2^30 elements", array));
    }
    shape.push_back(length);
  }
  return shape;
}

std::optional<std::size_t> Counts::known(const detail::DeclaredExtent& extent) const {
  if (const auto* length = std::get_if<std::int64_t>(&extent)) return *length;
  const auto found = settled_.find(std::get<std::string>(extent));
  if (found == settled_.end()) return std::nullopt;
  return found->second.value;
}

void Counts::settle(const detail::Declaration& array, const Shape& shape) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::optional<std::size_t> length = known(array.extents[axis]);
    if (length && *length != shape[axis]) refuse_shape(array);
    if (!length) settled_[std::get<std::string>(array.extents[axis])] = {shape[axis], array.name};
  }
}

/// False while more than one of its extents is unknown.
bool Counts::settle_flat(const detail::Declaration& array) {
  std::size_t rest = inputs_.array(array.name).size();
  std::vector<std::string> unknown;
  for (const detail::DeclaredExtent& extent : array.extents) {
    if (const std::optional<std::size_t> length = known(extent)) {
      if (rest % *length != 0) refuse_shape(array);
      rest /= *length;
    } else {
      unknown.push_back(std::get<std::string>(extent));
    }
  }
  if (rest > 1 && unknown.empty()) refuse_shape(array);
  if (rest > 1 && unknown.size() > 1) return false;
  for (const std::string& name : unknown) settled_[name] = {rest, array.name};
  return true;
}

void Counts::refuse_shape(const detail::Declaration& array) const {
  std::string cause = fmt::format("{}, but it must have {}", inputs_.describe(array.name),
                                  extents_text(array.extents));
  std::set<std::string> told;
  for (const detail::DeclaredExtent& extent : array.extents) {
    const auto* name = std::get_if<std::string>(&extent);
    if (name == nullptr || !known(extent) || !told.insert(*name).second) continue;
    const Settled& count = settled_.at(*name);
    cause += fmt::format("; {} is {}", *name, count.value);
    if (!count.source.empty()) cause += ", from " + count.source;
  }
  inputs_.refuse(cause);
}

}  // namespace errbound::cli
