#pragma once

// Pairs each result with its output, and refuses those that do not fit.

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <errbound/error.hpp>
#include <errbound/verify/result.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound::detail {

inline std::string output_names(const Tolerance& tolerance) {
  std::string names;
  for (const Output& output : tolerance.outputs) names += (names.empty() ? "" : ", ") + output.name;
  return names;
}

inline const Output& find_output(const Tolerance& tolerance, std::span<const Result> results,
                                 std::size_t position) {
  const std::string& wanted = results[position].name();
  if (wanted.empty()) {
    if (results.size() == tolerance.outputs.size()) return tolerance.outputs[position];
    throw Error("name the output of each result, or give one for each of: " +
                output_names(tolerance));
  }
  for (const Output& output : tolerance.outputs) {
    if (output.name == wanted) return output;
  }
  throw Error("unknown output '" + wanted + "': choose from " + output_names(tolerance));
}

inline void require_fit(const Output& output, const Result& result) {
  const std::string place = "output '" + output.name + "'";
  if (output.bounds.size() != output.size() && output.bounds.size() != 1) {
    throw Error(place + " has " + describe(output.shape) + " but " +
                std::to_string(output.bounds.size()) + " bounds");
  }
  const Shape shape = squeezed(result.shape());
  const Shape own = squeezed(output.shape);
  // Text holds a batch of matrices as all their rows.
  const bool stacked = shape.size() == 2 && own.size() > 2 && shape.back() == own.back();
  const bool fits =
      shape.size() <= 1 || stacked ? element_count(shape) == output.size() : shape == own;
  if (!fits || result.size() != output.size()) {
    throw Error("the kernel gives " + describe(output.shape) + " for " + place +
                ", but the result to check has " +
                describe(fits ? Shape{result.size()} : result.shape()));
  }
  // The rounding to a narrower type is not in the bound, so a fail would prove nothing.
  if (result.format() && !holds(*result.format(), output.format)) {
    const std::string stored(name(*result.format()));
    throw Error(place + " is bounded as " + std::string(name(output.format)) +
                ", but its result is " + stored + ": declare " + stored + " as the output format");
  }
}

/// The output of each result.
inline std::vector<const Output*> match(const Tolerance& tolerance,
                                        std::span<const Result> results) {
  std::vector<const Output*> outputs;
  std::size_t elements = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Output& output = find_output(tolerance, results, i);
    if (std::find(outputs.begin(), outputs.end(), &output) != outputs.end()) {
      throw Error("output '" + output.name + "' has two results");
    }
    require_fit(output, results[i]);
    outputs.push_back(&output);
    elements += output.size();
  }
  if (elements == 0) throw Error("there is no element to check");
  return outputs;
}

}  // namespace errbound::detail
