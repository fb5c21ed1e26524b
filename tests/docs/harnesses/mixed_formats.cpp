#include <errbound/errbound.hpp>

// In place of CUDA's.
using __half = errbound::Float16;

// DEFINITIONS

int main() {
  const std::vector<__half> a(64, __half(0.5F)), b(64, __half(0.25F));
  // FRAGMENT
  return errbound::check(tolerance, 8.0F) ? 0 : 1;
}
