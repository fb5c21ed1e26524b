#include "scoreboard/peers.hpp"

#include <cmath>

#include "scoreboard/rounding.hpp"

namespace errbound::scoreboard {
namespace {

struct Closeness {
  double absolute;
  double relative;
};

Closeness torch_closeness(Format format) {
  if (format == Format::f64) return {1e-7, 1e-7};
  return {1e-5, format == Format::f16 ? 1e-3 : format == Format::bf16 ? 1.6e-2 : 1.3e-6};
}

bool all_close(const Values& result, const Values& reference, Closeness closeness) {
  for (std::size_t i = 0; i < result.size(); ++i) {
    const double limit = closeness.absolute + closeness.relative * std::abs(reference[i]);
    if (!(std::abs(result[i] - reference[i]) <= limit)) return false;
  }
  return true;
}

double normalised_square_error(const Values& result, const Values& reference) {
  double errors = 0;
  double squares = 0;
  for (std::size_t i = 0; i < result.size(); ++i) {
    errors += (result[i] - reference[i]) * (result[i] - reference[i]);
    squares += reference[i] * reference[i];
  }
  return errors / squares;
}

}  // namespace

bool accepts(Peer peer, const Recipe& recipe, const Values& result, const Values& reference) {
  if (peer == Peer::numpy) return all_close(result, reference, {1e-8, 1e-5});
  if (peer == Peer::torch) return all_close(result, reference, torch_closeness(recipe.format));
  if (peer == Peer::kernel_bench) {
    const double both = is_narrow(recipe.format) ? 1e-2 : 1e-4;
    return all_close(result, reference, {both, both});
  }
  const bool multiplies_matrices =
      recipe.kernel == Kernel::gemm || recipe.kernel == Kernel::attention;
  return normalised_square_error(result, reference) <= (multiplies_matrices ? 5e-4 : 1e-7);
}

}  // namespace errbound::scoreboard
