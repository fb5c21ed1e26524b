#pragma once

// The seam between tensors and their tuned operations. Each builds a node of a graph, which is
// evaluated in blocks and threads when an output is stored. Nodes are flat and never empty: the
// caller has checked the shapes, broadcast the operands and brought them to one format.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include <errbound/number/values.hpp>
#include <errbound/tensor/arrangement.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound::detail::tuned {

class Node;
/// Null stands for an optional operand that is absent.
using Handle = std::shared_ptr<Node>;

using Stored = std::variant<std::span<const float>, std::span<const double>>;
using Scalar = State<FastEnclosure>;

/// Values of the format `held`, converted to the target. They are not copied: `owner` keeps them,
/// or else they outlive the run.
ERRBOUND_API Handle input(Target target, Stored values, Format held,
                          std::shared_ptr<const void> owner = {});
/// Their band is as wide as their bound.
ERRBOUND_API Handle constant(Target target, std::span<const Scalar> values);
ERRBOUND_API std::vector<Scalar> elements(const Handle& x);

ERRBOUND_API Handle convert(Target target, const Handle& x);
ERRBOUND_API Handle apply(Unary operation, const Handle& x);
ERRBOUND_API Handle apply(Operation operation, const Handle& x);
/// A product of one handle with itself is a square.
ERRBOUND_API Handle apply(Binary operation, const Handle& a, const Handle& b);
/// 1 or 0.
ERRBOUND_API Handle compare(Relation relation, const Handle& a, const Handle& b);
/// `a` where the condition is not 0.
ERRBOUND_API Handle where(const Handle& condition, const Handle& a, const Handle& b);
ERRBOUND_API Handle either(const Handle& first, const Handle& second);

/// x, or what a conversion to this format makes of it, at an unknown scale.
ERRBOUND_API Handle cut(const Handle& x, Format format);
/// x after more roundings at an unknown scale; see alternatives.hpp.
ERRBOUND_API Handle loosened(const Handle& x, std::uint64_t roundings,
                             std::uint64_t underflows = 0);
// See eager.hpp.
ERRBOUND_API Handle loosened_in(Format format, const Handle& x, std::uint64_t roundings);
ERRBOUND_API Handle quantised(const Handle& x, Format format);

ERRBOUND_API Handle rearranged(const Handle& x, Arrangement arrangement);
/// Each part has `rows` rows. A row of the result is one of each, side by side.
ERRBOUND_API Handle joined(std::span<const Handle> parts, std::size_t rows);

// Along rows of `length` elements. A start has one element for each of the result's.
ERRBOUND_API Handle sum(const Handle& x, std::size_t length, Order order);
ERRBOUND_API Handle dot(const Handle& a, const Handle& b, std::size_t length, const Handle& start,
                        Order order);
ERRBOUND_API Handle cumsum(const Handle& x, std::size_t length, Order order);

/// A batch of products of m by k and k by n matrices.
struct Products {
  std::size_t m = 1;
  std::size_t n = 1;
  std::size_t k = 1;
  /// For each product, which of the matrices of each factor it takes.
  std::vector<std::size_t> in_a{0};
  std::vector<std::size_t> in_b{0};
};

ERRBOUND_API Handle matmul(const Handle& a, const Handle& b, Products products, const Handle& start,
                           Order order);
/// As `scaled_dot` for each element.
ERRBOUND_API Handle scaled_matmul(const Handle& a, const Handle& b, Products products,
                                  const Scalar& alpha, const Handle& addend, Order order);

// The families. `any_algorithm` is false if two passes are declared.
ERRBOUND_API Handle softmax(const Handle& x, std::size_t length, bool takes_logarithm,
                            bool any_algorithm, Order order);

struct Norm {
  std::size_t length = 1;
  Scalar eps;
  Handle gamma{};  ///< Of one row.
  Handle beta{};
  bool subtracts_mean = true;
  bool any_algorithm = true;
};
ERRBOUND_API Handle normalised(const Handle& x, const Norm& norm, Order order);
/// Each row's mean and variance, side by side.
ERRBOUND_API Handle moments(const Handle& x, std::size_t length, Order order);

/// A batch of heads. `q`, `k` and `v` are given for each, in that order of axes: heads, tokens,
/// width.
struct Attention {
  std::size_t heads = 1;
  std::size_t queries = 1;
  std::size_t keys = 1;
  std::size_t width = 1;
  std::size_t value_width = 1;
  std::optional<std::size_t> causal_offset{};
  std::optional<Scalar> scale{};
  Handle mask{};  ///< Added to the scores: heads by queries by keys.
  std::optional<Format> probabilities{};
  bool any_algorithm = true;
};
ERRBOUND_API Handle attention(const Handle& q, const Handle& k, const Handle& v,
                              const Attention& attention, Order order);

/// `x` is a batch of grids.
ERRBOUND_API Handle stencil(const Handle& x, std::array<std::size_t, 3> grid, const Handle& weights,
                            std::array<std::size_t, 3> window, std::size_t steps);

/// Lives inside a Session while a kernel runs on tuned tensors, and while its outputs are stored.
class ERRBOUND_API Run {
 public:
  /// With less work than `least_terms`, the twins are quick and the run declines.
  Run(bool with_band, std::uint64_t least_terms);
  ~Run();
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  /// If so, the outputs mean nothing, and the twins must run.
  bool has_declined() const;
  /// The terms that the twins would have taken.
  std::uint64_t terms() const;

  struct Record;

 private:
  std::unique_ptr<Record> record_;
};

/// Whether tuned operations know this order.
ERRBOUND_API bool serves(Order order);

/// Sets the bounds of an output whose format is set, and its whole typical band if the run has one.
/// Adds the reasons why some bounds are not finite to `flags`.
ERRBOUND_API void store(const Handle& x, Output& output, std::uint32_t& flags);

}  // namespace errbound::detail::tuned
