#pragma once

#include <cstddef>
#include <span>

#include <errbound/number/view.hpp>

namespace errbound::kernels {

/// A row-major matrix that lies elsewhere.
template <Real T>
struct Matrix {
  const T* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;

  bool empty() const { return data == nullptr; }
  const T& operator()(std::size_t i, std::size_t j) const { return data[i * columns + j]; }
  std::span<const T> elements() const { return {data, rows * columns}; }
  std::span<const T> row(std::size_t i) const { return {data + i * columns, columns}; }
  auto column(std::size_t j) const { return strided(data + j, rows, columns); }
};

}  // namespace errbound::kernels
