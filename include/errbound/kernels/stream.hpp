#pragma once

#include <cstddef>

#include <errbound/number/dot.hpp>
#include <errbound/number/math.hpp>

namespace errbound::kernels {

/// BabelStream's copy, scale, add and triad on arrays of `size` elements, then the dot product of
/// the first two. All the elements of an array are alike, so `a`, `b` and `c` each point to one.
template <Real T>
void stream(T* a, T* b, T* c, T* product, T scale, std::size_t size, std::size_t iterations) {
  using namespace math;
  for (std::size_t i = 0; i < iterations; ++i) {
    *c = *a;
    *b = stored(scale * *c);
    *c = stored(*a + *b);
    *a = stored(*b + scale * *c);
  }
  *product = errbound::dot(repeated(*a, size), repeated(*b, size));
}

}  // namespace errbound::kernels
