#pragma once

#include <optional>

#include <errbound/arithmetic/profile.hpp>

#include "property/numbers.hpp"
#include "property/program.hpp"
#include "property/random.hpp"

namespace property {

/// The formats that a program draws on.
struct Palette {
  /// Unless the operations are narrow, all formats are f32 or f64.
  Palette(Format format) : compute(format), has_narrow(is_narrow(format)) {}
  Palette(Format format, bool narrow) : compute(format), has_narrow(narrow) {}

  Format compute;
  bool has_narrow;
};

/// A few steps of any kind, on each other's results.
Program random_expression(Palette palette, Random& random);

/// One sum or dot in an order of this kind.
Program random_sum(Palette palette, Order::Kind kind, Random& random,
                   std::optional<Style> style = {});

/// One operation, often on arguments at the ends of its limits' ranges.
Program random_call(Palette palette, Operation operation, const errbound::Accuracy& accuracy,
                    Random& random);

/// A number that passes through a few formats, and the operations that may leave it as it is.
Program random_conversions(Palette palette, Random& random);

inline Order::Kind random_order_kind(Random& random) {
  using enum Order::Kind;
  return random.pick({any, any, source, depth, lanes, grid, compensated});
}

}  // namespace property
