#include <errbound/tensor/sparse.hpp>

#include <algorithm>
#include <bit>
#include <map>

#include <fmt/core.h>

namespace errbound {

Sparsity::Sparsity(Shape shape, Integers rows, Integers columns)
    : shape_(std::move(shape)), rows_(std::move(rows)), columns_(std::move(columns)) {
  if (shape_.size() != 2) detail::refuse("Sparsity", {shape_}, "is not the shape of a matrix");
  if (rows_.size() != columns_.size()) {
    throw Error(
        fmt::format("Sparsity: {} rows are given, but {} columns", rows_.size(), columns_.size()));
  }
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    if (static_cast<std::size_t>(rows_[i]) >= shape_[0] ||
        static_cast<std::size_t>(columns_[i]) >= shape_[1]) {
      detail::refuse("Sparsity", {shape_},
                     fmt::format("has no element [{}, {}]", rows_[i], columns_[i]));
    }
  }
}

Sparsity Sparsity::csr(Shape shape, const Integers& row_starts, Integers columns) {
  if (shape.empty() || row_starts.size() != shape.front() + 1 || row_starts.front() != 0 ||
      row_starts.back() != std::ssize(columns) || !std::ranges::is_sorted(row_starts)) {
    throw Error(
        "Sparsity: the starts of the rows must rise from 0 to the number of entries, and "
        "be one more than the rows");
  }
  Integers rows{};
  rows.reserve(columns.size());
  for (std::size_t row = 0; row < shape.front(); ++row) {
    rows.resize(static_cast<std::size_t>(row_starts[row + 1]), detail::signed_size(row));
  }
  return {std::move(shape), std::move(rows), std::move(columns)};
}

namespace detail {
namespace {

/// Four widths in each binade waste at most a fifth, and keep the groups few. No width exceeds the
/// next power of two, so a declared depth fits it if it fits the row.
std::size_t width_for(std::size_t entries) {
  const int dropped = std::max(static_cast<int>(std::bit_width(entries)) - 3, 0);
  return entries == 0 ? 1 : (((entries - 1) >> dropped) + 1) << dropped;
}

Axis listing(std::vector<std::int64_t> offsets) {
  const std::size_t extent = offsets.size();
  return {extent, 0, std::move(offsets)};
}

}  // namespace

// A group's terms lie as [columns of b, rows, entries].
SparseProduct sparse_product(const Sparsity& sparsity, const Shape& values, const Shape& b) {
  const std::size_t rows = sparsity.shape()[0];
  if (b.empty() || b.size() > 2 || b.front() != sparsity.shape()[1]) {
    refuse("matmul", {sparsity.shape(), b}, "do not multiply");
  }
  if (values != Shape{sparsity.rows().size()}) {
    refuse("matmul", {values}, fmt::format("is not a list of {} entries", sparsity.rows().size()));
  }
  const std::size_t columns = b.size() == 2 ? b.back() : 1;
  std::vector<std::size_t> lengths(rows);
  for (const std::int64_t row : sparsity.rows()) ++lengths[row];

  struct Group {
    std::vector<std::int64_t> members;
    std::vector<std::int64_t> of_values;
    std::vector<std::int64_t> of_b;
  };
  std::map<std::size_t, Group> by_width;
  for (std::size_t row = 0; row < rows; ++row) {
    by_width[width_for(lengths[row])].members.push_back(signed_size(row));
  }
  std::vector<std::pair<Group*, std::size_t>> next_place(rows);
  for (auto& [width, group] : by_width) {
    group.of_values.assign(group.members.size() * width, outside);
    group.of_b.assign(group.of_values.size(), outside);
    for (std::size_t i = 0; i < group.members.size(); ++i) {
      next_place[group.members[i]] = {&group, i * width};
    }
  }
  for (std::size_t entry = 0; entry < values.front(); ++entry) {
    auto& [group, place] = next_place[sparsity.rows()[entry]];
    group->of_values[place] = signed_size(entry);
    group->of_b[place++] = sparsity.columns()[entry] * signed_size(columns);
  }

  SparseProduct plan{b.size() == 2 ? Shape{rows, columns} : Shape{rows}, {}, {}};
  std::vector<std::int64_t> places(rows);
  std::int64_t next = 0;
  for (auto& [width, group] : by_width) {
    const Shape terms{columns, group.members.size(), width};
    for (std::int64_t& row : group.members) {
      places[row] = next++;
      row *= signed_size(columns);
    }
    SparseRows& own = plan.groups.emplace_back(SparseRows{{terms, {{{columns, 0}}}},
                                                          {terms, {{{columns, 1}}}},
                                                          {leading(terms, 1), {{{columns, 1}}}}});
    own.of_values.arrangement.axes.push_back(listing(std::move(group.of_values)));
    own.of_b.arrangement.axes.push_back(listing(std::move(group.of_b)));
    own.of_start.arrangement.axes.push_back(listing(std::move(group.members)));
  }
  plan.to_result = {plan.shape, {{listing(std::move(places)), {columns, signed_size(rows)}}}};
  return plan;
}

}  // namespace detail
}  // namespace errbound
