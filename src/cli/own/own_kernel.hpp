#pragma once

#include <string>
#include <vector>

#include "cli/kernels/catalog.hpp"
#include "cli/own/counts.hpp"

namespace errbound::cli {

/// What the command line of a user's kernel takes, each once and with its help: the arguments but
/// for the outputs, and the counts that are only extents. Throws Error if they contradict
/// themselves.
std::vector<detail::Declaration> parameters_of(const detail::Definition& kernel);

/// Makes a user's kernel look like a built-in one. It refers to the definition.
class OwnKernel {
 public:
  struct Probe {
    std::vector<detail::Supplied> arrays;
    Format format;
    std::vector<std::string> notes;
  };

  /// Throws Error if the declaration is bad.
  explicit OwnKernel(const detail::Definition& definition);

  /// It refers to this object.
  BuiltIn entry() const;

  /// The extents of an array parameter, as far as the inputs settle them.
  std::vector<std::optional<std::size_t>> known_extents(std::string_view array,
                                                        const Inputs& inputs) const;

  /// Exact values for the arrays of reals that the inputs leave out. Throws Error if it finds none.
  Probe probe(const Request& request, const Inputs& inputs) const;

 private:
  Outcome run(const Request& request, const Inputs& inputs, const Counts& counts,
              std::span<const detail::Supplied> arguments) const;

  const detail::Definition& definition_;
  std::vector<detail::Declaration> parameters_;
};

}  // namespace errbound::cli
