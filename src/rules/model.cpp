#include "rules/model.hpp"

#include <string>

#include <errbound/error.hpp>

#include "rules/directed.hpp"

namespace errbound::detail {
namespace {

void require_valid_limits(const Profile& profile, Format format) {
  for (const Operation operation : operations) {
    for (const Limit& limit : profile[format][operation].limits) {
      if (limit.ulps >= 0 && limit.ulps_per_unit >= 0 && limit.absolute >= 0 &&
          limit.from <= limit.to) {
        continue;
      }
      throw Error("profile '" + profile.name + "': " + std::string(name(format)) + " " +
                  std::string(name(operation)) + " has a negative limit or an empty range");
    }
  }
}

/// Claim: a result is within half a gap of the real one, or within a whole gap if rounding is
/// directed (IEEE 754, 4.3). A result that is first rounded to wider formats, each with at least 11
/// more bits than the next, gathers less than 2^-10 of that again. Directed roundings compose.
RoundingError rounding_error(const FormatInfo& format, bool directed) {
  const double gaps = directed ? 1 : 0.5 * (1 + 0x1p-10);
  return {product_up(format.epsilon, gaps), product_up(format.smallest_subnormal, gaps)};
}

Model basic_model(const Profile& profile, Format format, bool directed, bool may_flush) {
  Model model;
  model.format = info(format);
  model.rounding = profile.rounding;
  model.directed = directed || profile.rounding != Rounding::nearest;
  model.assumes_finite = profile.assumes_finite;
  model.overflow =
      model.format.specials == Specials::none ? Overflow::saturate : profile[format].overflow;
  model.operation = model.addition = model.compensated =
      rounding_error(info(format), model.directed);
  if (may_flush) {
    model.flush_below = model.sum_flush = model.format.smallest_normal;
    model.compensated.tiny = 3 * model.format.smallest_normal;  // Two operands and the result.
  }
  return model;
}

}  // namespace

Model make_model(const Profile& profile, Format format) {
  require_valid_limits(profile, format);
  const FormatProfile& own = profile[format];
  // An operation may be done in a wider format, and end in a conversion.
  const bool truncates = own.may_truncate || own.conversions_may_truncate;
  Model model = basic_model(profile, format, truncates, own.may_flush);
  model.functions = own;
  model.functions_limited =
      profile.rounding == Rounding::nearest || profile.limits_hold_in_any_rounding;
  model.rewrites_powers = profile.rewrites_formulas;
  // Claim: a dividend that is too small for one limit errs by the next, of a quotient as small.
  model.underflow = std::max(model.operation.tiny, model.flush_below);
  double too_small = model.format.smallest_normal;
  for (const Limit& limit : own[Operation::divide].limits) {
    const double relative = (limit.ulps + limit.ulps_per_unit + 1) * model.format.epsilon;
    model.underflow =
        std::max(model.underflow, sum_up(product_up(relative, too_small), limit.absolute));
    too_small = std::max(limit.from, model.format.smallest_normal);
  }
  return model;
}

Model make_odd_model(const Profile& profile) {
  return basic_model(profile, Format::f32, true, profile[Format::f32].may_flush);
}

Model make_conversion_model(const Profile& profile, Format format) {
  const FormatProfile& own = profile[format];
  Model model =
      basic_model(profile, format, false, own.may_flush && !own.conversions_keep_subnormals);
  model.may_truncate = own.conversions_may_truncate;
  return model;
}

void require_valid(const Profile& profile, const TensorCore& core) {
  const auto within = [](int value, int most) { return 1 <= value && value <= most; };
  if (!within(core.terms, 1 << 16) || !within(core.blocks, 1 << 8) ||
      !within(core.fraction_bits, 256) || !within(core.result_bits, 53) ||
      !within(core.factor_bits, 24)) {
    throw Error("profile '" + profile.name +
                "': a tensor core needs 1 to 65536 terms, 1 to 256 "
                "blocks, 1 to 256 fraction bits, 1 to 53 result bits and 1 to 24 factor bits");
  }
}

}  // namespace errbound::detail
