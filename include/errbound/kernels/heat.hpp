#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <errbound/error.hpp>
#include <errbound/number/math.hpp>

namespace errbound::kernels {

enum class Cell : std::uint8_t { free, fixed, insulator };

/// Throws Error unless the cells fill whole rows, and none on the border is free.
inline void require_closed_border(std::span<const Cell> cells, std::size_t width) {
  if (width == 0 || cells.size() % width != 0)
    throw Error("heat: the cells do not fill whole rows");
  const std::size_t height = cells.size() / width;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::size_t row = i / width;
    const std::size_t column = i % width;
    const bool on_border = row == 0 || row + 1 == height || column == 0 || column + 1 == width;
    if (on_border && cells[i] == Cell::free) {
      throw Error("heat: the border cell [" + std::to_string(row) + ", " + std::to_string(column) +
                  "] is free; it must be fixed or an insulator");
    }
  }
}

inline void require_heat_grid(std::size_t size, std::span<const Cell> cells, std::size_t width) {
  if (size != cells.size()) throw Error("heat: the state and the cells differ in size");
  require_closed_border(cells, width);
}

/// One step of diffusion on a row-major grid. A free cell becomes a weighted mean of itself and of
/// its four neighbours, leaving out insulators.
template <Real T>
std::vector<T> heat_step(std::span<const T> state, std::span<const Cell> cells, std::size_t width,
                         T alpha, T dt) {
  using namespace math;
  require_heat_grid(state.size(), cells, width);
  const T outer = alpha * dt;
  const T inner = 1 - outer / 4;
  std::vector<T> next(state.begin(), state.end());
  for (std::size_t i = 0; i < state.size(); ++i) {
    if (cells[i] != Cell::free) continue;
    T weight = inner;
    T total = inner * state[i];
    for (const std::size_t neighbour : {i - width, i + width, i - 1, i + 1}) {
      if (cells[neighbour] == Cell::insulator) continue;
      weight += outer;
      total += outer * state[neighbour];
    }
    next[i] = clamp(total / weight, 0, 1);
  }
  return next;
}

/// The state after so many steps, each of which is stored.
template <Real T>
std::vector<T> heat(std::span<const T> start, std::span<const Cell> cells, std::size_t width,
                    T alpha, T dt, std::size_t steps) {
  using namespace math;
  require_heat_grid(start.size(), cells, width);
  std::vector<T> state(start.begin(), start.end());
  for (std::size_t step = 0; step < steps; ++step) {
    state = heat_step<T>(state, cells, width, alpha, dt);
    for (std::size_t i = 0; i < state.size(); ++i) {
      if (cells[i] == Cell::free) state[i] = stored(state[i]);
    }
  }
  return state;
}

}  // namespace errbound::kernels
