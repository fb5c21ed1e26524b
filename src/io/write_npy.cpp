#include <errbound/io/write_npy.hpp>

#include <bit>
#include <cmath>
#include <string>

#include <fmt/format.h>

#include <errbound/arithmetic/packed.hpp>
#include <errbound/error.hpp>
#include <errbound/verify/environment.hpp>

#include "io/atomic_write.hpp"
#include "io/limits.hpp"
#include "io/little_endian.hpp"
#include "io/message.hpp"
#include "io/readers.hpp"
#include "rules/nearest.hpp"

namespace errbound {
namespace {

std::string npy_preamble(const Shape& shape, Format format) {
  // Other formats are not numpy's own, and f32 holds them.
  const Format own = format == Format::f64 || format == Format::f16 ? format : Format::f32;
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  info(own).npy_name, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  std::string bytes = std::string(detail::npy_magic) + '\1' + '\0';
  // The data start at a multiple of 64 bytes.
  header.append(63 - (bytes.size() + sizeof(std::uint16_t) + header.size()) % 64, ' ') += '\n';
  detail::append_little_endian(bytes, static_cast<std::uint16_t>(header.size()));
  return bytes + header;
}

void append_npy_element(std::string& bytes, double value, Format format) {
  if (format == Format::f64) {
    detail::append_little_endian(bytes, std::bit_cast<std::uint64_t>(value));
  } else if (format == Format::f16) {
    detail::append_little_endian(bytes, Float16(value).bits);
  } else {
    detail::append_little_endian(bytes, std::bit_cast<std::uint32_t>(static_cast<float>(value)));
  }
}

}  // namespace

void write_npy(const std::filesystem::path& path, std::span<const double> values,
               const Shape& shape, Format format) {
  const detail::DefaultEnvironment environment;
  const auto refuse = [&path](const std::string& cause) {
    throw Error(detail::printable(path.string()) + ": cannot be written: " + cause);
  };
  if (shape.size() > detail::most_dimensions) {
    refuse("the shape has more than " + detail::count_text(detail::most_dimensions, "dimension"));
  }
  if (element_count(shape) != values.size()) {
    refuse("the shape has " + detail::describe(shape) + ", but the data has " +
           std::to_string(values.size()));
  }
  detail::write_atomically(path, [&](const detail::AppendBytes& append) {
    constexpr std::size_t chunk_size = 1 << 16;
    std::string chunk = npy_preamble(shape, format);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double rounded = detail::round_to(format, {values[i]}, Rounding::nearest);
      if (std::isinf(rounded) && (std::isfinite(values[i]) || !info(format).has_infinity)) {
        refuse("element " + std::to_string(i) + " is too large for " + std::string(name(format)));
      }
      append_npy_element(chunk, rounded, format);
      if (chunk.size() >= chunk_size) {
        append(chunk);
        chunk.clear();
      }
    }
    append(chunk);
  });
}

}  // namespace errbound
