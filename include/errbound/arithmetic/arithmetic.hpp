#pragma once

#include <optional>
#include <utility>

#include <errbound/arithmetic/format.hpp>
#include <errbound/arithmetic/order.hpp>
#include <errbound/arithmetic/profile.hpp>

namespace errbound {

/// The arithmetic that a fast kernel is declared to use. A bare Profile converts to one.
struct Arithmetic {
  Arithmetic() : profile(errbound::profile()) {}
  Arithmetic(Profile declared_profile, Order declared_order = {})
      : profile(std::move(declared_profile)), order(declared_order) {}

  Profile profile;
  /// Applies to each `sum` and `dot` that names no order of its own.
  Order order;
  /// The format in which a returned result is stored; by default, that of the operations.
  std::optional<Format> output;
  /// The factors of every product may first be cut to this format, such as TF32.
  std::optional<Format> operand;

  bool operator==(const Arithmetic&) const = default;
};

}  // namespace errbound
