#pragma once

// Bounds that hold for every input in a range.

#include <concepts>
#include <type_traits>
#include <vector>

#include <errbound/analysis/between.hpp>
#include <errbound/errbound.hpp>

namespace errbound {

/// Bounds the kernel's error for all values of its `between` arguments, and looks for an input that
/// comes near that bound. Other arguments are as in `analyze`. Throws Error on bad usage.
template <StorageType F, class Kernel, class... Args>
WorstCase worst_case(const Arithmetic& arithmetic, Search search, Kernel&& kernel,
                     const Args&... args) {
  const auto with = [&](const auto&... own) {
    std::vector<const detail::Box*> boxes;
    (detail::add_boxes(boxes, own), ...);
    return detail::worst_case_in<F>(arithmetic, {format_of<F>, format_of<F>}, search, boxes, kernel,
                                    own...);
  };
  return with(detail::with_own_box(args)...);
}

template <StorageType F, class Kernel, class... Args>
requires(!std::same_as<std::remove_cvref_t<Kernel>, Search>) WorstCase
    worst_case(const Arithmetic& arithmetic, Kernel&& kernel, const Args&... args) {
  return errbound::worst_case<F>(arithmetic, Search{}, kernel, args...);
}

}  // namespace errbound
