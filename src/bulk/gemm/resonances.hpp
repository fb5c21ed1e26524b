#pragma once

// The resonance of each element's terms with strided lanes. A search of them all would take a
// hundred times as long as the rest of the band, so a few stand for their row and their column.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <optional>
#include <vector>

#include "bulk/gemm/factors.hpp"
#include "rules/resonance.hpp"

namespace errbound::bulk::gemm {

class Resonances {
 public:
  Resonances(const Factors& factors, const detail::Model& model)
      : rows_(factors.rows.count()), columns_(factors.columns.count()) {
    // Random signs in either factor make those of the terms random.
    const std::vector<std::size_t> columns = with_pattern(factors.columns);
    if (columns.empty()) return;
    const std::vector<std::size_t> rows = with_pattern(factors.rows);
    if (rows.empty()) return;
    for (const std::size_t row : rows) rows_[row].emplace();
    for (const std::size_t column : columns) columns_[column].emplace();
    // With few lines on one side, those of the other meet them all.
    const bool few_columns = columns.size() <= most_tries;
    if (few_columns || rows.size() > most_tries)
      search(model, factors.rows, rows, factors.columns, columns, rows_);
    if (!few_columns) search(model, factors.columns, columns, factors.rows, rows, columns_);
  }

  /// `size` is the root of the total squares of the element's terms.
  detail::Resonance at(Place place, double size) const {
    if (!rows_[place.row] || !columns_[place.column]) return {};
    return larger_of(larger_of({}, *rows_[place.row], size), *columns_[place.column], size);
  }

 private:
  static constexpr std::size_t most_tries = 4;

  /// The largest that was found in each line, relative to the size. None without a pattern.
  using Found = std::vector<std::optional<detail::Resonance>>;

  static detail::Resonance larger_of(const detail::Resonance& a, const detail::Resonance& b,
                                     double times) {
    return {std::max(a.reach, b.reach * times), std::max(a.joining, b.joining * times),
            std::max(a.drift, b.drift * times)};
  }

  template <std::invocable<std::size_t> Work>
  static void in_threads(std::size_t lines, std::size_t length, const Work& work) {
#pragma omp parallel for schedule(dynamic) if (lines * length >= least_shared_work)
    for (std::size_t i = 0; i < lines; ++i) detail::in_default_modes([&] { work(i); });
  }

  /// The lines that have a period or a mean.
  static std::vector<std::size_t> with_pattern(const Lines& lines) {
    std::vector<char> has(lines.count());
    in_threads(lines.count(), lines.length(), [&](std::size_t line) {
      const Lines::Values own = lines.values_of(line);
      std::vector<double> values(lines.length());
      double total = 0;
      for (std::size_t i = 0; i < values.size(); ++i) total += values[i] = own[i];
      has[line] = static_cast<char>(detail::is_one_sided(total, lines[line].total) ||
                                    detail::strongest_stride(values).is_beyond_chance());
    });
    std::vector<std::size_t> found;
    for (std::size_t line = 0; line < has.size(); ++line) {
      if (has[line] != 0) found.push_back(line);
    }
    return found;
  }

  /// Each of some lines meets a few of the others.
  static void search(const detail::Model& model, const Lines& lines,
                     const std::vector<std::size_t>& chosen, const Lines& others,
                     const std::vector<std::size_t>& partners, Found& found) {
    const std::size_t tries = std::min(partners.size(), most_tries);
    in_threads(chosen.size(), lines.length(), [&](std::size_t index) {
      const Lines::Values a = lines.values_of(chosen[index]);
      detail::Resonance most;
      std::vector<double> terms(lines.length());
      for (std::size_t turn = 0; turn < tries; ++turn) {
        const std::size_t partner =
            partners[(index + turn * partners.size() / tries) % partners.size()];
        const Lines::Values b = others.values_of(partner);
        const double unit = lines[chosen[index]].top() * others[partner].top();
        double squares = 0;
        for (std::size_t i = 0; i < terms.size(); ++i) {
          terms[i] = a[i] * b[i];
          squares += terms[i] / unit * (terms[i] / unit);
        }
        const detail::Resonance own = resonance_of(model, terms, 1);
        if (own.reach > 0 && squares > 0)
          most = larger_of(most, own, 1 / (std::sqrt(squares) * unit));
      }
      found[chosen[index]] = most;
    });
  }

  Found rows_;
  Found columns_;
};

}  // namespace errbound::bulk::gemm
