#pragma once

// The floating-point environment of a thread, read and set without errbound's help.

#include <string_view>

namespace host {

struct Environment {
  int rounding = 0;
  int traps = 0;
  int flags = 0;
  unsigned vector_unit = 0;  ///< All of x86's MXCSR.

  bool operator==(const Environment&) const = default;
};

Environment current_environment();

/// Sets the modes that the words nearest, zero, up, down, flush, traps and inexact name, and
/// clears the flags. Returns false if this machine cannot.
bool set_environment(std::string_view words);

}  // namespace host
