#include "io/npy_header.hpp"

#include <charconv>
#include <utility>
#include <vector>

#include <errbound/error.hpp>

#include "io/limits.hpp"
#include "io/little_endian.hpp"
#include "io/text.hpp"

namespace errbound::detail {
namespace {

/// Reads the Python dictionary {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
 public:
  HeaderParser(std::string origin, std::string_view text)
      : origin_(std::move(origin)), rest_(text) {}

  NpyHeader parse() {
    NpyHeader header;
    std::vector<std::string_view> missing{"descr", "fortran_order", "shape"};
    expect("{");
    while (!take("}")) {
      const std::string_view key = string();
      if (std::erase(missing, key) == 0) refuse("unknown or repeated key " + quote(key));
      expect(":");
      if (key == "descr") {
        read_type(header);
      } else if (key == "shape") {
        header.shape = shape();
      } else if (!take("False")) {
        expect("True");
        header.fortran_order = true;
      }
      if (!next_is("}")) expect(",");
    }
    if (!missing.empty()) refuse("the key " + quote(missing.front()) + " is missing");
    if (!trimmed(rest_).empty()) refuse_syntax("the end of the header");
    return header;
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    throw Error(origin_ + ", header: " + cause);
  }

  [[noreturn]] void refuse_syntax(const std::string& expected) const {
    refuse("expected " + expected + " at " + quote(trimmed(rest_)));
  }

  bool next_is(std::string_view token) {
    rest_ = trimmed(rest_);
    return rest_.starts_with(token);
  }

  bool take(std::string_view token) {
    if (!next_is(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) refuse_syntax(quote(token));
  }

  std::string_view string() {
    if (!next_is("'") && !next_is("\"")) refuse_syntax("a string");
    const std::size_t end = rest_.find(rest_.front(), 1);
    if (end == std::string_view::npos) refuse_syntax("a string");
    const std::string_view contents = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return contents;
  }

  void read_type(NpyHeader& header) {
    if (next_is("[")) refuse("structured arrays are not supported; save one field");
    header.type = string();
    if (header.type.starts_with('<')) header.byte_order = std::endian::little;
    if (header.type.starts_with('>')) header.byte_order = std::endian::big;
    if (header.type.find_first_of("<>|=") == 0) header.type.remove_prefix(1);
  }

  Shape shape() {
    Shape extents;
    expect("(");
    while (!take(")")) {
      std::size_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc{}) refuse_syntax("an extent from 0 to 2^64 - 1");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      if (extents.size() == most_dimensions)
        refuse("the shape has more than " + counted(most_dimensions, "dimension"));
      extents.push_back(extent);
      take("L");  // Python 2.
      if (!next_is(")")) expect(",");
    }
    return extents;
  }

  std::string origin_;
  std::string_view rest_;
};

std::string_view take_header_text(const std::string& origin, std::string_view& bytes) {
  const auto take = [&](std::size_t count) {
    if (bytes.size() < count) throw Error(origin + ", header: the file is truncated");
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  };
  take(npy_magic.size());
  const auto version = static_cast<unsigned char>(take(2).front());
  if (version < 1 || version > 3) {
    throw Error(origin + ", header: .npy version " + std::to_string(version) +
                " is not supported, only 1 to 3");
  }
  const std::uint64_t length = from_little_endian(take(version == 1 ? 2 : 4));
  if (length > longest_npy_header) {
    throw Error(origin + ", header: it claims " + counted(length, "byte") +
                ", too many for an array of numbers");
  }
  return take(length);
}

}  // namespace

NpyHeader take_npy_header(const std::string& origin, std::string_view& bytes) {
  return HeaderParser(origin, take_header_text(origin, bytes)).parse();
}

}  // namespace errbound::detail
