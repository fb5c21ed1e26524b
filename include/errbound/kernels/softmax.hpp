#pragma once

#include <span>
#include <vector>

#include <errbound/number/softmax.hpp>

namespace errbound::kernels {

template <Real T>
std::vector<T> softmax(std::span<const T> x, Passes passes = Passes::two_or_online) {
  return detail::softmax_row(detail::as_row<T>(x), passes);
}

}  // namespace errbound::kernels
