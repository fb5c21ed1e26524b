#pragma once

#include <cstdint>

#include "number/hash.hpp"

namespace errbound::detail {

/// Random numbers that are the same with every standard library, as its distributions are not.
class Draws {
 public:
  explicit Draws(std::uint64_t seed) : seed_(seed) {}

  std::uint64_t below(std::uint64_t end) { return mixed(seed_, ++count_) % end; }
  bool chance(double probability) {
    return static_cast<double>(below(1U << 30)) < probability * 0x1p30;
  }

 private:
  std::uint64_t seed_;
  std::uint64_t count_ = 0;
};

}  // namespace errbound::detail
