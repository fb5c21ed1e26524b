#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <errbound/io/array.hpp>

#include "io/text.hpp"

namespace errbound::detail {

/// Which matrix of an array a page shows.
struct PageIndex {
  Shape subscripts;    ///< From 1.
  bool leads = false;  ///< They come before the row and the column, as in libtorch, or after.
};

/// A shape that a text states for itself.
struct StatedShape {
  Shape shape;
  std::string_view line;
};

/// Puts together an array that is shown as matrices, each in blocks of columns. Every `line` is
/// the part of the text that a refusal points to.
class Pages {
 public:
  explicit Pages(const Text& text) : text_(text), pages_{{{}, {{text.contents()}}}} {}

  void start_page(std::string_view line, PageIndex index);
  /// Columns count from 1.
  void start_columns(std::string_view line, std::size_t first, std::size_t last);
  /// Holds for the rest of the page.
  void set_scale(std::string_view line, std::string_view factor);
  void add_row(std::string_view line, const Fields& row);

  Array array(const std::optional<StatedShape>& stated = {}) const;

 private:
  struct Block {
    std::string_view line;
    std::size_t first = 0;
    std::size_t width = 0;  ///< 0 until a heading or a row gives it.
    std::int16_t power = 0;
    Fields fields{};

    std::size_t rows() const { return width == 0 ? 0 : fields.size() / width; }
    std::size_t end() const { return first + width; }
  };
  struct Page {
    PageIndex index;
    std::vector<Block> blocks;
  };

  Block& open_block() { return pages_.back().blocks.back(); }
  /// The extents of the pages' subscripts. Refuses pages that do not fill them, or that differ.
  Shape page_extents() const;

  const Text& text_;
  std::vector<Page> pages_;
};

}  // namespace errbound::detail
