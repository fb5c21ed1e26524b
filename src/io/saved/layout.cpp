#include "io/saved/layout.hpp"

#include <set>
#include <string_view>

#include <fmt/core.h>

#include "io/binary_array.hpp"
#include "io/limits.hpp"
#include "io/message.hpp"

namespace errbound::detail {

std::string scope_of(const Provenance& provenance) {
  std::string text = "the table holds only for ";
  if (!provenance.kernel.empty()) text += printable(provenance.kernel) + " on ";
  text += "the inputs that it was made from";
  for (const InputDigest& input : provenance.inputs) {
    text += (&input == provenance.inputs.data() ? ": " : ", ") + printable(input.name);
    if (!input.origin.empty()) text += "=" + printable(input.origin);
    if (input.shape.empty() && !input.origin.empty()) continue;
    text += fmt::format(" ({} in {}, CRC-32 {:08x})", describe(input.shape), name(input.format),
                        input.crc32);
  }
  return text;
}

std::optional<std::string> flaw_of(const Tolerance& tolerance) {
  if (tolerance.outputs.empty()) return "it has no output";
  std::set<std::string_view> names;
  for (const Output& output : tolerance.outputs) {
    const std::string place = "output " + quote(output.name);
    if (!names.insert(output.name).second) return place + " stands twice";
    if (output.shape.size() > most_dimensions || !byte_count(output.shape, 1)) {
      return place + " has too large a shape";
    }
    const auto fits = [&output](std::size_t count) { return count == 1 || count == output.size(); };
    const std::string has = place + " has " + describe(output.shape) + " but ";
    if (!fits(output.bounds.size())) return has + count_text(output.bounds.size(), "bound");
    if (!output.typical.empty() && !fits(output.typical.elements.size())) {
      return has + count_text(output.typical.elements.size(), "typical band");
    }
    if (!output.leeway.reaches.empty() && !fits(output.leeway.reaches.size())) {
      return has + count_text(output.leeway.reaches.size(), "leeway");
    }
  }
  return std::nullopt;
}

}  // namespace errbound::detail
