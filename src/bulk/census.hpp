#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <errbound/verify/need.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound::bulk {

/// What the advice and the band need to know of a large output, from one pass in all threads.
/// It refers to the output.
class Census {
 public:
  explicit Census(const Output& output);

  std::size_t inexact() const { return inexact_; }
  /// The half-width that 90% of the inexact elements do not exceed. It takes a second pass.
  double tolerance_of_most() const;
  /// Whether that is too wide to show an error of the needed size.
  bool misses(Need need) const;

 private:
  /// Where `tolerance_of_most` lies.
  struct Place {
    std::size_t bin;
    std::size_t wider;  ///< The elements of that bin that come after it.
  };

  Place place_of_most() const;

  const Output& output_;
  std::size_t inexact_ = 0;
  double rms_ = 0;
  std::vector<std::size_t> bins_;  ///< The inexact elements, by their half-width's leading bits.
};

}  // namespace errbound::bulk
