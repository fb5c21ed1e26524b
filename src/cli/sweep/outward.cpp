#include "cli/sweep/write.hpp"

#include <limits>

#include "io/scan.hpp"

namespace errbound::cli {

double rounded_up(double size) {
  // Some libraries refuse to read a subnormal.
  return detail::number_in<double>(text_rounded_up(size))
      .value_or(std::numeric_limits<double>::min());
}

}  // namespace errbound::cli
