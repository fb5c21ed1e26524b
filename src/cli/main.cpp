#include "cli/kernels/catalog.hpp"
#include "cli/parser.hpp"

int main(int argc, char** argv) {
  using namespace errbound::cli;
  return run_program({"errbound", [] { use_kernels(built_in_kernels()); },
                      Program::Certify{certify_help(), certify_command}},
                     argc, argv);
}
