#include "scoreboard/plan.hpp"

#include <array>
#include <random>
#include <utility>

#include "scoreboard/subject.hpp"

namespace errbound::scoreboard {
namespace {

/// How many of the 24 pairs of a format and a kind of data each kernel gets at one size.
struct Tier {
  std::size_t size;
  std::size_t in_slice;
  std::size_t in_full;
  std::size_t in_full_if_one_sum;
};

constexpr std::array tiers{Tier{16, 8, 24, 24},    Tier{100, 6, 24, 24},
                           Tier{1'003, 2, 24, 24}, Tier{4'096, 1, 12, 24},
                           Tier{50'021, 0, 4, 24}, Tier{1'000'000, 0, 1, 8}};

std::size_t inputs_in(const Tier& tier, Kernel kernel, Extent extent) {
  // Each of its steps costs several gradients.
  if (kernel == Kernel::train && tier.size > (extent == Extent::slice ? 100 : 4'096)) return 0;
  if (extent == Extent::slice) return tier.in_slice;
  // Its analysis of a million samples would take as long as all the rest.
  if (kernel == Kernel::gradient && tier.size == tiers.back().size) return 0;
  const bool one_sum = kernel == Kernel::dot || kernel == Kernel::sum || kernel == Kernel::stream;
  return one_sum ? tier.in_full_if_one_sum : tier.in_full;
}

/// All the pairs, shuffled. They do not depend on which other kernels and sizes there are.
std::vector<Recipe> shuffled_recipes(std::uint64_t seed, Kernel kernel, std::size_t size) {
  std::seed_seq seeds{seed, seed >> 32, static_cast<std::uint64_t>(kernel), std::uint64_t{size}};
  std::mt19937_64 random(seeds);
  std::vector<Recipe> recipes;
  for (const Format format : {Format::f32, Format::f64, Format::f16, Format::bf16}) {
    for (const Data data : all_data) {
      recipes.push_back({kernel, size, format, data, random(), random() % 4 == 0});
      std::swap(recipes.back(), recipes[random() % recipes.size()]);
    }
  }
  return recipes;
}

}  // namespace

std::vector<Recipe> plan(std::uint64_t seed, Extent extent) {
  std::vector<Recipe> all;
  for (const Subject& subject : subjects()) {
    for (const Tier& tier : tiers) {
      const std::vector<Recipe> recipes = shuffled_recipes(seed, subject.kernel, tier.size);
      const std::size_t count = inputs_in(tier, subject.kernel, extent);
      all.insert(all.end(), recipes.data(), recipes.data() + count);
    }
  }
  return all;
}

}  // namespace errbound::scoreboard
