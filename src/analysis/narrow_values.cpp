// Finds the values that a kernel holds in a narrower format than was declared.

#include <algorithm>
#include <cmath>

#include "analysis/inquiry.hpp"
#include "rules/nearest.hpp"

namespace errbound::detail {
namespace {

/// Whether each element could have been held in the format on its way to the output.
bool could_come_from(const Inquiry& inquiry, Format format) {
  for (const Evidence& own : inquiry.evidence()) {
    if (holds(format, own.output().format)) continue;
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (!own[i].value.is_finite() || is_exact(own.output()[i])) continue;
      const double held = stored_in(own.output().format, stored_in(format, own[i].value.value()));
      if (distance(own[i], Bits(held)).rank() != 0) return false;
    }
  }
  return true;
}

void try_narrow_output(Inquiry& inquiry, Format format, Rounding rounding) {
  const auto is_declared = [&](const Evidence& own) {
    const Format output = own.output().format;
    return holds(format, output) && (rounding == Rounding::nearest || format != output);
  };
  if (std::ranges::all_of(inquiry.evidence(), is_declared)) return;
  const auto predict = [&](const Evidence& own, std::size_t i) {
    // Earlier roundings may tip an element over to the next value.
    const double reference = own.reference(i).value();
    const double gap = info(format).epsilon * std::fabs(reference);
    const double reach = std::min(own.allowance(i).value(), gap / 8);
    const double lower = round_to(format, {reference - reach}, rounding);
    const double upper = round_to(format, {reference + reach}, rounding);
    const bool is_lower =
        distance(own[i], Bits(lower)).rank() < distance(own[i], Bits(upper)).rank();
    return is_lower ? lower : upper;
  };
  inquiry.attempt({Fault::Kind::none, format, rounding}, rounding == Rounding::zero ? 1 : 0,
                  predict);
}

void try_narrow_factors(Inquiry& inquiry, Format format, Rounding rounding) {
  using enum Fault::Kind;
  const Encounters& met = inquiry.met();
  // Where f16 and TF32 fit alike, the one that libraries use unasked comes first.
  const double cost = rounding == Rounding::zero || format == Format::f16 ? 1 : 0;
  // A matrix unit takes the factors of dot products, and no others.
  if (met.products)
    inquiry.attempt({operands, format, rounding, {}, 0, {has_named_sums(met)}}, cost);
  if (!holds(format, inquiry.subject().formats.storage))
    inquiry.attempt({inputs, format, rounding}, cost);
}

/// Whether the result's errors are of about a size that the format has given so far.
bool is_in_reach(const Inquiry& inquiry, Format format) {
  double least = HUGE_VAL;
  double most = 0;
  for (const Trial& trial : inquiry.trials()) {
    if (trial.fault.format != format || trial.agreement.size == 0) continue;
    least = std::min(least, trial.agreement.size);
    most = std::max(most, trial.agreement.size);
  }
  return least <= 64 && most >= 1.0 / 16;
}

Fault narrow_sums(const Inquiry& inquiry, Format format) {
  return {.kind = Fault::Kind::accumulator, .format = format, .scope = all_sums(inquiry.met())};
}

void try_usual_orders(Inquiry& inquiry, Fault sums) {
  const Encounters& met = inquiry.met();
  // A short sum may give the reference in its format, and 8 lanes of bf16 stop where f16 does.
  const auto is_settled = [&] {
    if (!inquiry.is_settled()) return false;
    const Fault& best = inquiry.best()->fault;
    return best.kind == Fault::Kind::operands || best.kind == Fault::Kind::inputs ||
           (best.kind == sums.kind && best.format == sums.format);
  };
  if (!has_named_sums(met)) return;
  for (const Order order :
       {Order::lanes(4), Order::lanes(8), Order::lanes(16), Order::lanes(32), Order::depth(64)}) {
    const bool is_serial = order.kind() == Order::Kind::lanes && order.count() > met.longest_sum;
    if (is_serial || order == inquiry.subject().arithmetic.order || is_settled()) continue;
    sums.order = order;
    inquiry.attempt(sums, 2);
  }
}

/// A later rounding repeats only once the earlier ones do, so stages are added one at a time, for
/// as long as each brings the errors nearer to the result's.
void try_intermediates(Inquiry& inquiry, Format format) {
  const std::vector<ValueStage>& stages = inquiry.met().stages;
  Fault found{Fault::Kind::intermediates, format};
  double correlation = 0.25;
  double cost = 0;
  for (ValueStage& next : found.stages) {
    cost += std::log2(static_cast<double>(stages.size()));
    ValueStage chosen;
    for (const ValueStage stage : stages) {
      if (std::ranges::count(found.stages, stage) > 0) continue;
      next = stage;
      const double own = inquiry.attempt(found, cost).correlation;
      next = {};
      if (own < correlation + (1 - correlation) / 16) continue;
      correlation = own;
      chosen = stage;
    }
    next = chosen;
    if (chosen == ValueStage{} || inquiry.best() != nullptr) return;
  }
}

/// In bits, against so high a correlation by chance among so many independent errors.
double odds_of(double correlation, double freedom) {
  return (freedom - 1) / 2 * -std::log2(std::max(1 - correlation * correlation, 1e-3));
}

/// Decoys show how many errors are independent: with d, chance gives a mean square of 1 / d.
double odds_of_correlation(const Inquiry& inquiry, const Trial& trial) {
  constexpr int decoys = 8;
  double mean_square = 0;
  Fault decoy = trial.fault;
  for (int i = 1; i <= decoys; ++i) {
    decoy.grid = std::exp2(i / (decoys + 1.0));
    const Agreement agreement = inquiry.agreement(decoy);
    if (agreement.size == 0) return 0;
    mean_square += agreement.correlation * agreement.correlation / decoys;
  }
  double elements = 0;
  for (const Evidence& own : inquiry.evidence()) elements += static_cast<double>(own.size());
  return odds_of(trial.agreement.correlation, std::min(1 / mean_square, elements));
}

}  // namespace

void try_narrow_values(Inquiry& inquiry) {
  using enum Fault::Kind;
  for (const Format format : narrower_formats(inquiry.subject())) {
    try_narrow_factors(inquiry, format, Rounding::nearest);
    // Hardware truncates only where that is to drop the low bits of a float.
    if ((format == Format::tf32 || format == Format::bf16) && !inquiry.is_settled() &&
        is_in_reach(inquiry, format))
      try_narrow_factors(inquiry, format, Rounding::zero);
    if (format == Format::tf32) continue;
    if (inquiry.met().longest_sum > 1) inquiry.attempt(narrow_sums(inquiry, format));
    if (could_come_from(inquiry, format)) {
      try_narrow_output(inquiry, format, Rounding::nearest);
      try_narrow_output(inquiry, format, Rounding::zero);
      inquiry.attempt({operations, format}, 2.5);
    }
    if (is_in_reach(inquiry, format)) try_usual_orders(inquiry, narrow_sums(inquiry, format));
  }
}

void try_narrow_values_widely(Inquiry& inquiry) {
  using enum Fault::Kind;
  const Encounters& met = inquiry.met();
  for (const Format format : narrower_formats(inquiry.subject())) {
    if (format != Format::tf32) inquiry.attempt({intermediates, format}, 2);
    if (!is_in_reach(inquiry, format)) continue;
    if (met.products && has_named_sums(met)) inquiry.attempt({operands, format}, 1);
    if (met.products && !has_named_sums(met) && met.longest_loop > 0)
      inquiry.attempt({.kind = operands, .format = format, .scope = {.layer = 1}}, 1);
    if (format == Format::tf32) continue;
    std::vector<Scope> scopes = single_loops(met);
    if (!scopes.empty() && has_named_sums(met)) scopes.push_back(longest_sums(met));
    for (const Scope& scope : scopes) {
      inquiry.attempt({.kind = accumulator, .format = format, .scope = scope}, 2);
    }
    if (!inquiry.is_settled()) try_intermediates(inquiry, format);
  }
}

double merit_in_part(const Trial& trial) {
  const Agreement& agreement = trial.agreement;
  const bool rounds = trial.fault.format != Format::f64 && trial.fault.kind != Fault::Kind::none;
  if (!rounds || agreement.correlation < 0.5 || agreement.size > 2 || agreement.size < 0.25)
    return -HUGE_VAL;
  return odds_of(agreement.correlation, 9) - trial.cost;
}

const Trial* narrow_in_part(const Inquiry& inquiry) {
  constexpr double least_bits = 10;
  const auto best = std::ranges::max_element(inquiry.trials(), {}, merit_in_part);
  if (best == inquiry.trials().end() || merit_in_part(*best) == -HUGE_VAL) return nullptr;
  return odds_of_correlation(inquiry, *best) >= least_bits + best->cost ? &*best : nullptr;
}

const Trial* narrow_by_size(const Inquiry& inquiry) {
  const Trial* narrowest = nullptr;
  for (const Trial& trial : inquiry.trials()) {
    const Format format = trial.fault.format;
    if (trial.fault.kind != Fault::Kind::accumulator || trial.cost > 0 ||
        !could_come_from(inquiry, format)) {
      continue;
    }
    // Other bugs have errors of that size too, but they leave no results with so few bits. Only an
    // output that has more bits, and needs them, can show that.
    int spare_bits = 0;
    for (const Evidence& own : inquiry.evidence()) {
      const Format output = own.output().format;
      const int spare = info(output).precision - info(format).precision;
      for (std::size_t i = 0; i < own.output().bounds.size() && spare > 0 && spare_bits < 32; ++i) {
        const double right = stored_in(output, own.reference(i).value());
        if (own[i].value.is_finite() && stored_in(format, right) != right) spare_bits += spare;
      }
    }
    if (spare_bits >= 32) narrowest = &trial;
  }
  // A tree errs far less than a serial sum.
  const bool is_as_wrong =
      narrowest != nullptr && narrowest->agreement.size >= 0.25 && narrowest->agreement.size <= 64;
  return is_as_wrong ? narrowest : nullptr;
}

}  // namespace errbound::detail
