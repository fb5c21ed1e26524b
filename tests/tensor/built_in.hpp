#pragma once

// Runs a built-in kernel in this process, on arrays that are in memory.

#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/kernels/catalog.hpp"
#include "io/binary_elements.hpp"

namespace errbound::test {

/// As if from a binary file of this format, which must hold the values.
template <std::floating_point F>
Array array_of(std::vector<F> values, const Shape& shape, Format format = format_of<F>) {
  const detail::BinaryLayout layout{detail::find_element_type(name(format)).value(), shape};
  return {"memory", shape,
          std::make_shared<detail::BinaryElements<F>>("memory", layout, std::move(values))};
}

inline bool is_tuned(const cli::Outcome& outcome) { return outcome.tolerance.tuned_terms > 0; }

/// One kernel with its parameters.
class Analysis {
 public:
  /// `numbers` are assignments, such as "steps=100".
  Analysis(std::string_view kernel, const std::vector<std::pair<std::string, Array>>& arrays,
           const std::vector<std::string>& numbers = {})
      : kernel_(&built_in(kernel)), inputs_(kernel_->name, kernel_->parameters, numbers) {
    for (const auto& [name, array] : arrays) inputs_.assign(name, array);
  }

  /// Only the options for the arithmetic and the engine count.
  cli::Outcome run(const cli::Options& options, cli::Goal goal, detail::Tuning tuned) {
    cli::Request request = make_request(options, inputs_, goal);
    request.need = Need();
    request.formats.tuning = tuned;
    return kernel_->run(request, inputs_);
  }

 private:
  static const cli::BuiltIn& built_in(std::string_view name) {
    cli::use_kernels(cli::built_in_kernels());
    return cli::find_kernel(name);
  }

  const cli::BuiltIn* kernel_;
  cli::Inputs inputs_;
};

}  // namespace errbound::test
