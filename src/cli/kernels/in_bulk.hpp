#pragma once

// The way from a request to a bulk path.

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "bulk/task.hpp"
#include "cli/kernels/catalog.hpp"

namespace errbound::cli {

/// An array in the storage format. If its file's type needs no rounding, it is not copied.
class StoredNumbers {
 public:
  StoredNumbers(const Array& array, Format storage) {
    if (array.format() == storage && info(storage).has_infinity) view_ = view_of(array);
    if (!view_) rounded_ = array.rounded_to(storage);
  }

  /// It lives as long as this and the array do.
  bulk::Numbers values() const { return view_.value_or(std::span<const double>(rounded_)); }

 private:
  static std::optional<bulk::Numbers> view_of(const Array& array) {
    try {
      const Array::Result values = array.as_result();
      if (const auto* singles = std::get_if<std::span<const float>>(&values)) return *singles;
      return std::get<std::span<const double>>(values);
    } catch (const Error&) {
      return std::nullopt;  // The 8-bit types that stand as f32 cannot be results.
    }
  }

  std::optional<bulk::Numbers> view_;
  std::vector<double> rounded_;
};

/// Below this many terms, a template takes only milliseconds.
inline constexpr std::uint64_t least_bulk_work = 1 << 15;

/// `path` gets a bulk::Task, and may give a tolerance. Make it generic, so that a build without the
/// paths does not call them.
template <class Path>
std::optional<Outcome> carry_out_in_bulk(const Request& request, const Shape& shape,
                                         std::uint64_t work, const Path& path) {
  if constexpr (bulk::is_built) {
    const bool wants_bounds = request.goal == Goal::bound || request.goal == Goal::proof;
    const bool is_worth_it = request.bulk == BulkUse::when_large ? work >= least_bulk_work
                                                                 : request.bulk == BulkUse::always;
    if (!wants_bounds || !is_worth_it || request.engine != EngineChoice::fast) return std::nullopt;
    if (request.check_shape) request.check_shape(shape);
    std::optional<Tolerance> tolerance = path(
        bulk::Task{request.arithmetic, request.formats, request.goal == Goal::bound, request.need});
    if (!tolerance) return std::nullopt;
    Outcome outcome;
    outcome.tolerance = std::move(*tolerance);
    outcome.in_bulk = true;
    outcome.bulk_work = work;
    reshape(outcome, 0, shape);
    return outcome;
  } else {
    return std::nullopt;
  }
}

}  // namespace errbound::cli
