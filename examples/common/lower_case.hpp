#pragma once

#include <cctype>
#include <string>
#include <string_view>

namespace examples {

inline std::string lower_case(std::string_view text) {
  std::string lower;
  for (const unsigned char letter : text) lower += static_cast<char>(std::tolower(letter));
  return lower;
}

}  // namespace examples
