#pragma once

// Problems in the form that the examples' kernels take.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "gemm/problem.hpp"
#include "gradient/problem.hpp"
#include "heat/world.hpp"
#include "scoreboard/problem.hpp"

namespace errbound::scoreboard {

template <std::floating_point F>
Values widened(const std::vector<F>& values) {
  return {values.begin(), values.end()};
}

template <std::floating_point F>
std::vector<F> row_of(const Input& matrix, std::size_t row) {
  const std::size_t length = matrix.shape.back();
  const std::span<const double> values(&matrix.values[row * length], length);
  return {values.begin(), values.end()};
}

template <std::floating_point F>
examples::gemm::Problem<F> as_gemm(const Problem& problem) {
  return {problem.rows("a"),          problem.columns("b"),     problem.rows("b"),
          problem.array<F>("a"),      problem.array<F>("b"),    problem.array<F>("c"),
          problem.scalar<F>("alpha"), problem.scalar<F>("beta")};
}

inline examples::heat::World as_world(const Problem& problem) {
  return {problem.rows("state"),
          problem.columns("state"),
          problem.array<std::uint8_t>("flags"),
          problem.array<float>("state"),
          problem.scalar<float>("alpha"),
          problem.scalar<float>("dt"),
          problem.count("steps")};
}

inline examples::gradient::Problem as_gradient(const Problem& problem) {
  return {problem.rows("x"),
          problem.columns("x"),
          problem.rows("w"),
          problem.array<float>("x"),
          problem.array<std::int32_t>("y"),
          problem.array<float>("w"),
          problem.scalar<float>("lambda")};
}

}  // namespace errbound::scoreboard
