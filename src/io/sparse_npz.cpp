// The archives of scipy.sparse.save_npz.

#include <algorithm>
#include <mutex>
#include <utility>

#include <fmt/core.h>

#include "io/elements.hpp"
#include "io/limits.hpp"
#include "io/readers.hpp"

namespace errbound::detail {
namespace {

class ListedElements final : public Elements {
 public:
  ListedElements(std::string origin, Shape shape, Array::Entries entries)
      : origin_(std::move(origin)), shape_(std::move(shape)), entries_(std::move(entries)) {
    listed = entries_.values.size();
  }

  Nearest nearest(std::size_t index) const override { return {dense()[index]}; }
  std::optional<std::int64_t> whole(std::size_t index) const override {
    return as_whole(dense()[index]);
  }
  Array::Result result() const override { return std::span<const double>(dense()); }
  std::vector<double> doubles() const override { return dense(); }
  std::string describe(std::size_t index) const override {
    return fmt::format("{}, element [{}, {}]", origin_, index / shape_[1], index % shape_[1]);
  }
  std::vector<std::size_t> positions() const override { return entries_.positions; }
  Nearest entry(std::size_t which, std::size_t) const override { return {entries_.values[which]}; }

 private:
  const std::vector<double>& dense() const {
    const std::lock_guard lock(of_dense_);
    if (dense_.empty()) {
      std::vector<double> all(element_count(shape_));
      std::vector<bool> is_listed(all.size());
      for (std::size_t i = 0; i < entries_.values.size(); ++i) {
        const std::size_t position = entries_.positions[i];
        // How they were added would be part of the kernel.
        if (is_listed[position]) {
          throw Error(describe(position) + " is listed twice; save it after sum_duplicates()");
        }
        is_listed[position] = true;
        all[position] = entries_.values[i];
      }
      dense_ = std::move(all);
    }
    return dense_;
  }

  std::string origin_;
  Shape shape_;
  Array::Entries entries_;
  mutable std::mutex of_dense_;
  mutable std::vector<double> dense_;
};

class SparseArchive {
 public:
  SparseArchive(const std::string& origin, const std::vector<Member>& members)
      : origin_(origin), members_(members) {}

  bool has(std::string_view name) const { return find(name) != members_.end(); }

  Array read() const {
    const std::vector<std::int64_t> extents = integers("shape");
    const auto is_extent = [](std::int64_t n) {
      return n > 0 && std::cmp_less_equal(n, most_elements_read);
    };
    if (extents.size() != 2 || !std::ranges::all_of(extents, is_extent)) {
      refuse("its shape is not that of a matrix");
    }
    const Shape shape(extents.begin(), extents.end());
    const auto [rows, columns] = coordinates(shape);
    const StoredArray stored = member("data").load();
    if (stored.layout.is_complex) refuse("it is complex; save the two parts as real matrices");
    Array::Entries entries{{}, binary_array(stored).rounded_to(Format::f64)};
    if (rows.size() != entries.values.size() || columns.size() != rows.size()) {
      refuse("its indices and its data differ in length");
    }
    entries.positions.reserve(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (rows[i] < 0 || rows[i] >= extents[0] || columns[i] < 0 || columns[i] >= extents[1]) {
        refuse(fmt::format("the entry [{}, {}] is outside it", rows[i], columns[i]));
      }
      entries.positions.push_back(static_cast<std::size_t>(rows[i] * extents[1] + columns[i]));
    }
    auto elements = std::make_shared<ListedElements>(origin_, shape, std::move(entries));
    elements->type = stored.layout.type;
    elements->is_stated = true;
    return {origin_, shape, std::move(elements)};
  }

 private:
  using Indices = std::vector<std::int64_t>;

  [[noreturn]] void refuse(const std::string& cause) const {
    throw Error(origin_ + ", a sparse matrix: " + cause);
  }
  std::vector<Member>::const_iterator find(std::string_view name) const {
    return std::ranges::find(members_, name, &Member::name);
  }
  const Member& member(std::string_view name) const {
    if (!has(name)) refuse("it lacks the array " + quote(name));
    return *find(name);
  }
  Indices integers(std::string_view name) const {
    return binary_array(member(name).load()).integers();
  }

  std::pair<Indices, Indices> coordinates(const Shape& shape) const {
    const std::string format = member("format").word();
    if (format == "coo") return {integers("row"), integers("col")};
    if (format != "csr" && format != "csc") {
      refuse("its format is " + quote(format) + "; save it after tocsr()");
    }
    Indices inner = integers("indices");
    const Indices starts = integers("indptr");
    if (starts.size() != shape[format == "csr" ? 0 : 1] + 1 || starts.front() != 0 ||
        starts.back() != std::ssize(inner) || !std::ranges::is_sorted(starts)) {
      refuse("its indptr does not fit its shape and its entries");
    }
    Indices outer;
    outer.reserve(inner.size());
    for (std::int64_t i = 0; i + 1 < std::ssize(starts); ++i) outer.resize(starts[i + 1], i);
    if (format == "csc") outer.swap(inner);
    return {std::move(outer), std::move(inner)};
  }

  const std::string& origin_;
  const std::vector<Member>& members_;
};

}  // namespace

Array listed_array(const std::string& origin, const Shape& shape, Array::Entries entries) {
  return {origin, shape, std::make_shared<ListedElements>(origin, shape, std::move(entries))};
}

std::optional<Array> read_sparse(const std::string& origin, const std::vector<Member>& members) {
  const SparseArchive archive(origin, members);
  if (!archive.has("format") || !archive.has("shape") || !archive.has("data")) return std::nullopt;
  return archive.read();
}

}  // namespace errbound::detail
