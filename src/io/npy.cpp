#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <concepts>
#include <cstring>
#include <mutex>
#include <utility>

#include <errbound/error.hpp>

#include "io/elements.hpp"
#include "io/readers.hpp"

namespace errbound::detail {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

/// T is a floating-point type, or a 64-bit integer that stands for all the narrower ones.
template <class T>
class BinaryElements final : public Elements {
 public:
  BinaryElements(std::string origin, Shape shape, std::vector<T> values)
      : origin_(std::move(origin)), shape_(std::move(shape)), values_(std::move(values)) {}

  std::optional<Format> format() const override {
    if constexpr (StorageType<T>) return format_of<T>;
    return std::nullopt;
  }

  Nearest nearest(std::size_t index) const override {
    const T x = values_[index];
    if constexpr (std::integral<T>) {
      // Each of the two parts is a double.
      const T low = x % 0x1'0000'0000;
      return nearest_sum(static_cast<double>(x - low), static_cast<double>(low));
    } else {
      return {x, 0};
    }
  }

  std::optional<std::int64_t> whole(std::size_t index) const override {
    if constexpr (std::integral<T>) {
      if (!std::in_range<std::int64_t>(values_[index])) return std::nullopt;
      return static_cast<std::int64_t>(values_[index]);
    } else {
      return as_whole(values_[index]);
    }
  }

  Array::Result result() const override {
    if constexpr (std::integral<T>) {
      const std::lock_guard lock(mutex_);
      if (as_doubles_.empty()) as_doubles_.assign(values_.begin(), values_.end());
      return std::span<const double>(as_doubles_);
    } else {
      return std::span<const T>(values_);
    }
  }

  std::string describe(std::size_t index) const override {
    std::array<char, 32> value{};
    std::to_chars(value.data(), &value.back(), values_[index]);
    std::string position;
    std::size_t stride = values_.size();
    for (const std::size_t extent : shape_) {
      stride /= extent;
      position += (position.empty() ? "" : ", ") + std::to_string(index / stride % extent);
    }
    return origin_ + (shape_.empty() ? "" : ", element [" + position + "]") + ": " + value.data();
  }

 private:
  std::string origin_;
  Shape shape_;
  std::vector<T> values_;
  mutable std::mutex mutex_;
  mutable std::vector<double> as_doubles_;
};

struct Header {
  std::string_view type;  ///< Without its byte order, such as "f4".
  std::endian byte_order = std::endian::native;
  bool fortran_order = false;
  Shape shape;
};

/// Reads the Python dictionary {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
 public:
  HeaderParser(std::string origin, std::string_view text)
      : origin_(std::move(origin)), rest_(text) {}

  Header parse() {
    Header header;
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

  void read_type(Header& header) {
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
      extents.push_back(extent);
      take("L");  // Python 2.
      if (!next_is(")")) expect(",");
    }
    return extents;
  }

  std::string origin_;
  std::string_view rest_;
};

/// Removes everything before the data from `bytes`, and returns the header's text.
std::string_view take_header(const std::string& origin, std::string_view& bytes) {
  const auto take = [&](std::size_t count) {
    if (bytes.size() < count) throw Error(origin + ", header: the file is truncated");
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  };
  take(magic.size());
  const auto version = static_cast<unsigned char>(take(2).front());
  if (version < 1 || version > 3) {
    throw Error(origin + ", header: .npy version " + std::to_string(version) +
                " is not supported, only 1 to 3");
  }
  std::size_t length = 0;
  std::size_t weight = 1;
  for (const char byte : take(version == 1 ? 2 : 4)) {
    length += static_cast<unsigned char>(byte) * weight;
    weight *= 256;
  }
  return take(length);
}

void require_size(const std::string& origin, const Shape& shape, std::size_t element_bytes,
                  std::size_t data_bytes) {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) {
    throw Error(origin + ", header: the array is empty");
  }
  // Dividing cannot overflow, whatever the header claims.
  std::size_t room = data_bytes / element_bytes;
  for (const std::size_t extent : shape) room /= extent;
  if (room == 0) {
    std::string extents;
    for (const std::size_t extent : shape) extents += std::to_string(extent) + " x ";
    throw Error(origin + ", header: the file is truncated: the shape needs " + extents +
                counted(element_bytes, "byte") + ", but only " + std::to_string(data_bytes) +
                " follow");
  }
  const std::size_t extra = data_bytes - element_count(shape) * element_bytes;
  if (extra > 0) {
    throw Error(origin + ", after the data: " + counted(extra, "byte") +
                " more than the header describes; a file must hold one array");
  }
}

/// Where the element with this row-major index lies in Fortran order.
std::size_t fortran_position(const Shape& shape, std::size_t index) {
  std::size_t position = 0;
  for (auto extent = shape.rbegin(); extent != shape.rend(); ++extent) {
    position = position * *extent + index % *extent;
    index /= *extent;
  }
  return position;
}

template <class Stored, class Kept>
Array load(const std::string& origin, const Header& header, std::string_view data) {
  require_size(origin, header.shape, sizeof(Stored), data.size());
  std::vector<Kept> values(element_count(header.shape));
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t position = header.fortran_order ? fortran_position(header.shape, i) : i;
    std::array<char, sizeof(Stored)> bytes{};
    std::memcpy(bytes.data(), data.data() + position * bytes.size(), bytes.size());
    if (header.byte_order != std::endian::native) std::reverse(bytes.begin(), bytes.end());
    values[i] = Kept{std::bit_cast<Stored>(bytes)};
  }
  return {origin, header.shape,
          std::make_shared<BinaryElements<Kept>>(origin, header.shape, std::move(values))};
}

std::string why_unsupported(std::string_view type) {
  if (type.starts_with('O')) return "pickled objects are not read; save an array of numbers";
  if (type.starts_with('c')) return "complex numbers are not supported; save each part by itself";
  if (type == "f2") return "the format f16 (float16) is not supported";
  return "the type " + quote(type) + " is not supported, only float32, float64, integers and bool";
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(magic); }

Array parse_npy(const std::string& origin, std::string_view bytes) {
  const Header header = HeaderParser(origin, take_header(origin, bytes)).parse();
  const std::string_view type = header.type;
  if (type == "f4") return load<float, float>(origin, header, bytes);
  if (type == "f8") return load<double, double>(origin, header, bytes);
  if (type == "i1") return load<std::int8_t, std::int64_t>(origin, header, bytes);
  if (type == "i2") return load<std::int16_t, std::int64_t>(origin, header, bytes);
  if (type == "i4") return load<std::int32_t, std::int64_t>(origin, header, bytes);
  if (type == "i8") return load<std::int64_t, std::int64_t>(origin, header, bytes);
  if (type == "u1" || type == "b1") return load<std::uint8_t, std::int64_t>(origin, header, bytes);
  if (type == "u2") return load<std::uint16_t, std::int64_t>(origin, header, bytes);
  if (type == "u4") return load<std::uint32_t, std::int64_t>(origin, header, bytes);
  if (type == "u8") return load<std::uint64_t, std::uint64_t>(origin, header, bytes);
  throw Error(origin + ", header: " + why_unsupported(type));
}

}  // namespace errbound::detail
