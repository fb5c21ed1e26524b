#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

namespace property {

inline std::uint64_t from_environment(const char* variable, std::uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoull(text) : otherwise;
}

inline std::uint64_t seed() { return from_environment("ERRBOUND_TEST_SEED", 1); }

/// Multiplies the number of cases.
inline std::uint64_t scale() { return from_environment("ERRBOUND_TEST_SCALE", 1); }

/// SplitMix64. The standard's distributions differ between libraries, and a seed must not.
class Random {
 public:
  explicit Random(std::uint64_t stream) : state_(seed()) { state_ = bits() + (stream << 40); }

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e37'79b9'7f4a'7c15;
    z = (z ^ (z >> 30)) * 0xbf58'476d'1ce4'e5b9;
    z = (z ^ (z >> 27)) * 0x94d0'49bb'1331'11eb;
    return z ^ (z >> 31);
  }

  std::size_t below(std::size_t count) { return bits() % count; }
  /// Both ends included.
  int between(int lo, int hi) { return lo + static_cast<int>(below(hi - lo + 1)); }
  /// In [0, 1).
  double fraction() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  bool chance(double probability) { return fraction() < probability; }
  bool coin() { return chance(0.5); }
  int sign() { return coin() ? 1 : -1; }

  template <std::copyable T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <std::ranges::random_access_range Choices>
  const auto& among(const Choices& choices) {
    return choices[below(std::size(choices))];
  }
  template <std::swappable T>
  void shuffle(std::vector<T>& values) {
    for (std::size_t i = values.size(); i > 1; --i) std::swap(values[i - 1], values[below(i)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace property
