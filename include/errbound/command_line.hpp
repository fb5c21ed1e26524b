#pragma once

// Gives your own kernels the subcommands of the errbound program.

#include <string>
#include <utility>
#include <vector>

#include <errbound/command_line/parameters.hpp>
#include <errbound/command_line/routines.hpp>
#include <errbound/errbound.hpp>

namespace errbound {

class Command;

/// The whole of a main function: returns the exit code. Bad usage, bad input and a bad declaration
/// give one line on standard error, and 2. Call it from one thread at a time.
ERRBOUND_API int command_line(int argc, const char* const* argv,
                              const std::vector<Command>& commands);

/// A kernel with a name, whose arguments come from the command line.
class Command {
 public:
  /// The kernel is generic, as for `analyze`, and takes one argument for each of the parameters,
  /// which come from `errbound::parameter`. What it returns is the output "result".
  template <std::move_constructible Kernel, detail::Role... Roles>
  Command(std::string name, std::string summary, Kernel kernel,
          const detail::DeclaredAs<Roles>&... parameters)
      : definition_{std::move(name),
                    std::move(summary),
                    {parameters.declaration...},
                    detail::Compiled<Kernel, Roles...>(std::move(kernel)),
                    detail::Compiled<Kernel, Roles...>::returns_result()} {}

  /// Gives the returned range its extents. Without them it is flat.
  [[nodiscard]] Command returning(const parameter::Extents& extents) const {
    Command copy = *this;
    copy.definition_.returned.emplace(extents.begin(), extents.end());
    return copy;
  }

 private:
  friend int command_line(int argc, const char* const* argv, const std::vector<Command>& commands);

  detail::Definition definition_;
};

}  // namespace errbound
