#include <errbound/command_line.hpp>

#include <filesystem>
#include <list>
#include <set>

#include <errbound/verify/environment.hpp>

#include "cli/own/own_kernel.hpp"
#include "cli/parser.hpp"

namespace errbound {

int command_line(int argc, const char* const* argv, const std::vector<Command>& commands) {
  // A program linked with -ffast-math starts with subnormals flushed.
  const detail::DefaultEnvironment environment;
  std::list<cli::OwnKernel> kernels;
  std::vector<cli::BuiltIn> entries;
  const auto set_up = [&] {
    if (argc < 1) throw Error("command_line: pass the argc and argv of main");
    if (commands.empty()) throw Error("command_line: give at least one Command");
    std::set<std::string> names;
    for (const Command& command : commands) {
      entries.push_back(kernels.emplace_back(command.definition_).entry());
      const std::string& name = command.definition_.name;
      if (!names.insert(name).second) throw Error("command_line: two kernels are named " + name);
    }
    cli::use_kernels(entries);
  };
  const std::string name = std::filesystem::path(argc > 0 ? argv[0] : "errbound").filename();
  const int code = cli::run_program({name, set_up}, argc, argv);
  cli::use_kernels({});
  return code;
}

}  // namespace errbound
