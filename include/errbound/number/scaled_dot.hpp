#pragma once

#include <cstddef>

#include <errbound/number/alternatives.hpp>
#include <errbound/number/dot.hpp>

namespace errbound::detail {

/// alpha (a . b) + addend, wherever a library multiplies by alpha and adds the addend.
/// docs/proofs/rules.md has the argument.
template <Real T, Sequence A, Sequence B>
T scaled_dot(const A& a, const B& b, const T& alpha, const T& addend) {
  T result = completed(alpha * errbound::dot(a, b) + addend);
  if constexpr (BoundedType<T>) {
    // As a BLAS does: alpha meets a factor, a product or a partial sum, and the addend joins
    // anywhere.
    const auto terms = like<A, B>(a.size(), [&](std::size_t i) {
      const T on_a_factor = equivalent((alpha * a[i]) * b[i], a[i] * (alpha * b[i]));
      return loosened(equivalent(on_a_factor, alpha * loosened(a[i] * b[i], 1)), 2);
    });
    result = equivalent(result, completed(add_up(terms, &addend, ambient_order<T>())));
    // As tensor cores may: either factor is scaled before it is cut to TF32, or each slice's sum is
    // scaled and may underflow then. The accumulator may start from the addend.
    const double size = size_of_reference(alpha);
    const auto left =
        like<A, B>(a.size(), [&](std::size_t i) { return loosened(a[i], 1, 0, size); });
    const auto right =
        like<A, B>(a.size(), [&](std::size_t i) { return loosened(b[i], 1, 0, size); });
    const T total = errbound::dot(left, right, loosened(addend / alpha, 2));
    result = equivalent(result, loosened(alpha * total, 0, 2 * a.size()));
  } else if constexpr (SampledType<T>) {
    // An accumulator that starts from a large addend rounds every term coarsely.
    result = either(result, alpha * errbound::dot(a, b, addend / alpha));
  }
  return result;
}

}  // namespace errbound::detail
