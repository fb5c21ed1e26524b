#pragma once

#include <doctest/doctest.h>

#include <concepts>
#include <string>

#include <errbound/error.hpp>

namespace errbound::test {

/// The message of the Error that the action throws.
template <std::invocable Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

inline void check_has(const std::string& message, const std::string& part) {
  CAPTURE(message);
  CAPTURE(part);
  CHECK(message.find(part) != std::string::npos);
}

}  // namespace errbound::test
