#pragma once

#include <errbound/number/values.hpp>

namespace errbound::test {

/// By the tuned exponential, on the target in force.
detail::DoubleDouble exponentiate(detail::DoubleDouble x, bool for_f64);

}  // namespace errbound::test
