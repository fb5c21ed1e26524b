#pragma once

// Bounds a whole graph. Where a value has several readers, intervals forget that its effects may
// cancel, and a recurrence explodes. So each node is also an affine form in those before it, and
// reverse-mode derivatives total that form's range and its error.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "analysis/range/graph.hpp"

namespace errbound::detail::range {

class LinearBounds {
 public:
  /// The graph's nodes must not change.
  LinearBounds(Graph& graph, std::span<const Id> outputs);

  /// Sets the values of all nodes, from those of the leaves. `refine` may tighten each.
  void evaluate(const std::function<void(Id)>& refine = {});

  /// About the derivative of a node by each leaf; 0 where it is not known.
  std::vector<double> gradient(Id of);

 private:
  /// With d the real value less its centre, and D the error that all readers share:
  /// d = slopes . (d of the operands) +- fresh_radius, and D = slopes . (their D) +- fresh_error.
  struct Link {
    std::array<Id, 2> operands{};
    std::array<double, 2> slopes{};
    double fresh_radius = 0;
    double fresh_error = 0;
    double radius = 0;  ///< At least |d|.
    double error = 0;   ///< At least |D|.
    double adjoint = 0;
    double mass = 0;  ///< The sizes of the products and sums that gave `adjoint`.
  };
  struct Totals {
    double radius = 0;
    double error = 0;
    std::uint64_t work = 0;
  };

  void link(Id id, const Step& step);
  void tighten(Id id);
  Totals sweep(Id from, std::span<double> adjoints = {});

  Graph& graph_;
  std::vector<std::uint8_t> readers_;  ///< Up to 2. An output has as many.
  bool has_shared_results_ = false;
  std::vector<Link> links_;
  std::vector<double> centres_;
  std::vector<std::uint64_t> pending_;  ///< A bit for each node that a sweep has yet to visit.
  std::int64_t credit_ = 0;
  std::int64_t longest_sweep_ = 0;
  std::uint64_t work_ = 0;
};

}  // namespace errbound::detail::range
