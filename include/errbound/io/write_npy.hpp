#pragma once

#include <filesystem>
#include <span>

#include <errbound/arithmetic/format.hpp>
#include <errbound/attributes.hpp>
#include <errbound/verify/shape.hpp>

namespace errbound {

/// Saves row-major values, each rounded to nearest in `format`. The formats that numpy lacks are
/// stored as float32, which holds them exactly. Throws Error, and leaves an old file whole, if the
/// shape does not fit, a value is too large for the format or the file cannot be written.
ERRBOUND_API void write_npy(const std::filesystem::path& path, std::span<const double> values,
                            const Shape& shape, Format format);

}  // namespace errbound
