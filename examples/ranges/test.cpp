// An OpenCL test that takes its tolerance from a header, and does not link to errbound. The build
// makes that header from energy.cl and the range of its input:
//
//   errbound table energy.cl:energy --launch 1x1 energies=out:1 n=n --range distances=0.9:2.5
//       --sizes 8,64 -o energy_tolerances.h

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <random>
#include <string>
#include <vector>

#include "common/opencl_device.hpp"
#include "energy_source.hpp"
#include "energy_tolerances.h"

namespace {

constexpr std::size_t atoms = 4096;

double largest_error(examples::OpenClDevice& device, const std::string& source, int n) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a test must repeat
  std::uniform_real_distribution<float> within_range(0.9F, 2.5F);
  std::vector<float> distances(atoms * n);
  std::ranges::generate(distances, [&] { return within_range(random); });

  cl::KernelFunctor<cl::Buffer, cl::Buffer, int> energy(device.build(source.c_str()), "energy");
  const cl::Buffer energies = device.allocate_floats(atoms);
  energy(device.grid(atoms, 1), device.upload(distances), energies, n);
  const std::vector<float> got = device.download_floats(energies);

  double largest = 0;
  for (std::size_t atom = 0; atom < atoms; ++atom) {
    double expected = 0;
    for (int i = 0; i < n; ++i) {
      const double attraction = std::pow(double{distances[atom * n + i]}, -6);
      expected += 4 * (attraction * attraction - attraction);
    }
    const double error = std::fabs(got[atom] - expected);
    largest = std::isnan(error) ? HUGE_VAL : std::max(largest, error);
  }
  return largest;
}

}  // namespace

int main(int argc, char** argv) try {
  examples::OpenClDevice device(argc > 1 ? argv[1] : "");
  const std::string right = examples::energy::opencl_source;
  std::string cut_off = right;
  cut_off.insert(cut_off.find("total += "), "if (r < 2.4f) ");

  int count = 0;
  bool all_as_expected = true;
  for (const int n : {8, 64}) {
    const double tolerance = energy_tolerances_f32_opencl_source(n).tolerance;
    for (const bool has_bug : {false, true}) {
      const double error = largest_error(device, has_bug ? cut_off : right, n);
      const bool is_expected = (error <= tolerance) != has_bug;
      all_as_expected = all_as_expected && is_expected;
      std::printf("%s %d %s, %d neighbours: the largest error is %.3g, and the tolerance %.3g\n",
                  is_expected ? "ok" : "not ok", ++count,
                  has_bug ? "a kernel that drops far neighbours" : "the right kernel", n, error,
                  tolerance);
    }
  }
  std::printf("1..%d\n", count);
  return all_as_expected ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
