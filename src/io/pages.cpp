#include "io/pages.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "io/binary_array.hpp"
#include "io/entries.hpp"
#include "io/field.hpp"
#include "io/limits.hpp"
#include "io/numeral.hpp"

namespace errbound::detail {
namespace {

/// How Julia shows the zeros of a sparse, diagonal or triangular matrix.
constexpr std::string_view structural_zero = "\u22c5";

/// Where a printer errs beyond its rounding, the n of its relative error 2^-n; otherwise 0.
std::uint8_t sure_bits(std::string_view field, std::int16_t power) {
  const Numeral x = parse_numeral(field).value();
  // A printer divides by its scale. The power of ten is off by at most an ulp, 2u, and the quotient
  // by u, so the value is within (1 + 2u) / (1 - u) < 1 + 4u of the scale times what is printed.
  // Octave rounds the quotient to f32 if the array is in f32, and then prints 7 decimals at most.
  // So only a print beyond f32's 9 digits shows the u of f64.
  if (power != 0) return x.decimals > 9 ? 51 : 22;
  // From a million up, Julia 1.12 may round the wrong way when it shortens a number to six digits:
  // the f32 18191092 shows as 1.8191f7. That is less than a unit of the sixth digit, 1e-5 < 2^-16.
  // Only Julia leaves out the exponent's sign.
  const bool may_be_cut = x.has_exponent && x.decimals <= 5 && x.exponent + x.decimals >= 6 &&
                          field.find('+') == std::string_view::npos;
  return may_be_cut ? 16 : 0;
}

}  // namespace

void Pages::start_page(std::string_view line, PageIndex index) {
  if (pages_.back().index.subscripts.empty() && open_block().width == 0) {
    if (open_block().power != 0) text_.refuse(line, "the scale must follow each page's heading");
    pages_.pop_back();
  }
  if (index.subscripts.size() + 2 > most_dimensions) {
    text_.refuse(line, "the array has more than " + count_text(most_dimensions, "dimension"));
  }
  pages_.push_back({std::move(index), {{line}}});
}

void Pages::start_columns(std::string_view line, std::size_t first, std::size_t last) {
  const std::size_t end = open_block().end();
  if (first != end + 1 || last < first) {
    text_.refuse(line, "expected the columns from " + std::to_string(end + 1) + " on");
  }
  const std::int16_t power = open_block().power;
  if (end == 0) pages_.back().blocks.pop_back();
  pages_.back().blocks.push_back({line, end, last - end, power});
}

void Pages::set_scale(std::string_view line, std::string_view factor) {
  const std::optional<std::int64_t> power = power_of_ten(factor);
  // A subnormal scale would have lost digits.
  if (!power || *power < -307 || *power > 308) {
    text_.refuse(line, "the scale " + quote(factor) + " is not a power of ten from 1e-307 to " +
                           "1e308; print the values themselves");
  }
  if (!open_block().fields.empty()) text_.refuse(line, "a scale stands among the rows");
  open_block().power = static_cast<std::int16_t>(*power);
}

void Pages::add_row(std::string_view line, const Fields& row) {
  Block& block = open_block();
  for (const std::string_view field : row) {
    if (field == structural_zero) continue;
    const std::optional<Numeral> x = parse_numeral(field);
    if (!x) refuse_field(text_, is_elision(line) ? line : field);
    if (block.power != 0 && x->kind == Numeral::Kind::hexadecimal) {
      text_.refuse(field, "a hexadecimal number takes no scale");
    }
  }
  if (row.empty()) refuse_field(text_, line.substr(0, 0));
  if (block.width == 0) block.width = row.size();
  if (row.size() != block.width) {
    text_.refuse(line, "this row has " + count_text(row.size(), "number") + ", but should have " +
                           std::to_string(block.width));
  }
  block.fields.insert(block.fields.end(), row.begin(), row.end());
}

Shape Pages::page_extents() const {
  const Page& first = pages_.front();
  Shape extents = first.index.subscripts;
  std::set<Shape> seen;
  for (const Page& page : pages_) {
    const std::string_view line = page.blocks.front().line;
    for (const Block& block : page.blocks) {
      if (block.rows() == 0) text_.refuse(block.line, "no numbers follow");
      if (block.rows() != first.blocks.front().rows()) {
        text_.refuse(block.line, "this part has " + count_text(block.rows(), "row") +
                                     ", but the first has " +
                                     std::to_string(first.blocks.front().rows()));
      }
    }
    if (page.blocks.back().end() != first.blocks.back().end()) {
      text_.refuse(line, "this page has " + count_text(page.blocks.back().end(), "column") +
                             ", but the first has " + std::to_string(first.blocks.back().end()));
    }
    const Shape& subscripts = page.index.subscripts;
    if (subscripts.size() != extents.size() || page.index.leads != first.index.leads ||
        !seen.insert(subscripts).second) {
      text_.refuse(line, "this page starts a second array; give each a file of its own");
    }
    for (std::size_t i = 0; i < extents.size(); ++i) {
      extents[i] = std::max(extents[i], subscripts[i]);
    }
  }
  if (byte_count(extents, 1) != pages_.size()) {
    text_.refuse(pages_.back().blocks.front().line, "some pages of the array are missing");
  }
  return extents;
}

Array Pages::array(const std::optional<StatedShape>& stated) const {
  const Shape extents = page_extents();
  const bool leads = pages_.front().index.leads;
  const std::size_t rows = pages_.front().blocks.front().rows();
  const std::size_t columns = pages_.front().blocks.back().end();
  Shape shape = extents;
  shape.insert(leads ? shape.end() : shape.begin(), {rows, columns});
  if (stated && squeezed(stated->shape) != squeezed(shape)) {
    text_.refuse(stated->line,
                 quote(stated->line) + " does not fit the " + describe(shape) + " that are shown");
  }

  std::vector<Entry> entries;
  std::uint32_t printer = 0;  // Each page has a format of its own.
  for (const Page& page : pages_) {
    std::size_t matrix = 0;
    for (std::size_t i = 0; i < extents.size(); ++i) {
      matrix = matrix * extents[i] + page.index.subscripts[i] - 1;
    }
    for (const Block& block : page.blocks) {
      for (std::size_t i = 0; i < block.fields.size(); ++i) {
        if (block.fields[i] == structural_zero) continue;
        const std::size_t cell = i / block.width * columns + block.first + i % block.width;
        entries.push_back({leads ? matrix * rows * columns + cell : cell * pages_.size() + matrix,
                           block.fields[i], printer, block.power,
                           sure_bits(block.fields[i], block.power)});
      }
    }
    ++printer;
  }
  return entry_array(text_, std::move(shape), std::move(entries));
}

}  // namespace errbound::detail
