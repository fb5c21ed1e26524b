#pragma once

// Takes short text apart: an option, a header, a line.

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

namespace errbound::detail {

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool is_among(std::string_view word, std::initializer_list<std::string_view> list) {
  return std::find(list.begin(), list.end(), word) != list.end();
}

inline bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

template <class T>
concept Scannable = std::is_arithmetic_v<T>;

/// Removes the number that starts the text, if one does.
template <Scannable T = std::size_t>
std::optional<T> take_number(std::string_view& text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{}) return std::nullopt;
  text = {end, text.end()};
  return value;
}

/// Nothing, unless all of the text is one number.
template <Scannable T = std::size_t>
std::optional<T> number_in(std::string_view text) {
  const std::optional<T> value = take_number<T>(text);
  return text.empty() ? value : std::nullopt;
}

/// Empty parts count too.
inline std::vector<std::string_view> split_at(std::string_view separators, std::string_view text) {
  std::vector<std::string_view> parts;
  for (std::size_t first = 0; first <= text.size(); first += parts.back().size() + 1) {
    parts.push_back(text.substr(first, text.find_first_of(separators, first) - first));
  }
  return parts;
}

}  // namespace errbound::detail
