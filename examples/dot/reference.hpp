#pragma once

#include <cstddef>
#include <span>

#include <errbound/errbound.hpp>

namespace examples::dot {

/// A loop as anyone would write it. Its bound holds for every order of the additions.
template <errbound::Real T>
T plain(std::span<const T> a, std::span<const T> b) {
  T s = 0;
  for (std::size_t i = 0; i < a.size(); ++i) s += a[i] * b[i];
  return s;
}

/// errbound::dot takes the declared order, which makes the bound much tighter.
template <errbound::Real T>
T ordered(std::span<const T> a, std::span<const T> b) {
  return errbound::dot(a, b);
}

}  // namespace examples::dot
