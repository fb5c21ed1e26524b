// Compares a kernel with its reference in real numbers.

#include <future>

#include <fmt/core.h>

#include <errbound/verify/element_needs.hpp>

#include "rules/directed.hpp"
#include "source/questions.hpp"

namespace errbound::source {
namespace {

using detail::infinity;
using detail::number_text;

/// At most the distance between any member of one and any of the other. Beyond `largest`, all
/// numbers of one sign are alike.
double gap_between(const Bound& a, const Bound& b, double largest) {
  if (a.may_be_nan && b.may_be_nan) return 0;
  if (a.lo > a.hi || b.lo > b.hi) return infinity;
  const auto above = [largest](double lo, double hi) {
    return lo > hi ? detail::sum_down(std::clamp(lo, -largest, largest),
                                      -std::clamp(hi, -largest, largest))
                   : 0;
  };
  return std::max(above(a.lo, b.hi), above(b.lo, a.hi));
}

/// At least that distance.
double reach_between(const Bound& a, const Bound& b) {
  if (detail::is_exact(a) && a.lo == b.lo && a.hi == b.hi && a.may_be_nan == b.may_be_nan) return 0;
  if (a.may_be_nan || b.may_be_nan || !std::isfinite(a.hi - b.lo) || !std::isfinite(b.hi - a.lo))
    return infinity;
  return std::max(detail::sum_up(a.hi, -b.lo), detail::sum_up(b.hi, -a.lo));
}

/// The total of partial results, of which there is often only one.
Bound total_at(const Output& output, std::size_t index, std::size_t stride) {
  Bound total = output.bounds[index];
  for (std::size_t i = index + stride; i < output.bounds.size(); i += stride) {
    const Bound& own = output.bounds[i];
    total = {total.reference + own.reference, detail::sum_down(total.lo, own.lo),
             detail::sum_up(total.hi, own.hi), total.may_be_nan || own.may_be_nan};
    if (total.may_be_nan || !std::isfinite(total.hi - total.lo))
      return {total.reference, -infinity, infinity, true};
  }
  return total;
}

/// The distance of two results in one element is at least `gap`, and at most `reach`.
struct Separation {
  double gap;
  double reach;
};

bool is_integer_at(const Kernel& kernel, std::size_t output, std::size_t index) {
  const Selection& own = kernel.outputs()[output];
  return !kernel.arguments()[own.argument].field(own[index]).type.format;
}

/// The results are those of the two kernels `with_low_bits`.
///
/// Claim: the distance of two integers that are less than 2^31 apart is that of their remainders
/// modulo 2^32, taken the shorter way round. Doubles hold those, and their totals below 2^53.
Separation separation_at(const Pairing& pairing, const std::vector<Output>& ours,
                         const std::vector<Output>& theirs, std::size_t k, std::size_t i,
                         double largest) {
  const std::size_t stride = theirs[k].bounds.size();
  const Bound own = total_at(ours[k], i, stride);
  const double reach = reach_between(own, theirs[k][i]);
  if (reach < 0x1p31 && is_integer_at(pairing.kernel, k, i) &&
      is_integer_at(pairing.reference, k, i)) {
    const std::size_t low = pairing.kernel.outputs().size() + k;
    const Bound a = total_at(ours[low], i, stride);
    const Bound b = theirs[low][i];
    const double distance = std::fabs(std::remainder(a.lo - b.lo, 0x1p32));
    if (a.lo == a.hi && b.lo == b.hi) return {distance, distance};
  }
  return {gap_between(own, theirs[k][i], largest), reach};
}

struct Difference {
  std::size_t output = 0;
  std::size_t index = 0;
  Bound ours{};
  Bound theirs{};
  double gap = 0;
};

struct Tally {
  std::size_t count = 0;
  std::vector<Difference> differences{};
  std::vector<Difference> unknown{};  ///< Not to within the need, which is their `gap`.
  double largest_reach = 0;
  bool has_power = true;
  bool is_proof = true;
};

Tally compare(const Pairing& pairing, bool is_precise) {
  auto later = std::async(std::launch::async, [&] {
    return as_errors(pairing.reference,
                     [&] { return pairing.reference.with_low_bits().in_reals(is_precise); });
  });
  const Tolerance ours = pairing.kernel.with_low_bits().in_reals(is_precise);
  const Tolerance theirs = later.get();
  Tally tally{.is_proof = !ours.undecided_branch && !theirs.undecided_branch};
  for (std::size_t k = 0; k < pairing.kernel.outputs().size(); ++k) {
    const Output& wanted = theirs.outputs[k];
    const detail::ElementNeeds needs(wanted, pairing.need);
    const detail::ElementNeeds allowed(wanted, pairing.approximation.value_or(Need()));
    const std::size_t before = tally.unknown.size();
    for (std::size_t i = 0; i < wanted.bounds.size(); ++i) {
      const Bound own = total_at(ours.outputs[k], i, wanted.bounds.size());
      const auto [gap, reach] = separation_at(pairing, ours.outputs, theirs.outputs, k, i,
                                              info(ours.outputs[k].format).largest);
      const double size = std::isnan(wanted[i].reference) ? 0 : std::fabs(wanted[i].reference);
      const double unseen = pairing.resolution(k, i, size) +
                            (pairing.approximation ? allowed.of(wanted[i]).value() : 0);
      if (gap > unseen) tally.differences.push_back({k, i, own, wanted[i], gap});
      tally.largest_reach = std::max(tally.largest_reach, reach);
      const double need = std::max(unseen, needs.of(wanted[i]).value());
      if (reach > need) tally.unknown.push_back({k, i, own, wanted[i], need});
    }
    tally.count += wanted.bounds.size();
    tally.has_power =
        tally.has_power && detail::has_power(tally.unknown.size() - before, wanted.bounds.size());
  }
  return tally;
}

/// The gaps of these elements when both functions run in the host's floats.
std::vector<double> gaps_on_host(const Pairing& pairing, const std::vector<Difference>& elements) {
  if (elements.empty()) return {};
  const auto results_of = [](const Kernel& kernel) {
    HostNumbers numbers;
    std::vector<Output> all;
    for (detail::Gathered& own : kernel.with_low_bits().run_in(numbers))
      all.push_back(std::move(own.output));
    return all;
  };
  const std::vector<Output> ours = results_of(pairing.kernel);
  const std::vector<Output> theirs = results_of(pairing.reference);
  std::vector<double> gaps;
  for (const Difference& own : elements) {
    const Bound got = total_at(ours[own.output], own.index, theirs[own.output].bounds.size());
    gaps.push_back(
        std::max(separation_at(pairing, ours, theirs, own.output, own.index, infinity).gap,
                 pairing.resolution(own.output, own.index, std::fabs(got.reference))));
  }
  return gaps;
}

/// Some code rounds on purpose, as in (x + 2^23) - 2^23. Then the two agree only when they round.
bool is_closed_by_rounding(const Pairing& pairing, const std::vector<Difference>& differences) {
  return std::ranges::equal(gaps_on_host(pairing, differences), differences,
                            [](double gap, const Difference& own) { return 8 * gap < own.gap; });
}

Finding describe_differences(const Pairing& pairing, const Tally& tally) {
  const Difference& worst = *std::ranges::max_element(tally.differences, {}, &Difference::gap);
  const auto line_in = [&worst](const Kernel& kernel) {
    const Selection& own = kernel.outputs()[worst.output];
    return kernel.writer(own.argument, own[worst.index]);
  };
  const auto origin_in = [&](const Kernel& kernel, const Bound& value) {
    const Location line = line_in(kernel);
    return number_text(value.reference, 9) +
           (line == 0 ? ", as it is never written"
                      : ", written at " + kernel.program().describe(line));
  };
  const Program& program = pairing.kernel.program();
  const Location line = line_in(pairing.kernel);
  Finding finding{
      tally.is_proof ? Verdict::fail : Verdict::suspect,
      tally.is_proof ? Basis::proof : Basis::statistics,
      fmt::format("{} of {} elements differ from the reference's in real numbers{}",
                  tally.differences.size(), tally.count,
                  tally.is_proof ? "" : ", on the paths that were followed"),
      program.place(line),
      {{"worst", fmt::format("{} is off by {}", pairing.element_text(worst.output, worst.index),
                             number_text(worst.gap, 3))},
       {"kernel", origin_in(pairing.kernel, worst.ours)},
       {"reference", origin_in(pairing.reference, worst.theirs)}}};
  if (is_closed_by_rounding(pairing, tally.differences)) {
    finding.verdict = Verdict::inconclusive;
    finding.basis = Basis::statistics;
    finding.details.emplace_back(
        "note", "they agree once they round, so one of them counts on its rounding");
    return finding;
  }
  for (std::string& cause : differences_in_code(pairing))
    finding.details.emplace_back("cause", std::move(cause));
  const auto is_slight = [](const Difference& own) {
    return own.gap < 0.01 * std::fabs(own.theirs.reference);
  };
  if (finding.details.size() == 3 && is_slight(worst)) {
    finding.details.emplace_back(
        "note",
        fmt::format(
            "if the kernel is meant to approximate, declare how well, as in --approximation {}",
            number_text(1.5 * reach_between(worst.ours, worst.theirs), 2)));
  }
  return finding;
}

}  // namespace

Finding check_logic(const Pairing& pairing, bool is_precise) {
  // Ends in doubles are quicker, and are far narrower than a gap of f32.
  for (const Selection& own : pairing.kernel.outputs()) {
    is_precise = is_precise || pairing.kernel.arguments()[own.argument].format() == Format::f64;
  }
  Tally tally = compare(pairing, is_precise);
  if (!is_precise && tally.differences.empty() && (!tally.unknown.empty() || !tally.is_proof))
    tally = compare(pairing, true);
  if (!tally.differences.empty()) return describe_differences(pairing, tally);
  const std::vector<double> gaps = gaps_on_host(pairing, tally.unknown);
  for (std::size_t i = 0; i < gaps.size(); ++i) {
    const Difference& own = tally.unknown[i];
    if (!(gaps[i] > own.gap)) continue;
    const Selection& output = pairing.kernel.outputs()[own.output];
    return {
        Verdict::inconclusive, Basis::statistics,
        fmt::format("in floats {} is off by {}, and a near tie keeps real numbers from telling why",
                    pairing.element_text(own.output, own.index), number_text(gaps[i], 3)),
        pairing.kernel.program().place(pairing.kernel.writer(output.argument, output[own.index]))};
  }
  if (!tally.has_power) {
    return {
        Verdict::inconclusive, Basis::statistics,
        fmt::format(
            "in {} of {} elements the real-number results are not known to within the need; the "
            "last digits of the literals, or an undecided branch, move them too far",
            tally.unknown.size(), tally.count)};
  }
  const std::string how =
      !tally.unknown.empty()
          ? fmt::format(", but {} are not known to within the need", tally.unknown.size())
      : tally.largest_reach == 0 ? ", exactly"
                                 : ", to within " + number_text(tally.largest_reach, 2);
  return {Verdict::pass, tally.is_proof ? Basis::proof : Basis::statistics,
          fmt::format("{} element{} with the reference's in real numbers{}", tally.count,
                      tally.count == 1 ? " agrees" : "s agree", how)};
}

void require_one_result(const Kernel& kernel) {
  if (!kernel.sees_schedule()) return;
  const Kernel both = kernel.with_low_bits();
  auto later = std::async(std::launch::async, [&] { return both.in_reals(false, true); });
  const Tolerance forwards = both.in_reals(false);
  const Tolerance backwards = later.get();
  for (std::size_t k = 0; k < forwards.outputs.size(); ++k) {
    const Output& own = forwards.outputs[k];
    for (std::size_t i = 0; i < own.bounds.size(); ++i) {
      if (gap_between(own[i], backwards.outputs[k][i], infinity) == 0) continue;
      const Selection& output = both.outputs()[k];
      throw Error(fmt::format(
          "{}: {} depends on the order in which the work-items reach an atomic, which is not "
          "modelled",
          kernel.program().describe(kernel.writer(output.argument, output[i])),
          detail::element_text(own.name, kernel.arguments()[output.argument].shape, output[i])));
    }
  }
}

}  // namespace errbound::source
