#pragma once

// What `dot` and `sum` share.

#include <cstddef>
#include <optional>
#include <variant>

#include "bulk/sums/rows.hpp"
#include "cli/kernels/in_bulk.hpp"

namespace errbound::cli {

inline std::optional<Outcome> add_rows_in_bulk(const Request& request, const Shape& shape,
                                               const bulk::sums::Rows& rows) {
  return carry_out_in_bulk(request, shape, rows.count * rows.length,
                           [&](const auto& task) { return analyze_rows(task, rows); });
}

/// Like `lazy`, for floats and doubles alike, so that a mapped file is never copied.
template <Real T>
auto view_as(const bulk::Numbers& numbers) {
  const auto* singles = std::get_if<std::span<const float>>(&numbers);
  const auto* doubles = std::get_if<std::span<const double>>(&numbers);
  return View(singles != nullptr ? singles->size() : doubles->size(), [=](std::size_t i) {
    return detail::from_element<T, double>(singles != nullptr ? (*singles)[i] : (*doubles)[i]);
  });
}

}  // namespace errbound::cli
