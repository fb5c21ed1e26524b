#include <errbound/command_line.hpp>

#include "norms.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): an exception rightly ends the test
int main(int argc, char** argv) {
  namespace p = errbound::parameter;
  const auto rows = p::count("rows");
  const auto columns = p::count("columns");
  const errbound::Command norms(
      "norms", "the squared norm of each row", [](auto... all) { squared_norms(all...); }, rows,
      columns, p::in("x", {rows, columns}), p::out("y", {rows}));
  return errbound::command_line(argc, argv, {norms});
}
