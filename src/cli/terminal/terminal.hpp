#pragma once

#include <memory>

namespace errbound::cli {

/// For one scope, fits std::cout and std::cerr to a terminal, where they lead to one: colour, a
/// progress bar, and no control characters from a user's text. Pipes and files get the same bytes
/// as without it.
class Terminal {
 public:
  Terminal();
  ~Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace errbound::cli
