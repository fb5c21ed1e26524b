#include "common/cuda_runner.hpp"

#include <array>
#include <stdexcept>
#include <utility>

#include <errbound/io/array.hpp>
#include <errbound/verify/check.hpp>

#include "common/no_gpu_status.hpp"
#include "common/npy.hpp"
#include "common/process.hpp"
#include "common/temporary_directory.hpp"

namespace examples {
namespace {

namespace fs = std::filesystem;

/// A build names its program and its result.
constexpr std::array cuda_builds{"cuda", "cuda-fast", "cublas"};

fs::path result_file(const fs::path& directory, const std::string& build) {
  return directory / ("result-" + build + ".npy");
}

void write_inputs(const CudaJob& job, const fs::path& directory) {
  fs::create_directories(directory);
  for (const CudaJob::Input& input : job.inputs) {
    const fs::path file = directory / (input.name + ".npy");
    if (fs::exists(file) && npy::read_file(file) == input.contents) continue;
    // A result of other inputs would fail through no fault of the kernel.
    for (const char* build : cuda_builds) {
      const fs::path result = result_file(directory, build);
      if (fs::exists(result)) {
        throw std::runtime_error(result.string() + " is not a result of these inputs, as " +
                                 file.filename().string() + " differs or is missing: remove it");
      }
    }
    npy::write_file(file, input.contents);
  }
}

/// Why there is no result, if there is none.
using SkipReason = std::optional<std::string>;

SkipReason look_for(const fs::path& result) {
  if (fs::exists(result)) return std::nullopt;
  return "there is no " + result.string() + " yet";
}

SkipReason produce(const fs::path& result, const fs::path& program) {
  if (!fs::exists(program)) {
    return std::string("not built, which needs nvcc 12 or later") +
           (program.string().ends_with("cublas") ? ", and cuBLAS" : "");
  }
  const Finished finished = run_process({program, result.parent_path(), result});
  if (finished.status == no_gpu_status)
    return finished.output.substr(0, finished.output.find('\n'));
  if (finished.status != 0) {
    throw std::runtime_error(program.string() + " ended with status " +
                             std::to_string(finished.status) + ": " + finished.output);
  }
  return std::nullopt;
}

}  // namespace

CudaRunner::CudaRunner(fs::path programs, std::optional<fs::path> exchange)
    : programs_(std::move(programs)), exchange_(std::move(exchange)) {}

void CudaRunner::verify(Reporter& reporter, const CudaJob& job, const Analysis& analyze) const {
  for (const std::string profile : {"cuda", "cuda-fast"}) {
    verify_build(reporter, "CUDA, profile " + profile, job, profile,
                 [&] { return analyze(errbound::profile(profile)); });
  }
}

void CudaRunner::verify_cublas(Reporter& reporter, const std::string& kernel, const CudaJob& job,
                               const std::function<errbound::Tolerance()>& analyze) const {
  verify_build(reporter, kernel, job, "cublas", analyze);
}

void CudaRunner::verify_build(Reporter& reporter, const std::string& kernel, const CudaJob& job,
                              const std::string& build,
                              const std::function<errbound::Tolerance()>& analyze) const {
  const TemporaryDirectory temporary;
  const fs::path directory = exchange_.value_or(temporary.path()) / job.example / job.name;
  write_inputs(job, directory);
  const fs::path file = result_file(directory, build);
  const SkipReason reason =
      exchange_ ? look_for(file) : produce(file, programs_ / (job.example + "-" + build));
  if (reason) {
    reporter.skip(kernel, *reason);
  } else {
    const errbound::Array array = errbound::read_array(file);
    const errbound::Result result = errbound::Result(array.as_result()).shaped(array.shape());
    reporter.expect_pass(kernel, errbound::check(analyze(), result));
  }
}

}  // namespace examples
