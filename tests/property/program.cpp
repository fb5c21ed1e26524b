#include "property/program.hpp"

#include <array>
#include <string_view>

#include <fmt/core.h>

namespace property {
namespace {

std::string line_of(const Node& node) {
  constexpr std::array<std::string_view, 25> steps{
      "input",  "literal", "negate",   "abs", "floor",    "ceil",     "trunc",  "rint", "round",
      "stored", "cast",    "function", "add", "subtract", "multiply", "divide", "min",  "max",
      "pow",    "pair",    "detour",   "fma", "select",   "sum",      "dot"};
  constexpr std::array comparisons{"<", "<=", "==", "!=", ">=", ">"};
  std::string text(node.step == Step::function ? name(node.function)
                                               : steps.at(static_cast<std::size_t>(node.step)));
  constexpr std::array pairs{"atan2", "hypot", "fmod", "remainder", "copysign"};
  if (node.step == Step::pair) text = pairs.at(static_cast<std::size_t>(node.pair));
  if (node.step <= Step::literal) text += fmt::format(" {:a}", node.value);
  for (const std::size_t operand : node.operands) text += fmt::format(" v{}", operand);
  if (node.step == Step::select) {
    text += fmt::format(" by {}", comparisons.at(static_cast<std::size_t>(node.comparison)));
  }
  if (node.step == Step::cast || node.step == Step::detour) {
    text += fmt::format(" via {}", name(node.via));
  }
  if (node.step >= Step::sum) text += " order " + to_string(node.order);
  if (node.start) text += fmt::format(" from v{}", *node.start);
  if (node.repeats > 0) text += fmt::format(" {} times", node.repeats);
  return text;
}

}  // namespace

std::string describe(const Program& program) {
  std::string text =
      fmt::format("compute {}, storage {}, output {}, operand {}, order {}\n",
                  name(program.compute), name(program.storage), name(program.output),
                  name(program.operand.value_or(program.compute)), to_string(program.order));
  for (std::size_t i = 0; i < program.nodes.size(); ++i) {
    text += fmt::format("  v{} = {}\n", i, line_of(program.nodes[i]));
  }
  return text;
}

}  // namespace property
