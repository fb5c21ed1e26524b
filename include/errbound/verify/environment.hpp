#pragma once

#include <cfenv>

namespace errbound::detail {

/// Gives the thread its floating-point modes and exception flags back at the end of a scope.
class SavedEnvironment {
 public:
  SavedEnvironment() { std::fegetenv(&saved_); }
  ~SavedEnvironment() { std::fesetenv(&saved_); }
  SavedEnvironment(const SavedEnvironment&) = delete;
  SavedEnvironment& operator=(const SavedEnvironment&) = delete;

 private:
  std::fenv_t saved_{};
};

/// Rounding to nearest, gradual underflow and no traps, for one scope.
class DefaultEnvironment : SavedEnvironment {
 public:
  DefaultEnvironment() { std::fesetenv(FE_DFL_ENV); }
};

}  // namespace errbound::detail
