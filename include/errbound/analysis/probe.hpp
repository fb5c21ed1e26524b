#pragma once

// Exact probes: inputs on which no allowed execution rounds, so that the tolerance is 0.

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <span>
#include <vector>

#include <errbound/analysis/subject.hpp>

namespace errbound {
namespace detail {

/// The values of each input.
using ProbeValues = std::vector<std::vector<double>>;

/// `fill` writes values into the kernel's inputs, whose sizes are those of `before`. Unless a probe
/// is found, it is last called with `before`.
ERRBOUND_API Tolerance find_probe(const Subject& subject, const ProbeValues& before,
                                  const std::function<void(const ProbeValues&)>& fill);

}  // namespace detail

/// Fills `inputs` with small whole numbers on which the kernel is proven exact in every order, and
/// returns its tolerance on them. The kernel's arguments must refer to those arrays, as a range,
/// `in` and `lazy` do. If there is no such probe, it throws Error and leaves them as they were.
template <StorageType F, BoundEngine E = Fast, StorageType S = F, class Kernel, class... Args>
Tolerance probe(const Arithmetic& arithmetic,
                std::initializer_list<std::span<std::type_identity_t<S>>> inputs, Kernel&& kernel,
                const Args&... args) {
  const detail::DefaultEnvironment environment;
  detail::ProbeValues before;
  for (const std::span<S> input : inputs) {
    before.emplace_back();
    for (const S& value : input) before.back().push_back(detail::widen(value));
  }
  const auto fill = [&inputs](const detail::ProbeValues& values) {
    auto own = values.begin();
    for (const std::span<S> input : inputs) {
      for (std::size_t i = 0; i < input.size(); ++i) input[i] = static_cast<S>((*own)[i]);
      ++own;
    }
  };
  return detail::find_probe(detail::subject_of<F, E>(arithmetic, kernel, args...), before, fill);
}

}  // namespace errbound
