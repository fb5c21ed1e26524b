// The command line of the examples.

#include <array>
#include <cstddef>
#include <filesystem>
#include <iostream>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "common/example.hpp"
#include "common/simd_target.hpp"

namespace examples {
namespace {

constexpr std::string_view usage =
    R"(usage: examples/run [OPTION...] [dot] [heat] [gradient] [train] [gemm]

Verifies the kernels of the examples named, or of all. The exit status is 0 if every verdict is the
expected one, 1 if not, and 2 after an error.

  --list-devices       list the OpenCL devices
  --device TEXT        use the OpenCL device with this number, or with this text in its name
  --simd TARGET        use this Highway target, such as SSE4, instead of the CPU's best
  --cuda-dir DIR       run no CUDA program: write the inputs to DIR, check the results found there
  --cuda-programs DIR  run the CUDA programs in DIR instead of those built with the examples
  --tap                report in the Test Anything Protocol
)";

struct Example {
  std::string_view name;
  void (*run)(Context&);
};

constexpr std::array all_examples{Example{"dot", run_dot}, Example{"heat", run_heat},
                                  Example{"gradient", run_gradient}, Example{"train", run_train},
                                  Example{"gemm", run_gemm}};

struct Options {
  bool help = false;
  bool list_devices = false;
  std::string device;
  std::optional<std::string> simd;
  std::optional<std::filesystem::path> cuda_dir;
  std::filesystem::path cuda_programs = EXAMPLES_CUDA_PROGRAMS;
  Reporter::Style style = Reporter::Style::text;
  std::vector<Example> examples;
};

Example example_named(const std::string& name) {
  for (const Example& example : all_examples) {
    if (example.name == name) return example;
  }
  throw std::runtime_error("'" + name + "' is neither an example nor an option: see --help");
}

Options parse(std::span<char*> words) {
  Options options;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string word = words[i];
    const auto value = [&] {
      if (++i == words.size()) throw std::runtime_error(word + " needs a value");
      return words[i];
    };
    if (word == "--help" || word == "-h") {
      options.help = true;
    } else if (word == "--list-devices") {
      options.list_devices = true;
    } else if (word == "--device") {
      options.device = value();
    } else if (word == "--simd") {
      options.simd = value();
    } else if (word == "--cuda-dir") {
      options.cuda_dir = value();
    } else if (word == "--cuda-programs") {
      options.cuda_programs = std::filesystem::canonical(value());
    } else if (word == "--tap") {
      options.style = Reporter::Style::tap;
    } else {
      options.examples.push_back(example_named(word));
    }
  }
  if (options.examples.empty()) options.examples.assign(all_examples.begin(), all_examples.end());
  return options;
}

int carry_out(const Options& options) {
  if (options.help) {
    std::cout << usage;
    return 0;
  }
  if (options.list_devices) {
    for (const std::string& line : OpenClDevice::list()) std::cout << line << '\n';
    return 0;
  }
  if (options.simd) choose_simd_target(*options.simd);
  Context context{Reporter(options.style), OpenClDevice(options.device),
                  CudaRunner(options.cuda_programs, options.cuda_dir), EXAMPLES_DATA};
  context.reporter.note("OpenCL runs on " + context.opencl.name());
  for (const Example& example : options.examples) example.run(context);
  return context.reporter.finish() ? 0 : 1;
}

}  // namespace
}  // namespace examples

int main(int argc, char** argv) {
  try {
    return examples::carry_out(examples::parse({argv, static_cast<std::size_t>(argc)}));
  } catch (const cl::Error& error) {
    std::cerr << "error: " << error.what() << " gave OpenCL error " << error.err() << '\n';
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
  }
  return 2;
}
