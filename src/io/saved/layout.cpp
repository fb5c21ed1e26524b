#include "io/saved/layout.hpp"

#include <set>
#include <string_view>

#include "io/binary_array.hpp"
#include "io/limits.hpp"
#include "io/message.hpp"

namespace errbound::detail {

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
    if (!fits(output.bounds.size())) return has + counted(output.bounds.size(), "bound");
    if (!output.typical.empty() && !fits(output.typical.elements.size())) {
      return has + counted(output.typical.elements.size(), "typical band");
    }
  }
  return std::nullopt;
}

}  // namespace errbound::detail
