#pragma once

// Pairs each result with its output, and refuses those that do not fit.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <errbound/error.hpp>
#include <errbound/verify/result.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound::detail {

[[noreturn]] ERRBOUND_LEAN inline void refuse_result(const std::string& message) {
  throw Error(message);
}

ERRBOUND_LEAN inline const Output& find_output(const Tolerance& tolerance,
                                               std::span<const Result> results,
                                               std::size_t position) {
  const std::string& wanted = results[position].name();
  std::string message;
  const Prose text(message);
  if (wanted.empty()) {
    if (results.size() == tolerance.outputs.size()) return tolerance.outputs[position];
    text << "name the output of each result, or give one for each of: ";
  } else {
    for (const Output& output : tolerance.outputs) {
      if (output.name == wanted) return output;
    }
    text << "unknown output '" << wanted << "': choose from ";
  }
  const std::size_t start = message.size();
  for (const Output& output : tolerance.outputs) {
    text << (message.size() == start ? "" : ", ") << output.name;
  }
  refuse_result(message);
}

ERRBOUND_LEAN inline bool shape_fits(const Shape& given, const Output& output) {
  const Shape shape = squeezed(given);
  const Shape own = squeezed(output.shape);
  // Text holds a batch of matrices as all their rows.
  const bool stacked = shape.size() == 2 && own.size() > 2 && shape.back() == own.back();
  return shape.size() <= 1 || stacked ? element_count(shape) == output.size() : shape == own;
}

ERRBOUND_LEAN inline void require_fit(const Output& output, const Result& result) {
  std::string message;
  const Prose text(message);
  const auto require_count = [&](std::size_t count, const char* what) {
    if (count == output.size() || count == 1) return;
    write_shape(text << "output '" << output.name << "' has ", output.shape);
    text << " but " << count << what;
    refuse_result(message);
  };
  require_count(output.bounds.size(), " bounds");
  if (!output.typical.empty()) require_count(output.typical.elements.size(), " typical bands");
  if (!output.leeway.reaches.empty()) require_count(output.leeway.reaches.size(), " leeways");
  const Shape shape = result.shape();
  const bool fits = shape_fits(shape, output);
  if (!fits || result.size() != output.size()) {
    write_shape(text << "the kernel gives ", output.shape);
    text << " for output '" << output.name << "', but the result to check has ";
    write_shape(text, fits ? Shape{result.size()} : shape);
    refuse_result(message);
  }
  // The rounding to a narrower type is not in the bound, so a fail would prove nothing.
  const std::optional<Format> stored = result.format();
  if (stored && !holds(*stored, output.format)) {
    text << "output '" << output.name << "' is bounded as " << name(output.format)
         << ", but its result is " << name(*stored) << ": declare " << name(*stored)
         << " as the output format";
    refuse_result(message);
  }
}

/// The output of each result.
ERRBOUND_LEAN inline std::vector<const Output*> match(const Tolerance& tolerance,
                                                      std::span<const Result> results) {
  std::vector<const Output*> outputs(results.size());
  std::size_t elements = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Output& output = find_output(tolerance, results, i);
    outputs[i] = &output;
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      if (outputs[earlier] != &output) continue;
      std::string message;
      Prose(message) << "output '" << output.name << "' has two results";
      refuse_result(message);
    }
    require_fit(output, results[i]);
    elements += output.size();
  }
  if (elements == 0) throw Error("there is no element to check");
  return outputs;
}

}  // namespace errbound::detail
