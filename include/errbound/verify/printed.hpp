#pragma once

namespace errbound {

/// A result known only as text. It stands for every value in [lo, hi]: those that print that way.
struct Printed {
  double value = 0;  ///< The double nearest to the text.
  double lo = 0;
  double hi = 0;
};

}  // namespace errbound
