#include "cli/own/own_kernel.hpp"

#include <algorithm>
#include <set>
#include <string>

#include <fmt/core.h>

#include "io/message.hpp"

namespace errbound::cli {
namespace {

/// Names stand before `=`, and in the names of files.
bool is_plain_name(std::string_view name) {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  return !name.empty() && name.front() != '-' &&
         name.find_first_not_of(allowed) == std::string_view::npos;
}

class ParameterList {
 public:
  explicit ParameterList(const detail::Definition& kernel) : kernel_(kernel) {
    require_plain(kernel.name);
    if (kernel.returns_result) outputs_.insert("result");
    for (const detail::Declaration& argument : kernel.arguments) add(argument);
    for (const detail::Declaration& argument : kernel.arguments) {
      add_extents(argument.name, argument.extents);
    }
    if (kernel.returned) {
      if (!kernel.returns_result) refuse("it has returning(), but returns nothing");
      add_extents("result", *kernel.returned);
    }
    if (outputs_.empty()) refuse("it has no output: return a value, or add parameter::out");
    for (detail::Declaration& parameter : all_) {
      const std::string kind = kind_text(parameter);
      parameter.help = parameter.help.empty() ? kind : parameter.help + ": " + kind;
    }
  }

  const std::vector<detail::Declaration>& all() const { return all_; }

 private:
  void add(const detail::Declaration& argument) {
    require_plain(argument.name);
    if (argument.role == detail::Role::output) {
      if (!outputs_.insert(argument.name).second) refuse("two outputs are named " + argument.name);
      return;
    }
    const auto earlier = std::ranges::find(all_, argument.name, &detail::Declaration::name);
    if (earlier == all_.end()) {
      all_.push_back(argument);
    } else if (earlier->role != detail::Role::count || argument.role != detail::Role::count) {
      refuse("two parameters are named " + argument.name);
    }
  }

  void add_extents(const std::string& array, DeclaredExtents extents) {
    for (const detail::DeclaredExtent& extent : extents) {
      if (const auto* name = std::get_if<std::string>(&extent)) {
        add({detail::Role::count, *name, {}, {}});
      } else if (std::get<std::int64_t>(extent) < 1) {
        refuse("the extents of " + array + " must be at least 1");
      }
    }
  }

  std::string kind_text(const detail::Declaration& parameter) const {
    if (is_real_array(parameter.role)) return extents_text(parameter.extents);
    if (parameter.role == detail::Role::integers) {
      return extents_text(parameter.extents) + ", whole numbers";
    }
    if (parameter.role == detail::Role::scalar) return "a number";
    for (const detail::Declaration& array : kernel_.arguments) {
      const detail::DeclaredExtent extent = parameter.name;
      if (is_input_array(array.role) && std::ranges::count(array.extents, extent) > 0) {
        return "a count, unless the shape of " + array.name + " gives it";
      }
    }
    return "a count";
  }

  void require_plain(const std::string& name) const {
    if (!is_plain_name(name)) {
      refuse(detail::quote(name) + " is no name: use letters, digits, _ and an inner -");
    }
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw Error(fmt::format("the declaration of {}: {}", detail::quote(kernel_.name), cause));
  }

  const detail::Definition& kernel_;
  std::vector<detail::Declaration> all_;
  std::set<std::string> outputs_;
};

}  // namespace

std::vector<detail::Declaration> parameters_of(const detail::Definition& kernel) {
  return ParameterList(kernel).all();
}

}  // namespace errbound::cli
