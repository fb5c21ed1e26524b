// A worst case in words.

#include <errbound/analysis/worst_case.hpp>

#include <cmath>

#include <fmt/format.h>

#include "io/rounded_up.hpp"

namespace errbound {
namespace {

constexpr std::size_t most_values_shown = 8;

std::string place_of(const std::vector<WitnessInput>& witness) {
  std::vector<std::string> parts;
  std::size_t count = 0;
  for (const WitnessInput& input : witness) {
    if ((count += input.values.size()) > most_values_shown) return "the witness";
    const std::string values = fmt::format("{}", fmt::join(input.values, ", "));
    parts.push_back(input.shape.empty() ? fmt::format("{} = {}", input.name, values)
                                        : fmt::format("{} = [{}]", input.name, values));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

std::string to_string(const WorstCase& worst) {
  const detail::DefaultEnvironment environment;
  std::string text;
  for (const WorstOutput& own : worst.outputs) {
    if (std::isfinite(own.error)) {
      text += fmt::format("{}: error at most {}", own.name, detail::text_rounded_up(own.error));
      if (own.relative < 1)
        text += fmt::format(", or {} of the value", detail::text_rounded_up(own.relative));
      text += ", proven for every input in the box\n";
    } else {
      text += own.name + ": no bound\n";
    }
    if (!own.witness.empty())
      text += fmt::format("  a run errs by {:.2e} at {}\n", own.reached, place_of(own.witness));
    for (const std::string& note : own.notes) text += "  note: " + note + "\n";
  }
  return text + "arithmetic: " + worst.arithmetic;
}

}  // namespace errbound
