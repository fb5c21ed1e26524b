#pragma once

#include <hwy/contrib/sort/vqsort.h>
#include <omp.h>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "bulk/memory.hpp"
#include "bulk/softmax/rules.hpp"
#include "number/host.hpp"

namespace errbound::bulk::softmax {

/// Arrays for the vector code are filled up to a multiple of this.
inline constexpr std::size_t most_lanes = 8;

constexpr std::size_t padded(std::size_t size) {
  return (size + most_lanes - 1) / most_lanes * most_lanes;
}

/// One row's values in descending order, without the masks. Masks fill them up.
struct Sorted {
  std::vector<double> values;
  /// How many of the running maxima that are possible lie above each: see `rescaling_of`.
  std::vector<double> ranks;
};

/// One row of the input at a time.
class Row {
 public:
  Row(const Rules& rules, const Problem& problem);

  void load(std::size_t index);
  /// Not for a row with a NaN, or of masks alone.
  const Sorted& sort();

  std::size_t size() const { return problem_.columns; }

  std::vector<double> values;  ///< Masks fill them up.
  bool has_nan = false;
  std::size_t unmasked = 0;
  double top = 0;
  double bottom = 0;  ///< Of those that are not masked.
  /// Whether flushing may change a value, and the ends of what the maximum may be.
  bool may_flush = false;
  double top_lo = 0;
  double top_hi = 0;

 private:
  void rank_flushed();

  const Rules& rules_;
  const Problem& problem_;
  Sorted sorted_;
  std::optional<hwy::Sorter> sorter_;
  std::vector<std::int32_t> short_keys_;
  std::vector<std::int64_t> long_keys_;
};

inline std::size_t element_count(const Problem& problem) {
  return std::visit([](auto values) { return values.size(); }, problem.x);
}

/// The rows that a thread takes at once.
inline std::size_t rows_in_piece(const Problem& problem) {
  return std::max<std::size_t>(huge_page / sizeof(Bound) / problem.columns, 1);
}

/// An element for each of the input's. Each thread makes one Worker of the arguments, and calls its
/// `fill(index of a row, elements)` in the default modes.
template <class Element, class Worker, class... Arguments>
requires std::constructible_from<Worker, const Problem&, Arguments&...> std::vector<Element>
row_by_row(const Problem& problem, Arguments&... arguments) {
  const std::size_t columns = problem.columns;
  std::vector<std::optional<Worker>> workers(omp_get_max_threads());
  const auto fill = [&](std::size_t first, std::span<Element> piece) {
    detail::in_default_modes([&] {
      std::optional<Worker>& worker = workers.at(omp_get_thread_num());
      if (!worker) worker.emplace(problem, arguments...);
      for (std::size_t done = 0; done < piece.size(); done += columns) {
        worker->fill((first + done) / columns, piece.subspan(done, columns));
      }
    });
  };
  return large_filled<Element>(element_count(problem), rows_in_piece(problem) * columns, fill);
}

}  // namespace errbound::bulk::softmax
