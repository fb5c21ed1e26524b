#pragma once

// What `worst_case` finds, and its way into the library.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include <errbound/analysis/analyze.hpp>
#include <errbound/number/ranged.hpp>

namespace errbound {

/// How long `worst_case` may search. No figure here affects what is proven, only how tightly.
struct Search {
  std::size_t boxes = 20'000;  ///< The most parts of the box that are bounded.
  double slack = 0.02;         ///< It stops when no part can lower the bound by a larger share.
  std::size_t runs = 4096;     ///< The most runs in search of a witness; 0 for none.
};

/// The values of one input that has ranges.
struct WitnessInput {
  std::string name;
  Shape shape;
  Format format = Format::f64;
  std::vector<double> values;

  double operator[](std::size_t index) const { return values[index]; }
};

/// The proven figures hold for every input in the box, every element and every allowed execution.
/// Without a proof they are infinite.
struct WorstOutput {
  std::string name;
  Shape shape;
  Format format = Format::f64;

  double error = 0;     ///< |computed - real| <= error
  double relative = 0;  ///< |computed - real| <= relative |real|
  double rtol = 0;      ///< |computed - real| <= atol + rtol |real|
  double atol = 0;
  double lo = 0;  ///< lo <= real <= hi
  double hi = 0;
  bool may_be_nan = false;
  bool may_overflow = false;  ///< Or be infinite for another reason, such as a pole.

  /// Measured: the error of one allowed execution at the witness. Both are empty without one.
  double reached = 0;
  std::vector<WitnessInput> witness{};

  bool budget_ended = false;  ///< A longer search might have lowered `error`.
  std::vector<std::string> notes{};
};

/// Its own figures hold for all outputs. Its name and its witness are those of the worst one.
struct WorstCase : WorstOutput {
  std::vector<WorstOutput> outputs{};
  std::size_t boxes = 0;  ///< So many were bounded.
  std::string arithmetic{};
};

ERRBOUND_API std::string to_string(const WorstCase& worst);

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream,
                                             const WorstCase& worst) {
  return stream << to_string(worst);
}

/// Writes each input as DIRECTORY/NAME.npy, and makes the directory. Throws Error without a
/// witness.
ERRBOUND_API void save_witness(const std::filesystem::path& directory, const WorstOutput& worst);

namespace detail {

template <FormatTag F>
using Ranged = number::Number<engine::Recording, F>;

/// Throws Error unless each range is finite and in order, and the box has elements.
ERRBOUND_API void require_valid(const Box& box);

/// `run` is in `Ranged`, and takes its ranges from these boxes.
ERRBOUND_API WorstCase worst_case_of(const Arithmetic& arithmetic, Formats declared,
                                     const Search& search, std::span<const Box* const> boxes,
                                     const KernelRun& run);

template <FormatTag F, class Kernel, class... Args>
WorstCase worst_case_in(const Arithmetic& arithmetic, Formats declared, const Search& search,
                        std::span<const Box* const> boxes, Kernel& kernel, const Args&... args) {
  const BoundKernel<Kernel, Args...> bound(kernel, args...);
  return worst_case_of(arithmetic, declared, search, boxes, bound.template in<Ranged<F>>());
}

}  // namespace detail
}  // namespace errbound
