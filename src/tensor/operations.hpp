#pragma once

// The operations on nodes that only the library uses.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "rules/operations.hpp"
#include "tensor/node.hpp"

namespace errbound::detail::tuned {

/// What a twin spends on one, in terms of a sum.
inline constexpr std::uint64_t terms_of_a_function = 16;

/// One number, `size` times.
Handle filled(Target target, const Scalar& value, std::size_t size);

/// The same values, so that an operation which moves elements can come last.
struct Unmoved {
  Handle source;
  const Arrangement* arrangement;
};
std::optional<Unmoved> unmoved(const Handle& x);

/// The result of a move whose operand is an input, as an input again.
Handle copied_input(const Node& move, const Arrangement& arrangement);

/// Converts up to a block of inputs, and finds the sizes that make it plain, if they are finite.
void load_inputs(Stored values, double* to, Block& block);

/// How a sum is closed if its order is declared.
struct Declaration {
  Order order{};
  std::uint64_t terms = 0;
  bool with_start = false;
};

/// a + b or a - b, left open. A null `a` stands for no term.
Handle gathered(const Handle& a, const Handle& b, bool subtracts = false);
/// What an element of any of these has. If one is an open sum, it makes them all open.
OpenSum open_as_either(std::span<Handle> choices);
/// Of a sum of so many.
OpenSum repeated(const OpenSum& term, std::size_t times);
/// With the rounding of its additions charged, if it is an open sum.
Handle closed(const Handle& x);
/// Of an open sum that `sum`, `dot` or `matmul` has gathered, and its start. It stays open in any
/// order.
Handle finished_sum(const Handle& x, const Handle& start, Declaration declaration);

Handle opposite(const Handle& x);
/// min or max. Without `b`, of a and -a.
Handle extreme_of(Binary operation, const Handle& a, const Handle& b);
/// Every value within an error of x, which typically is `deviation` times x.
Handle widened(const Handle& x, FunctionError error, double deviation);
/// The bounds after a conversion, with the band from before it.
Handle as_output(const Handle& x, Format format);

/// An operand of products.
struct Factor {
  Handle node;
  double flush = 0;  ///< Smaller values may be read as 0.
  double lift = 0;   ///< Tensor cores take smaller ones but 0 as this large. 0 without them.
};

struct Factors {
  Factor a;
  Factor b;
  DotUnits units{};
  /// The format holds every product that does not underflow.
  bool multiply_exactly = false;

  /// Without the nodes, which a plan must not keep alive.
  Factors thresholds() const {
    return {{nullptr, a.flush, a.lift}, {nullptr, b.flush, b.lift}, units, multiply_exactly};
  }
  /// Of a dot of so many.
  OpenSum open_sum(std::size_t products) const;
};

/// Closed, and cut as the declared operand format or tensor cores may.
Factors factors_of(const Handle& a, const Handle& b, bool in_dot);
/// It fills `lifted` too.
Handle products_of(const Factors& factors);

/// What may happen to the terms of a product that a kernel scales somewhere.
struct Looseness {
  std::uint64_t roundings = 0;  ///< Of each term, at an unknown scale.
  double least_scale = 1;       ///< Of a factor, a product or a partial sum.
  double largest_scale = 1;
  double largest_sum = 1;  ///< A partial sum may also be so many times the largest factor.
  /// For the band, if each row will be divided by the total of its left factors. Their errors then
  /// cancel, but for this share of them, by which that total may differ.
  std::optional<double> normalised{};
  bool may_skip = false;  ///< A term with a factor of 0 may be left out, even if the other is NaN.
};

Looseness scaled_by(Target target, const Scalar& factor, std::uint64_t roundings);

/// For the band: a relative error of each row's result, which is known once its weights are read.
using RowNoise = std::shared_ptr<std::vector<std::atomic<double>>>;

/// The weights exp(x - maximum) along rows. For attention they are scaled to total under 1, and
/// else they give a softmax or its logarithm.
struct Weights {
  std::size_t length;
  Family family;
  Order order;
  bool takes_logarithm = false;
  double peak = 0;  ///< The caller allows for weights that are e^peak for a while.
  std::size_t queries = 1;
  std::optional<std::size_t> causal_offset{};
  RowNoise row_noise{};  ///< For attention.
};
Handle weights_of(const Handle& x, const Handle& mask, const Weights& plan);

void divide(const Step& step);

/// An open sum.
Handle gathered_products(const Handle& a, const Handle& b, Products products, Order order,
                         const std::optional<Looseness>& looseness = {});

}  // namespace errbound::detail::tuned
