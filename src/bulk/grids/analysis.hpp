#pragma once

// Joins a kernel's proof and its band.

#include <concepts>
#include <optional>
#include <string>
#include <utility>

#include "bulk/grids/band.hpp"
#include "bulk/grids/proof.hpp"

namespace errbound::bulk::grids {

template <class K>
concept GridKernel = requires(const K& kernel, const detail::Setting& setting, const Proof& proof) {
  { kernel.layout() } -> std::same_as<const Layout&>;
  { kernel.for_proof(setting) } -> std::same_as<std::optional<BoundStepping>>;
  { kernel.findings(setting, proof) } -> std::same_as<detail::Findings>;
  { kernel.template for_runs<float>(setting) } -> std::same_as<RunStepping<float>>;
};

template <GridKernel Kernel>
std::optional<Tolerance> analyze_stretch(const Task& task, const Stretch& stretch,
                                         const Kernel& kernel) {
  if (stretch.steps() == 0 || stretch.size() == 0) return std::nullopt;
  const Format output = task.arithmetic.output.value_or(task.formats.compute);
  std::optional<std::string> note;
  const auto prove = [&](const detail::Setting& setting) -> std::optional<detail::Evaluation> {
    const std::optional<BoundStepping> stepping = kernel.for_proof(setting);
    if (!stepping) return std::nullopt;
    std::optional<Proof> proof =
        prove_stretch(setting, output, stretch, kernel.layout(), *stepping);
    if (!proof) return std::nullopt;
    if (!setting.declared.sums_as_trees) note = proof->note;
    detail::Evaluation evaluation{{}, kernel.findings(setting, *proof)};
    evaluation.outputs.push_back(std::move(proof->gathered));
    return evaluation;
  };
  const auto band = [&](const detail::Setting& setting, const Output& proven) {
    const auto in = [&]<std::floating_point T>(T) {
      return band_of(setting, stretch, kernel.layout(), kernel.template for_runs<T>(setting),
                     proven);
    };
    return std::optional(setting.declared.compute == Format::f64 ? in(0.0) : in(0.0F));
  };
  std::optional<Tolerance> tolerance = analyze(task, {prove, band});
  if (tolerance && note) tolerance->outputs.front().notes.push_back(*note);
  return tolerance;
}

}  // namespace errbound::bulk::grids
