#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include <errbound/arithmetic/order.hpp>

#include "scoreboard/problem.hpp"

namespace errbound::scoreboard {

/// A result, and what can truly be declared about it.
struct Answer {
  std::string_view author;
  Values values;
  Order order = Order::any();
  /// A name or a file.
  std::string_view profile = "portable";
};

/// Code that the scoreboard's own loops have no part in. It answers the problems that it can.
using Library = std::function<std::optional<Answer>(const Problem&)>;

std::optional<Answer> openblas_answer(const Problem& problem);
std::optional<Answer> openmp_answer(const Problem& problem);
std::optional<Answer> highway_answer(const Problem& problem);
std::optional<Answer> eigen_answer(const Problem& problem);
std::optional<Answer> opencl_answer(const Problem& problem);
std::optional<Answer> clblast_answer(const Problem& problem);

}  // namespace errbound::scoreboard
