// A step, and the right states after 100 and 200 of them.

#include <errbound/errbound.hpp>

#include <map>

const auto step = []<class T>(std::span<const T> u, T r) {
  return std::vector<T>{u[0] + r * u[1], u[1] - r * (u[0] + r * u[1])};
};

std::vector<float> after_100_more(std::vector<float> state) {
  for (int i = 0; i < 100; ++i) state = step(std::span<const float>(state), 0.2F);
  return state;
}

int main() {
  const std::vector<float> start{1, 0.5F};
  const std::vector<float> after_100 = after_100_more(start);
  const std::vector<float> after_200 = after_100_more(after_100);
  // FRAGMENT
  return report ? 0 : 1;
}
