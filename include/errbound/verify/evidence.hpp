#pragma once

// Whether an explanation fits a result that is not right.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include <errbound/verify/result.hpp>
#include <errbound/verify/typicality.hpp>

namespace errbound::detail {

/// What an explanation says that an element would be, in real arithmetic.
struct Prediction {
  Bits value;
  Bits allowance;  ///< For the rounding that comes on top.
};

/// How a result stands to an explanation.
struct Fit {
  bool holds = true;  ///< No element is further from its prediction than rounding explains.
  double before = 0;  ///< The squared errors, in allowances, without the explanation.
  double after = 0;   ///< The same with it.

  void add(const Fit& other) {
    holds = holds && other.holds;
    before += other.before;
    after += other.after;
  }
  /// One that leaves the errors as they were explains nothing.
  bool explains() const { return holds && 4 * after < before; }
};

/// One result, beside its output.
class Evidence {
 public:
  Evidence(const Output& output, const Result& result) : output_(&output) {
    std::visit(
        [this](auto values) {
          for (const auto& value : values) got_.emplace_back(value);
        },
        result.values());
    for (std::size_t i = 0; i < got_.size(); ++i) {
      const bool outside = is_outside(got_[i], output[i]);
      if (outside) outside_.push_back(i);
      if (outside || is_atypical(got_[i], output, i)) bad_.push_back(i);
    }
  }

  const Output& output() const { return *output_; }
  std::size_t size() const { return got_.size(); }
  const Observed& operator[](std::size_t index) const { return got_[index]; }
  const std::vector<std::size_t>& outside() const { return outside_; }
  /// Outside the proven bound, or beyond the typical band.
  const std::vector<std::size_t>& bad() const { return bad_; }

  Bits reference(std::size_t index) const { return Bits((*output_)[index].reference); }
  Bits allowance(std::size_t index) const { return tighter_reach(*output_, index); }
  /// Whether its error is a number that can be weighed.
  bool is_measurable(std::size_t index) const {
    return got_[index].value.is_finite() && reference(index).is_finite() &&
           allowance(index).is_finite();
  }

  /// `predict` may say nothing of an element.
  template <std::invocable<std::size_t> Predict>
  Fit fit(const Predict& predict) const {
    Fit fit;
    for (std::size_t i = 0; fit.holds && i < got_.size(); ++i) {
      const std::optional<Prediction> predicted = predict(i);
      if (predicted && predicted->allowance.is_finite()) fit.add(fit_of(i, *predicted));
    }
    return fit;
  }

 private:
  /// A miss of 0 is no allowances, and none counts for more than a thousand.
  static double squared(Bits miss, double allowance) {
    constexpr double most = 1e3;
    if (miss.rank() == 0) return 0;
    const bool in_range = miss.is_finite() && miss.value() < most * allowance;
    return in_range ? miss.value() / allowance * (miss.value() / allowance) : most * most;
  }

  Fit fit_of(std::size_t index, const Prediction& predicted) const {
    double allowance = predicted.allowance.value();
    // Another value is rounded at its own size, even where the right one is exact.
    if (predicted.value.is_finite() && predicted.value.rank() != reference(index).rank()) {
      allowance += info(output_->format).epsilon / 2 * std::fabs(predicted.value.value());
    }
    const double after = squared(distance(got_[index], predicted.value), allowance);
    return {after <= 1, squared(distance(got_[index], reference(index)), allowance), after};
  }

  const Output* output_;
  std::vector<Observed> got_;
  std::vector<std::size_t> outside_;
  std::vector<std::size_t> bad_;
};

}  // namespace errbound::detail
