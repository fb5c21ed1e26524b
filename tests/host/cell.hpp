#pragma once

// What cell.cpp does under a user's compiler and flags. It judges nothing: those flags could fold
// a comparison away.

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <errbound/arithmetic/arithmetic.hpp>
#include <errbound/verify/report.hpp>
#include <errbound/verify/tolerance.hpp>

namespace host {

struct Inputs {
  std::vector<float> x;
  std::vector<float> y;
  float tiny;
};

/// The profile that covers this cell's flags.
const char* own_profile();

std::vector<float> run_kernel(const Inputs& inputs);
std::vector<float> run_kernel_in_software(const Inputs& inputs);
errbound::Tolerance bound_kernel(const errbound::Arithmetic& arithmetic, const Inputs& inputs);
errbound::Tolerance bound_kernel_precisely(const errbound::Arithmetic& arithmetic,
                                           const Inputs& inputs);

/// The sum, product, minimum and maximum of y, as OpenMP reductions.
std::vector<float> run_reductions(const Inputs& inputs);
errbound::Tolerance bound_reductions(const errbound::Arithmetic& arithmetic, const Inputs& inputs);

/// One kernel, proven in balls and by the precise engine.
struct TwoProofs {
  errbound::Tolerance quick;
  errbound::Tolerance precise;
  bool ended_in_balls = false;
};

TwoProofs prove_singles(const errbound::Arithmetic& arithmetic, const Inputs& inputs);
TwoProofs prove_doubles(const errbound::Arithmetic& arithmetic, const std::vector<double>& x);

enum class Workers : std::uint8_t { none, openmp, threads };

struct SharedWork {
  errbound::Tolerance tolerance;
  bool left_the_thread = false;
  bool kept_environment = true;
};

/// Bounds a kernel whose arithmetic, with or without an undecided branch, all falls to one worker.
SharedWork bound_in_worker(const errbound::Arithmetic& arithmetic, const Inputs& inputs,
                           Workers workers, bool branch);

errbound::Report check_result(const errbound::Tolerance& tolerance, std::span<const float> result);
std::string report_text(const errbound::Report& report);

/// Reports on the result with NaN or either infinity at its first, middle or last index, in float
/// and in double. The compiler sees those values.
std::vector<errbound::Report> check_spoiled(const errbound::Tolerance& tolerance,
                                            std::span<const float> result);

/// Expressions that other interval libraries got wrong; truth.cpp lists them.
using Enclosures = std::array<errbound::Bound, 8>;
Enclosures enclose_constants();
Enclosures enclose_variables();

}  // namespace host
