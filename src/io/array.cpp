#include <errbound/io/array.hpp>

#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <system_error>
#include <utility>

#include <errbound/error.hpp>
#include <errbound/verify/environment.hpp>

#include "io/elements.hpp"
#include "io/numeral.hpp"
#include "io/readers.hpp"

namespace errbound {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

[[noreturn]] void refuse_file(const std::filesystem::path& path, int error_number) {
  throw Error(detail::printable(path.string()) +
              ": cannot be read: " + std::generic_category().message(error_number));
}

}  // namespace

Array::Array(std::string origin, Shape shape, std::shared_ptr<const detail::Elements> elements)
    : origin_(std::move(origin)), shape_(std::move(shape)), elements_(std::move(elements)) {}

std::optional<Format> Array::format() const { return elements_->format(); }

std::optional<int> Array::integer_bits() const { return elements_->integer_bits(); }

std::vector<double> Array::rounded_to(Format target) const {
  const detail::DefaultEnvironment environment;
  const bool keeps_infinity = info(target).has_infinity;
  if (format() && holds(target, *format()) && keeps_infinity) return elements_->doubles();
  std::vector<double> values(size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const detail::Nearest x = elements_->nearest(i);
    values[i] = detail::round_to(target, x, Rounding::nearest);
    if (std::isinf(values[i]) && (std::isfinite(x.value) || x.side != 0 || !keeps_infinity)) {
      throw Error(elements_->describe(i) + " is too large for " + std::string(name(target)));
    }
  }
  return values;
}

std::vector<std::int64_t> Array::integers() const {
  const detail::DefaultEnvironment environment;
  std::vector<std::int64_t> values(size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::optional<std::int64_t> whole = elements_->whole(i);
    if (!whole) {
      const bool huge = std::fabs(elements_->nearest(i).value) >= 0x1p63;
      throw Error(elements_->describe(i) +
                  (huge ? " is too large for a 64-bit integer" : " is not a whole number"));
    }
    values[i] = *whole;
  }
  return values;
}

Array::Result Array::as_result() const {
  const detail::DefaultEnvironment environment;
  return elements_->result();
}

std::string detail::read_bytes(const std::filesystem::path& path) {
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rb"));
  if (!file) refuse_file(path, errno);
  std::string bytes;
  std::array<char, 16384> chunk{};
  const auto read_chunk = [&] {
    bytes.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
    if (std::ferror(file.get()) != 0) refuse_file(path, errno);
  };
  read_chunk();
  const std::string origin = printable(path.string());
  if (bytes.empty()) throw Error(origin + ": the file is empty");
  // The start is enough to refuse other binary data, which may be huge or endless.
  if (!is_npy(bytes)) require_text(origin, bytes);
  std::error_code no_size;
  const std::uintmax_t size = std::filesystem::file_size(path, no_size);
  if (!no_size) bytes.reserve(size);
  while (std::feof(file.get()) == 0) read_chunk();
  return bytes;
}

Array read_array(const std::filesystem::path& path) {
  const detail::DefaultEnvironment environment;
  const std::string origin = detail::printable(path.string());
  const std::string bytes = detail::read_bytes(path);
  if (detail::is_npy(bytes)) return detail::parse_npy(origin, bytes);
  const auto text = std::make_shared<const detail::Text>(origin, bytes);
  return detail::is_heat_world(*text) ? detail::parse_heat_world(text).state
                                      : detail::parse_table(text);
}

Array read_value(std::string_view number_or_path) {
  const auto text = std::make_shared<const detail::Text>(number_or_path);
  const std::string_view number = detail::trimmed(text->contents());
  if (detail::parse_numeral(number)) return detail::text_array(text, {}, {number});
  std::error_code ignored;
  if (std::filesystem::status(number_or_path, ignored).type() ==
      std::filesystem::file_type::not_found) {
    const bool comma = detail::parse_numeral(number, detail::Mark::point_or_comma).has_value();
    throw Error(detail::quote(number_or_path, 400) + " is neither a number nor an existing file" +
                (comma ? "; write numbers with a decimal point and no commas" : ""));
  }
  return read_array(number_or_path);
}

}  // namespace errbound
