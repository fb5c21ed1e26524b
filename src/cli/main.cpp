#include <algorithm>
#include <cstdlib>
#include <new>

#include <errbound/analysis/memory.hpp>

#include "cli/kernels/catalog.hpp"
#include "cli/parser.hpp"
#include "cli/source/commands.hpp"

// The standard allocation does not tell the size that it refuses. Its `delete` suits this `new`,
// but a sanitizer's does not.
#ifndef ERRBOUND_SANITIZED
// NOLINTNEXTLINE(misc-new-delete-overloads)
void* operator new(std::size_t bytes) {
  void* const block = std::malloc(std::max<std::size_t>(bytes, 1));
  if (block == nullptr) throw errbound::detail::OutOfMemory(bytes);
  return block;
}
#endif

// NOLINTNEXTLINE(bugprone-exception-escape): only from the allocation of these few bytes
int main(int argc, char** argv) {
  using namespace errbound::cli;
  Program program{"errbound", [] { use_kernels(built_in_kernels()); }, certify_command,
                  certify_help()};
#ifdef ERRBOUND_READS_SOURCES
  program.for_sources = {{"verify", verify_source},
                         {"bound", bound_source},
                         {"runs", runs_source},
                         {"table", table_source}};
#endif
  return run_program(program, argc, argv);
}
