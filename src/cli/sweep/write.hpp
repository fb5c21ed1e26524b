#pragma once

#include <string>
#include <string_view>

#include "cli/sweep/sweep.hpp"

namespace errbound::cli {

std::string sweep_as_markdown(const Sweep& sweep);
std::string sweep_as_csv(const Sweep& sweep);
std::string sweep_as_json(const Sweep& sweep);
/// For C, C++, CUDA and OpenCL C. Each name in it starts with `prefix`, which is an identifier.
std::string sweep_as_c_header(const Sweep& sweep, const std::string& prefix);

constexpr std::string_view validity_name(Validity validity) {
  return validity == Validity::range ? "range" : "sample";
}

/// "f32", or "bf16 in f32 to bf16": of the inputs, the operations and the result.
std::string describe_formats(const SweepRow& row);

}  // namespace errbound::cli
