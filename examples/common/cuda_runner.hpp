#pragma once

// The host's side of the stand-alone CUDA programs. They exchange .npy files, so the program and
// the check can run on different machines.

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <errbound/arithmetic/profile.hpp>
#include <errbound/verify/tolerance.hpp>

#include "common/reporter.hpp"

namespace examples {

/// One set of inputs for one program. Its files are in the directory EXAMPLE/NAME.
struct CudaJob {
  struct Input {
    std::string name;      ///< The file is NAME.npy.
    std::string contents;  ///< From npy::encode.
  };

  std::string example;
  std::string name;
  std::vector<Input> inputs;
};

class CudaRunner {
 public:
  using Analysis = std::function<errbound::Tolerance(const errbound::Profile&)>;

  /// `programs` holds EXAMPLE-cuda and EXAMPLE-cuda-fast, or EXAMPLE-cublas. With an `exchange`
  /// directory they are not run: the inputs are left there, and the results found there are
  /// checked.
  CudaRunner(std::filesystem::path programs, std::optional<std::filesystem::path> exchange);

  /// Checks the program's default build under the profile `cuda`, and its -use_fast_math build
  /// under `cuda-fast`. A build that gives no result for want of a GPU is reported as skipped.
  void verify(Reporter& reporter, const CudaJob& job, const Analysis& analyze) const;

  /// Checks the one build of a program that calls cuBLAS, where nvcc's flags change nothing.
  void verify_cublas(Reporter& reporter, const std::string& kernel, const CudaJob& job,
                     const std::function<errbound::Tolerance()>& analyze) const;

 private:
  void verify_build(Reporter& reporter, const std::string& kernel, const CudaJob& job,
                    const std::string& build,
                    const std::function<errbound::Tolerance()>& analyze) const;

  std::filesystem::path programs_;
  std::optional<std::filesystem::path> exchange_;
};

}  // namespace examples
