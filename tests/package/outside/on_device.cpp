// For a machine without liberrbound. `bound` wrote the table, for these inputs.

#include <array>
#include <iostream>

#include <errbound/verify/check.hpp>

#include "norms.hpp"
#include "table.hpp"

int main() {
  const std::array x{0.1F, 0.2F, 0.3F, 0.4F, 0.5F, 0.6F};
  std::array<float, 2> y{};
  squared_norms(2, 3, x.data(), y.data());
  std::cout << name(errbound::check(table_tolerance(), y).verdict) << '\n';
  y[1] += 1e-4F;
  std::cout << name(errbound::check(table_tolerance(), y).verdict) << '\n';
}
