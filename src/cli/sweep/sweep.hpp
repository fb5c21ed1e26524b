#pragma once

// What `errbound table` finds, as plain data.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <errbound/analysis/worst_case.hpp>
#include <errbound/arithmetic/order.hpp>
#include <errbound/arithmetic/rounding.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound::cli {

/// The inputs for which a table is proven.
enum class Validity : std::uint8_t {
  range,   ///< All whose elements lie in the stated ranges.
  sample,  ///< Only the seeded data set.
};

/// `|got - expected| <= atol + rtol |expected|`
struct AllcloseLimits {
  double rtol = 0;
  double atol = 0;
};

/// One output of the kernel at one size, in one arithmetic. A figure without a proof is infinite.
struct SweepRow {
  std::uint64_t size = 0;
  std::string output;
  Format storage = Format::f32;
  Format compute = Format::f32;
  Format result = Format::f32;
  std::optional<Format> operand;
  std::string profile;  ///< Text from the user, if it is a file's.
  Rounding rounding = Rounding::nearest;
  Order order;

  double magnitude = 0;  ///< No true value is larger in size.
  double proven = 0;     ///< No element is farther from its true value.
  AllcloseLimits against_truth;
  AllcloseLimits against_run;
  /// The widest typical band. It is statistical, and only a data set has one.
  std::optional<double> typical;
  /// The error of a run at the witness of a range.
  std::optional<double> reached;
  std::vector<std::string> notes;
};

struct Sweep {
  std::string kernel;
  std::string size_name;  ///< What the size counts, such as "terms".
  std::string inputs;     ///< In words: the ranges, the seed and the fixed parameters.
  Validity validity;
  std::vector<SweepRow> rows{};  ///< The size changes fastest, but for the output.
  std::string c_prefix{};        ///< An identifier, with which each name in a C header starts.

  bool any(const std::predicate<SweepRow> auto& test) const {
    return std::ranges::any_of(rows, test);
  }
  bool has_several_outputs() const {
    return any([this](const SweepRow& row) { return row.output != rows.front().output; });
  }
};

/// Sets the figures of a row, from a bound.
void set_figures(SweepRow& row, const WorstOutput& worst);
void set_figures(SweepRow& row, const Output& output, bool undecided_branch);

}  // namespace errbound::cli
