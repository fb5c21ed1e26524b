#pragma once

// Which cell of a map stands for which elements.

#include <cstddef>
#include <utility>

#include <errbound/verify/shape.hpp>

namespace errbound::detail::html {

/// One axis, cut into blocks. Their length is a power of two, as that of a kernel's tiles is.
struct Pooled {
  Pooled() = default;
  Pooled(std::size_t elements, std::size_t most_blocks) : extent(elements) {
    while (blocks() > most_blocks) block *= 2;
  }

  std::size_t blocks() const { return (extent + block - 1) / block; }

  std::size_t extent = 1;
  std::size_t block = 1;
};

/// Extents of 1 aside, the last axis gives the columns, the one before it the rows, and all others
/// the panels.
struct Layout {
  static constexpr std::size_t map_side = 428;  ///< In pixels.
  static constexpr std::size_t panel_gap = 8;

  explicit Layout(Shape shape) : batch(std::move(shape)) {
    constexpr std::size_t most_panels = 16;
    constexpr std::size_t smallest_cell = 4;
    constexpr std::size_t thinnest_bar = 3;
    const std::size_t width = take_last_axis();
    const std::size_t height = take_last_axis();
    panels = {element_count(batch), most_panels};
    while (panels_across * panels_across < panels.blocks()) ++panels_across;
    rows = {height, panel_side() / smallest_cell};
    columns = {width, panel_side() / (height == 1 ? thinnest_bar : smallest_cell)};
  }

  bool is_vector() const { return rows.extent == 1; }
  std::size_t panel_side() const { return (map_side + panel_gap) / panels_across - panel_gap; }

  std::size_t cell_count() const { return panels.blocks() * rows.blocks() * columns.blocks(); }
  std::size_t cell(std::size_t panel, std::size_t row, std::size_t column) const {
    return (panel * rows.blocks() + row) * columns.blocks() + column;
  }
  std::size_t cell_of(std::size_t index) const {
    const std::size_t line = index / columns.extent;
    return cell(line / rows.extent / panels.block, line % rows.extent / rows.block,
                index % columns.extent / columns.block);
  }

  Shape batch;  ///< The axes that give the panels.
  Pooled panels;
  Pooled rows;
  Pooled columns;
  std::size_t panels_across = 1;

 private:
  std::size_t take_last_axis() {
    std::size_t extent = 1;
    for (; extent == 1 && !batch.empty(); batch.pop_back()) extent = batch.back();
    return extent;
  }
};

}  // namespace errbound::detail::html
