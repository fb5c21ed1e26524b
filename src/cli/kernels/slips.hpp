#pragma once

// Weighs the usual mistakes of one kernel against each other.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <errbound/tensor/shapes.hpp>
#include <errbound/verify/evidence.hpp>

#include "cli/request.hpp"

namespace errbound::cli {

class Slips {
 public:
  explicit Slips(const detail::Evidence& evidence) : evidence_(evidence) {}

  template <std::invocable<std::size_t> Predict>
  void attempt(std::string name, const Predict& predict) {
    if (const detail::Fit all = evidence_.fit(predict); all.explains()) {
      fitting_.push_back({false, all.after, std::move(name)});
    } else if (const detail::Fit bad = evidence_.fit_bad(predict);
               bad.explains_closely() && spans_rows()) {
      fitting_.push_back({true, bad.after, std::move(name)});
    }
  }

  /// The best fit and those that come near it, in one line; or no line.
  std::vector<std::string> cause() const {
    if (fitting_.empty()) return {};
    const auto rank = [](const Fitting& own) { return std::pair(own.is_confined, own.misses); };
    const Fitting& best = *std::ranges::min_element(fitting_, std::less(), rank);
    std::string line = best.is_confined ? "the result, where it is bad," : "the result";
    line += " matches " + best.name;
    const char* joint = "; it cannot be told from ";
    for (const Fitting& own : fitting_) {
      if (&own == &best || own.is_confined != best.is_confined || own.misses > 2 * best.misses)
        continue;
      line += std::exchange(joint, ", or from ") + own.name;
    }
    return {line};
  }

 private:
  struct Fitting {
    bool is_confined;
    double misses;
    std::string name;
  };

  /// One row alone has too many rivals, such as any term that it lost.
  bool spans_rows() const {
    const std::size_t width = detail::last_extent(evidence_.output().shape);
    return evidence_.bad().front() / width != evidence_.bad().back() / width;
  }

  const detail::Evidence& evidence_;
  std::vector<Fitting> fitting_;
};

/// The wrong variances that fit a norm's result.
std::vector<std::string> variance_slips(const Request& request, const Inputs& inputs,
                                        const detail::Evidence& evidence, bool subtracts_mean);

}  // namespace errbound::cli
