#pragma once

#include <cmath>
#include <iostream>

#include <nlohmann/json.hpp>

#include <errbound/verify/text.hpp>

namespace errbound::cli {

using Json = nlohmann::ordered_json;

/// JSON has no NaN or infinity, so those become strings.
inline Json json_number(double value) {
  return std::isfinite(value) ? Json(value) : Json(detail::number_text(value));
}

inline Json finite_or_null(double size) { return std::isfinite(size) ? Json(size) : Json(); }

inline std::string json_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

inline void print(const Json& json) { std::cout << json_text(json); }

}  // namespace errbound::cli
