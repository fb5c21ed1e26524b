#pragma once

// Runs of `stencil` and `heat` for the tests of their tuned forms, and ways to carry them out.

#include <concepts>
#include <cstddef>
#include <string>
#include <vector>

#include <errbound/kernels/heat.hpp>
#include <errbound/kernels/stencil.hpp>

#include "cli/kernels/steps.hpp"
#include "property/random.hpp"

namespace errbound::test::grids {

enum class Field { positive, either_sign, constant, smooth, wide, pulse, whole, tiny, hot };

struct Case {
  /// Of a stencil, or of heat if there are no weights.
  bool is_heat() const { return weights.empty(); }
  Format storage() const { return parse_format(options.format.value()); }
  std::string text() const;

  cli::Outcome analyze(cli::Goal goal, detail::Tuning tuned, const cli::Leg* leg = nullptr) const;
  /// The goal means nothing.
  cli::Request request() const;

  /// The cells that a step computes.
  std::vector<std::size_t> computed() const;
  /// The cells that one of them reads: under each weight, or itself and then its neighbours.
  std::vector<std::size_t> sources(std::size_t cell) const;

  cli::Options options;
  Field field = Field::positive;
  Shape shape;
  std::vector<double> start;
  std::size_t steps = 1;
  Shape window;
  std::vector<double> weights;
  std::vector<kernels::Cell> cells;
  double alpha = 0.3;
  double dt = 0.1;
};

Case stencil_case(const std::string& format, const Shape& shape, const Shape& window,
                  const std::vector<double>& weights, std::size_t steps);
/// `obstacles` is the share of fixed cells and insulators inside the border.
Case heat_case(const std::string& format, const Shape& shape, double obstacles, std::size_t steps,
               property::Random& random);
void fill(Case& trial, Field field, property::Random& random);

/// With any shape, formats, profile and data, in the paths' scope.
Case random_case(property::Random& random);

/// One execution on the simulated device. The stretch ends in memory if `stores_last`.
std::vector<double> simulated(const Case& trial, property::Random& random,
                              bool stores_last = false);

/// Real arithmetic in the format of the operations. The terms of each sum are rotated by `turn`.
std::vector<double> on_host(const Case& trial, std::size_t turn, bool fuses);
/// Each cell of a stencil takes whichever order and fusing gives the most, times `side`.
std::vector<double> at_worst(const Case& trial, int side);

}  // namespace errbound::test::grids
