#pragma once

#include <cstddef>

/// The squared norm of each row.
template <class T>
void squared_norms(std::size_t rows, std::size_t columns, const T* x, T* y) {
  for (std::size_t i = 0; i < rows; ++i) {
    y[i] = 0;
    for (std::size_t j = 0; j < columns; ++j) y[i] += x[i * columns + j] * x[i * columns + j];
  }
}
