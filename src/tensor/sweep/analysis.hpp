#pragma once

// Joins a kernel's proof and its band.

#include <concepts>
#include <optional>
#include <string>
#include <utility>

#include "analysis/typical.hpp"
#include "tensor/sweep/band.hpp"
#include "tensor/sweep/proof.hpp"

namespace errbound::detail::sweep {

template <class K>
concept GridKernel = requires(const K& kernel, const Setting& setting, const Proof& proof) {
  { kernel.layout() } -> std::same_as<const Layout&>;
  { kernel.for_proof(setting) } -> std::same_as<std::optional<BoundStepping>>;
  { kernel.longest_unordered_sum(proof) } -> std::same_as<std::uint64_t>;
  { kernel.template for_runs<float>(setting) } -> std::same_as<RunStepping<float>>;
};

template <GridKernel Kernel>
std::optional<Gathered> swept(const Job& job, const Stretch& stretch, const Kernel& kernel) {
  if (stretch.steps() == 0 || stretch.size() == 0) return std::nullopt;
  const Setting& setting = job.setting;
  const std::optional<BoundStepping> stepping = kernel.for_proof(setting);
  if (!stepping) return std::nullopt;
  std::optional<Proof> proof =
      prove_stretch(setting, job.output, stretch, kernel.layout(), *stepping);
  if (!proof) return std::nullopt;
  note_unordered_sum(kernel.longest_unordered_sum(*proof));
  Output& output = proof->gathered.output;
  if (proof->note) output.notes.push_back(*proof->note);
  if (job.with_band && !std::all_of(output.bounds.begin(), output.bounds.end(), is_exact)) {
    const auto in = [&]<std::floating_point T>(T) {
      return band_of(setting, stretch, kernel.layout(), kernel.template for_runs<T>(setting),
                     output);
    };
    Bands bands = setting.declared.compute == Format::f64 ? in(0.0) : in(0.0F);
    set_typical_band(output, std::move(bands.elements), bands.squares);
  }
  return std::move(proof->gathered);
}

}  // namespace errbound::detail::sweep
