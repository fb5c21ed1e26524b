#pragma once

#include <span>
#include <vector>

#include <errbound/number/norm.hpp>

namespace errbound::kernels {

template <Real T>
std::vector<T> layernorm(std::span<const T> x, T eps, std::span<const T> gamma = {},
                         std::span<const T> beta = {}, Passes passes = Passes::two_or_online) {
  return detail::normalised_row<T>(detail::as_row<T>(x), eps, gamma, beta, true, passes);
}

}  // namespace errbound::kernels
