// The rules of tensor/eager.hpp that read the running profile.

#include <algorithm>
#include <bit>
#include <cmath>

#include <errbound/tensor/eager.hpp>

#include "number/setting.hpp"
#include "rules/band.hpp"
#include "rules/scales.hpp"
#include "tensor/operations.hpp"

namespace errbound::detail {

/// Claim: rounding to nearest is monotone, so the ends give the ends.
std::optional<Bound> quantised(Format format, const Bound& x) {
  const Model& to = running().setting.conversion(format);
  const auto converted = [format](double end) {
    return round_to(format, {end}, Rounding::nearest);
  };
  const Bound result{converted(x.reference), converted(x.lo), converted(x.hi)};
  const bool may_flush = to.flush_below > 0 && x.lo < to.flush_below && x.hi > -to.flush_below;
  if (x.may_be_nan || to.directed || to.may_truncate || may_flush ||
      !std::isfinite(result.reference + result.lo + result.hi)) {
    return std::nullopt;
  }
  return result;
}

tuned::Handle tuned::loosened_in(Format format, const Handle& x, std::uint64_t roundings) {
  const DefaultEnvironment environment;
  Model model = x->context().setting.conversion(format);
  model.operation = model.rounding_error();
  model.underflow = std::max(model.operation.tiny, model.flush_below);
  return widened(x, looseness_of(model, model, roundings, 0, 1), rounding_noise(model, roundings));
}

tuned::Handle tuned::quantised(const Handle& x, Format format) {
  const Handle source = closed(x);
  const Handle optional = convert(x->target, convert(target_of(format), source));
  const Handle node = mapped({source, optional}, [format](const Step& step) {
    const Block& given = step.in[0];
    copy_planes(step.in[1], step.count, closed_planes, step.out);
    for (std::size_t i = 0; i < step.count; ++i) {
      const double reference = given.reference[i];
      const bool has_flags = std::bit_cast<std::uint64_t>(given.flags[i]) != 0;
      const auto own = detail::quantised(format, {reference, given.lo[i], given.hi[i], has_flags});
      if (own) put(step.out, i, Set<double>{own->lo, own->hi}, {own->reference});
      // For the band, both sides of a tie count if it is near.
      const double reach =
          plausible_deviations * std::hypot(std::sqrt(given.variance[i]), given.bias[i]);
      const auto near =
          detail::quantised(format, {reference, std::fmax(reference - reach, given.lo[i]),
                                     std::fmin(reference + reach, given.hi[i])});
      if (!near) continue;
      step.out.reference[i] = near->reference;
      step.out.variance[i] = (near->hi - near->lo) * (near->hi - near->lo) / 4;
      step.out.low[i] = step.out.common[i] = step.out.bias[i] = 0;
    }
  });
  node->held = format;
  return finished(node);
}

std::optional<std::uint64_t> roundings_of_pow(Target target) {
  const DefaultEnvironment environment;
  const Model& model = Context(target).model;
  if (model.may_derive_pow() || !model.limits_hold(Operation::pow)) return std::nullopt;
  const auto error = error_of(model, Operation::pow, {0, model.format.largest});
  if (!error || error->absolute > 0 || error->relative > 1) return std::nullopt;
  return static_cast<std::uint64_t>(std::ceil(quotient_up(error->relative, model.operation.unit)));
}

}  // namespace errbound::detail
