#pragma once

#include <stdexcept>

#include <errbound/attributes.hpp>

namespace errbound {

/// Bad usage or bad input. The message is one line that names the place and the cause.
class ERRBOUND_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace errbound
