// Takes the place of the gradient's CUDA program, with the same files and command line, so that
// the exchange of files is tested without a GPU. It computes with the reference template.

#include <cstdint>
#include <iostream>
#include <string>

#include <errbound/kernels/gradient.hpp>

#include "common/npy.hpp"

int main(int argc, char** argv) try {
  namespace npy = examples::npy;
  if (argc != 3) return 2;
  const std::string directory = argv[1];
  const auto x = npy::read<float>(directory + "/x.npy", 2);
  const auto y = npy::read<std::int32_t>(directory + "/y.npy", 1);
  const auto w = npy::read<float>(directory + "/w.npy", 2);
  const auto lambda = npy::read_number<float>(directory + "/lambda.npy");
  // The example declares the real program's order, and a serial sum would be suspect.
  static const auto order =
      errbound::Order::grid(1, npy::read_number<std::int32_t>(directory + "/width.npy"));
  errbound::detail::order_of_runs = [] { return order; };
  const auto result = errbound::kernels::gradient<float>(x.values, y.values, w.values, lambda,
                                                         errbound::kernels::Shift::by_maximum);
  npy::write_file(argv[2], npy::encode(result, w.shape));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
