#pragma once

#include <concepts>
#include <ranges>
#include <string>
#include <string_view>

#include <errbound/error.hpp>

namespace errbound::detail {

/// The item with this name, or an Error that lists the names there are.
template <std::ranges::range Items, std::invocable<std::ranges::range_value_t<Items>> NameOf>
const auto& by_name(const Items& items, NameOf name_of, std::string_view wanted,
                    std::string_view what) {
  std::string known;
  for (const auto& item : items) {
    if (name_of(item) == wanted) return item;
    known += (known.empty() ? "" : ", ") + std::string(name_of(item));
  }
  throw Error("unknown " + std::string(what) + " '" + std::string(wanted) + "': choose from " +
              known);
}

}  // namespace errbound::detail
