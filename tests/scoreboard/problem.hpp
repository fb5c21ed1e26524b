#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <errbound/verify/shape.hpp>

#include "scoreboard/recipe.hpp"

namespace errbound::scoreboard {

using Values = std::vector<double>;

/// One parameter of a built-in kernel, under its name on the command line.
struct Input {
  enum class Role : std::uint8_t {
    data,          ///< In the storage format, unless it is a scalar.
    integers,      ///< Labels or flags, which a narrow format may not hold.
    intermediate,  ///< For libraries that do only a part of the kernel. errbound does not see it.
  };

  std::string_view name;
  Values values;
  Shape shape{};
  Role role = Role::data;
};

/// The inputs of one kernel, and the shape of its result.
struct Problem {
  Recipe recipe;
  Shape shape;
  std::vector<Input> inputs;

  bool has(std::string_view name) const {
    for (const Input& input : inputs) {
      if (input.name == name) return true;
    }
    return false;
  }

  const Input& operator[](std::string_view name) const {
    for (const Input& input : inputs) {
      if (input.name == name) return input;
    }
    throw std::out_of_range("no input is named " + std::string(name));
  }

  template <class T>
  requires std::is_arithmetic_v<T> std::vector<T> array(std::string_view name)
  const {
    const Values& values = (*this)[name].values;
    return {values.begin(), values.end()};
  }

  template <std::floating_point F>
  F scalar(std::string_view name) const {
    return static_cast<F>((*this)[name].values.front());
  }

  std::size_t count(std::string_view name) const {
    return static_cast<std::size_t>(scalar<double>(name));
  }
  std::size_t rows(std::string_view name) const { return (*this)[name].shape.front(); }
  std::size_t columns(std::string_view name) const { return (*this)[name].shape.back(); }
};

inline Input count_input(std::string_view name, std::size_t count) {
  return {name, {static_cast<double>(count)}};
}

inline Values transposed(const Values& matrix, std::size_t rows) {
  const std::size_t columns = matrix.size() / rows;
  Values result(matrix.size());
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    result[i % columns * rows + i / columns] = matrix[i];
  }
  return result;
}

}  // namespace errbound::scoreboard
