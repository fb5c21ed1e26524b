#include <errbound/analysis/evaluate.hpp>

#include <set>
#include <string>
#include <utility>

#include <errbound/error.hpp>

namespace errbound::detail {

Gatherer::Gatherer(std::optional<Format> output, Format compute)
    : output_(output), compute_(compute) {}
Gatherer::Gatherer(const Gatherer& other) = default;
Gatherer::~Gatherer() = default;

Gathered& Gatherer::begin_output(const std::string& name, const Shape& shape, Format format,
                                 Room room) {
  Output& output = outputs_.emplace_back().output;
  output = {name, shape, format, {}, {}};
  if (room != Room::none) make_room(output.bounds, output.size());
  if (room == Room::bands) make_room(output.typical.elements, output.size());
  return outputs_.back();
}

Evaluation Gatherer::finish() && {
  const Findings findings = Session::finish();
  if (outputs_.empty()) {
    throw Error("the kernel has no output: return a value, or pass errbound::out(p, n)");
  }
  std::set<std::string> names;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    std::string& name = outputs_[i].output.name;
    if (name.empty()) name = outputs_.size() == 1 ? "result" : "out" + std::to_string(i);
    if (!names.insert(name).second) throw Error("two outputs are named '" + name + "'");
  }
  return {std::move(outputs_), findings};
}

}  // namespace errbound::detail
