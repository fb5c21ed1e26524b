#pragma once

// A bulk path bounds a built-in kernel on whole arrays, in vectors and threads. It gives nothing
// outside its scope, and the kernel's template runs instead. docs/bulk/ has the proofs.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <variant>

#include <errbound/analysis/evaluate.hpp>
#include <errbound/verify/need.hpp>

#include "number/setting.hpp"

namespace errbound::bulk {

/// The paths need Highway, OpenMP and a CBLAS.
#ifdef ERRBOUND_BULK
inline constexpr bool is_built = true;
#else
inline constexpr bool is_built = false;
#endif

/// Values of the storage format.
using Numbers = std::variant<std::span<const float>, std::span<const double>>;

struct Task {
  Arithmetic arithmetic;
  detail::Formats formats;
  bool with_band = false;
  std::optional<Need> need{};  ///< For advice on the order.
};

/// The band of an output's elements, around the references of its bounds.
struct Bands {
  std::vector<Band> elements;
  /// Each run's total of squared errors, in spreads; see SampleRules::store. Equal totals say that
  /// the elements' errors are independent, and zeros that they all go together.
  detail::PerRun squares{};
};

/// Each runs in a Session and in the default modes. Threads that they start need HostModes.
struct Passes {
  /// It must heed `sums_as_trees`, and fill in the findings.
  std::function<std::optional<detail::Evaluation>(const detail::Setting&)> prove;
  std::function<std::optional<Bands>(const detail::Setting&, const Output& proven)> band;
};

/// The tolerance of a kernel with one output, as `analyze_for` gives it. Nothing if a pass
/// declines.
std::optional<Tolerance> analyze(const Task& task, const Passes& passes);

}  // namespace errbound::bulk
