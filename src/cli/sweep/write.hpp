#pragma once

#include <string>
#include <string_view>

#include "cli/sweep/sweep.hpp"
#include "io/rounded_up.hpp"

namespace errbound::cli {

std::string sweep_as_markdown(const Sweep& sweep);
std::string sweep_as_csv(const Sweep& sweep);
std::string sweep_as_json(const Sweep& sweep);
/// For C, C++, CUDA and OpenCL C.
std::string sweep_as_c_header(const Sweep& sweep);
/// A chart for each output, with a line for each arithmetic.
std::string sweep_as_page(const Sweep& sweep);

constexpr std::string_view validity_name(Validity validity) {
  return validity == Validity::range ? "range" : "sample";
}

/// "f32", or "bf16 in f32 to bf16": of the inputs, the operations and the result.
std::string describe_formats(const SweepRow& row);

using detail::text_rounded_up;

/// The double nearest to that text. It is not below `size`.
double rounded_up(double size);

}  // namespace errbound::cli
