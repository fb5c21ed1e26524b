#pragma once

// What a sweep will do, checked before any of it is done.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cli/kernels/catalog.hpp"
#include "cli/sweep/sweep.hpp"
#include "cli/sweep/syntax.hpp"

namespace errbound::cli {

/// An input that the user gave no value for.
struct OpenInput {
  std::string_view name;
  bool is_whole = false;  ///< Such as class numbers.
  ShapePattern shape;
  detail::Ends range;
  bool is_shape_stated = false;
};

struct SweepPlan {
  const BuiltIn* kernel;
  Inputs given;
  Validity validity = Validity::range;
  std::uint64_t seed = 0;
  std::vector<OpenInput> open{};
  /// The parameters whose value is the size.
  std::vector<std::string_view> counts{};
  std::vector<std::uint64_t> sizes{};
  /// One for each format, profile and order, the last changing fastest.
  std::vector<Request> requests{};
  std::string description{};
};

/// The options with one format, profile and order of their lists, the last changing fastest.
std::vector<Options> each_arithmetic(const Options& options, std::optional<Format> storage);

inline Goal goal_of_table(const Options& options, Validity validity) {
  return validity == Validity::range ? Goal::worst_case
         : options.proven_only       ? Goal::proof
                                     : Goal::bound;
}

/// Throws Error on bad usage.
SweepPlan plan_sweep(const Options& options);

/// Uniform in the input's range, row-major, and rounded to the format unless they are whole. Users
/// rebuild these from the recipe in docs/reference/tables.md, so it must never change.
std::vector<double> draw_input(const OpenInput& input, std::uint64_t seed, std::size_t count,
                               Format format);

/// Runs the kernel, and adds a row for each output. It writes a witness if the options ask for it.
void add_rows(std::vector<SweepRow>& rows, const Options& options, const BuiltIn& kernel,
              Request request, const Inputs& inputs, std::uint64_t size);

/// Checks the options for the output, and then writes what `sweep` gives.
int write_table(const Options& options, const std::function<Sweep()>& sweep);

/// It also writes what it draws, if the options ask for that.
Sweep run_sweep(const Options& options, const SweepPlan& plan);

}  // namespace errbound::cli
