#pragma once

#include <optional>

#include <errbound/arithmetic/profile.hpp>

#include "property/numbers.hpp"
#include "property/program.hpp"
#include "property/random.hpp"

namespace property {

/// A few steps of any kind, on each other's results.
Program random_expression(Format format, Random& random);

/// One sum or dot in an order of this kind.
Program random_sum(Format format, Order::Kind kind, Random& random,
                   std::optional<Style> style = {});

/// One operation, often on arguments at the ends of its limits' ranges.
Program random_call(Format format, Operation operation, const errbound::Accuracy& accuracy,
                    Random& random);

inline Order::Kind random_order_kind(Random& random) {
  using enum Order::Kind;
  return random.pick({any, any, source, depth, lanes, grid, compensated});
}

}  // namespace property
