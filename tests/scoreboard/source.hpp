#pragma once

#include <cstddef>
#include <random>

#include "scoreboard/problem.hpp"
#include "scoreboard/recipe.hpp"

namespace errbound::scoreboard {

/// Draws the numbers of one recipe. Arrays come rounded to its format.
class Source {
 public:
  explicit Source(const Recipe& recipe) : recipe_(recipe), random_(recipe.seed) {}

  /// Row-major, of the recipe's kind of data. Each row is sorted, or constant, by itself.
  Values rows(std::size_t count, std::size_t length);
  /// The same for each column.
  Values columns(std::size_t length, std::size_t count);
  Values normal(std::size_t count, double mean, double deviation);
  /// From 0 to count - 1.
  std::size_t choice(std::size_t count) { return random_() % count; }
  bool coin() { return choice(2) == 0; }
  /// Rounded to the format of the operations.
  double scalar(double written) const;

 private:
  double uniform();
  double gaussian();
  double element(double constant);

  Recipe recipe_;
  std::mt19937_64 random_;
};

}  // namespace errbound::scoreboard
