#pragma once

// Branch and bound over the inputs of one cone.

#include <array>
#include <optional>
#include <vector>

#include "analysis/range/cone.hpp"
#include "analysis/range/linear.hpp"

namespace errbound::detail::range {

/// Of some elements, on some parts of the box.
struct Figures {
  Deviation error{};
  double relative = 0;
  Range real{};
  Range computed{};

  static Figures of(const Value& x);
  /// By another bound on the same element.
  void tighten(const Value& x);
  void add(const Figures& other);
};

class Bisection {
 public:
  using Objective = double (*)(const Figures&);

  /// Each box that it bounds comes out of the budget.
  Bisection(Cone& cone, std::size_t& budget);

  /// Splits the worst part until it is within the slack of `known`, a figure that some input has.
  /// Returns false if the budget ended first.
  bool lower(Objective objective, double slack, double& known);

  Figures figures() const;
  /// Of the last objective. Where that has no bound, it is as small as the search could make it.
  std::vector<Range> worst_part() const;
  /// Whether the real value has been seen on both sides of 0.
  bool changes_sign() const { return seen_.has(0); }

 private:
  struct Side {
    Range range;
    double gain = 1;  ///< A guess at the share of the bound that halving it would save.
    bool leans_up = true;
  };
  struct Part {
    std::vector<Side> sides{};
    Figures figures{};
    std::size_t depth = 0;
  };

  const FormatInfo& format_of(std::size_t variable) const;
  void bound(Part& part);
  Part probe(Part part);
  std::optional<std::array<Part, 2>> split(const Part& part, Objective objective);

  Cone& cone_;
  Id output_;
  LinearBounds bounds_;
  std::size_t& budget_;
  std::vector<Side> whole_;
  Deviation undivided_;
  std::vector<Part> parts_;
  std::vector<Side> worst_;
  Range seen_;
};

}  // namespace errbound::detail::range
