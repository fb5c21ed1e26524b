// Chooses the number types in which a scalar kernel runs.

#include <algorithm>
#include <utility>

#include <errbound/analysis/analyze.hpp>

#include "number/names.hpp"
#include "number/running.hpp"

namespace errbound::detail {
namespace {

// Work is the numbers in the arguments and the operations. Bounded is a little sharper than balls.
/// With less, it takes no longer than starting an analysis does.
constexpr std::uint64_t least_work_for_balls = 128;
/// With less, it takes under 0.1 s, and may decide a near tie that balls cannot.
constexpr std::uint64_t least_work_for_coarse_balls = 1 << 18;

struct Proof {
  Tolerance tolerance;
  Shifts shifts;
  /// Balls ran, so nothing traps, and the kernel took in no plain floats.
  bool is_indifferent_to_modes = false;
};

Gatherer gatherer_for(const Arithmetic& arithmetic, Formats declared) {
  return {arithmetic.output, declared.compute};
}

/// Nothing where Bounded would do better. Nor can balls tell plain arithmetic from their own, so
/// where there may be some, that must be left to the run for the band.
std::optional<Proof> prove_in_balls(const Arithmetic& arithmetic, Formats declared,
                                    const ScalarRuns& runs, bool band_follows,
                                    std::uint64_t& work) {
  declared.functions_by_host = true;
  const BallSession session(arithmetic, declared);
  if (!BallSession::serves()) return std::nullopt;
  const Analysis& analysis = running();
  std::optional<Evaluation> all = follow_paths([&]() -> std::optional<Evaluation> {
    Evaluation one = runs.in_balls(gatherer_for(arithmetic, declared));
    work = std::max(work, std::max<std::uint64_t>(runs.numbers, last_ball_name & name_counts));
    const bool is_small =
        work < (analysis.balls_are_coarse ? least_work_for_coarse_balls : least_work_for_balls);
    const bool loses_proof = analysis.balls_jumped && analysis.route.journey().forks > most_forks;
    if (!BallSession::serves() || is_small || loses_proof) return std::nullopt;
    return one;
  });
  // In Bounded, a jump is no branch.
  if (!all || (all->findings.undecided_branch && analysis.balls_jumped)) return std::nullopt;
  const bool may_be_plain = std::exchange(all->findings.plain_arithmetic, false);
  Shifts shifts = std::move(all->shifts);
  Proof proof{to_tolerance(std::move(*all), arithmetic, declared), std::move(shifts),
              !may_be_plain};
  if (may_be_plain && !(band_follows && wants_typical_band(proof.tolerance))) return std::nullopt;
  return proof;
}

Proof proof_of(const Arithmetic& arithmetic, Formats declared, const ScalarRuns& runs,
               bool band_follows) {
  if (runs.in_balls) {
    std::uint64_t work = runs.numbers;
    if (auto proof = prove_in_balls(arithmetic, declared, runs, band_follows, work)) {
      return std::move(*proof);
    }
    declared.functions_by_host = work >= least_work_for_balls;
  }
  const Session session(arithmetic, declared);
  Evaluation all = *follow_paths([&] { return runs.in_sets(gatherer_for(arithmetic, declared)); });
  Shifts shifts = std::move(all.shifts);
  return {to_tolerance(std::move(all), arithmetic, declared), std::move(shifts)};
}

}  // namespace

void add_band_of(const KernelRun& sampled, Tolerance& tolerance, const Arithmetic& arithmetic,
                 Formats declared, const Shifts& shifts) {
  if (!sampled || !wants_typical_band(tolerance)) return;
  const Session session(arithmetic, declared);
  std::optional<DefaultEnvironment> modes;
  if (declared.keeps_default_modes) modes.emplace();
  Evaluation all = sampled(gatherer_for(arithmetic, declared));
  if (all.findings.plain_arithmetic && !modes) withdraw_proof(tolerance);
  all.shifts = shifts;
  add_typical_band(tolerance, std::move(all));
}

Tolerance prove_scalars(const Arithmetic& arithmetic, Formats declared, const ScalarRuns& runs,
                        bool band_follows) {
  return proof_of(arithmetic, declared, runs, band_follows).tolerance;
}

Tolerance analyze_scalars(std::optional<Need> need, const Arithmetic& arithmetic, Formats declared,
                          const ScalarRuns& runs) {
  const bool has_band = static_cast<bool>(runs.sampled);
  Proof proof = proof_of(arithmetic, declared, runs, has_band);
  add_order_advice(proof.tolerance, need, declared,
                   [&](Formats own) { return prove_scalars(arithmetic, own, runs, has_band); });
  declared.keeps_default_modes = proof.is_indifferent_to_modes;
  add_band_of(runs.sampled, proof.tolerance, arithmetic, declared, proof.shifts);
  return std::move(proof.tolerance);
}

}  // namespace errbound::detail
