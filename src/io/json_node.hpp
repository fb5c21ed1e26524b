#pragma once

// Strict reading of JSON that people write: a misspelt key must not pass for an absent one.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <errbound/error.hpp>

#include "io/message.hpp"

namespace errbound::detail {

/// Comments are allowed, and a key that stands twice in one object is not.
inline nlohmann::json parse_json(const std::string& origin, const std::string& text) {
  using Event = nlohmann::json::parse_event_t;
  constexpr int deepest = 32;
  std::vector<std::set<std::string>> keys;
  const auto watch = [&](int depth, Event event, const nlohmann::json& value) {
    if (depth > deepest) throw Error(origin + ": the brackets are nested too deeply");
    if (event == Event::object_start) keys.emplace_back();
    if (event == Event::object_end) keys.pop_back();
    if (event == Event::key && !keys.back().insert(value.get<std::string>()).second) {
      throw Error(origin + ": the key " + quote(value.get<std::string>()) + " stands twice");
    }
    return true;
  };
  try {
    return nlohmann::json::parse(text, watch, true, true);
  } catch (const nlohmann::json::exception& error) {
    throw Error(origin + ": " + json_fault(error.what()));
  }
}

template <class T>
concept JsonScalar = std::same_as<T, bool> || std::same_as<T, int> || std::same_as<T, double> ||
    std::same_as<T, std::string>;

/// A value, and the way to it for messages.
class JsonNode {
 public:
  JsonNode(const nlohmann::json& value, std::string origin, std::string path = "")
      : value_(&value), origin_(std::move(origin)), path_(std::move(path)) {}

  [[noreturn]] void refuse(const std::string& cause) const {
    throw Error(origin_ + (path_.empty() ? "" : ", " + path_) + ": " + cause);
  }

  bool is_number() const { return value_->is_number(); }
  bool is_text() const { return value_->is_string(); }

  void require_keys(const std::vector<std::string_view>& known) const {
    require(value_->is_object(), "an object in braces");
    for (const auto& member : value_->items()) {
      if (std::find(known.begin(), known.end(), member.key()) == known.end()) {
        refuse("unknown key " + quote(member.key()) + choices(known));
      }
    }
  }

  std::optional<JsonNode> find(std::string_view key) const {
    const auto member = value_->find(key);
    if (member == value_->end()) return std::nullopt;
    return JsonNode(*member, origin_, path_ + (path_.empty() ? "" : ".") + std::string(key));
  }

  JsonNode operator[](std::string_view key) const {
    if (!find(key)) refuse("the key " + quote(key) + " is missing");
    return *find(key);
  }

  std::vector<JsonNode> elements() const {
    require(value_->is_array(), "a list in brackets");
    std::vector<JsonNode> all;
    for (const nlohmann::json& element : *value_) {
      all.emplace_back(element, origin_, path_ + "[" + std::to_string(all.size()) + "]");
    }
    return all;
  }

  /// The position of this text among the names.
  std::size_t choice(const std::vector<std::string_view>& names) const {
    const auto text = get<std::string>();
    const auto found = std::find(names.begin(), names.end(), text);
    if (found == names.end()) refuse("unknown value " + quote(text) + choices(names));
    return static_cast<std::size_t>(found - names.begin());
  }

  template <JsonScalar T>
  T get() const {
    if constexpr (std::same_as<T, std::string>) {
      require(is_text(), "text in quotation marks");
      return printable(value_->get<T>());
    } else {
      if constexpr (std::same_as<T, bool>) {
        require(value_->is_boolean(), "true or false");
      } else if constexpr (std::same_as<T, int>) {
        require(is_number() && *value_ >= 1 && *value_ <= 65536 && *value_ == value_->get<int>(),
                "a whole number from 1 to 65536");
      } else {
        require(is_number() && *value_ >= 0, "a number that is not negative");
      }
      return value_->get<T>();
    }
  }

  /// Leaves the field alone if the key is absent.
  template <JsonScalar T>
  void update(std::string_view key, T& field) const {
    if (const auto member = find(key)) field = member->get<T>();
  }

 private:
  void require(bool fits, const std::string& kind) const {
    if (!fits) refuse("this must be " + kind);
  }

  static std::string choices(const std::vector<std::string_view>& names) {
    return fmt::format(": choose from {}", fmt::join(names, ", "));
  }

  const nlohmann::json* value_;
  std::string origin_;
  std::string path_;
};

}  // namespace errbound::detail
