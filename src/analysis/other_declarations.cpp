// Finds the order or the built-in profile under which a rejected result passes.

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <errbound/verify/match.hpp>

#include "analysis/inquiry.hpp"

namespace errbound::detail {
namespace {

/// What a profile would do in this kernel.
Profile as_met(Profile profile, const Inquiry& inquiry) {
  const Subject& subject = inquiry.subject();
  const Encounters& met = inquiry.met();
  if (profile.rounding == Rounding::nearest) profile.rounding = subject.arithmetic.profile.rounding;
  // No unit is built for factors whose product it cannot hold. It would only be wide enough.
  std::erase_if(profile.tensor_cores, [&](const TensorCore& unit) {
    const std::vector<TensorCore>& declared = subject.arithmetic.profile.tensor_cores;
    const int bits =
        subject.arithmetic.operand ? info(*subject.arithmetic.operand).precision : met.input_bits;
    return std::ranges::count(declared, unit) == 0 &&
           (!met.products || met.named_lengths.empty() || 2 * bits > unit.fraction_bits + 1);
  });
  return profile;
}

/// Profiles that are equal in this need only one analysis.
Profile essence_of(Profile profile, const Inquiry& inquiry) {
  const Encounters& met = inquiry.met();
  const Subject& subject = inquiry.subject();
  profile.name = profile.summary = "";
  profile.assumes_finite = profile.rewrites_formulas = false;
  for (const FormatInfo& format : formats) {
    const auto is_stored_so = [&](const Evidence& own) {
      return own.output().format == format.format;
    };
    const bool is_used = format.format == subject.formats.storage ||
                         format.format == subject.formats.compute ||
                         format.format == subject.arithmetic.operand ||
                         std::ranges::any_of(inquiry.evidence(), is_stored_so);
    if (!is_used) profile[format.format] = {};
    if (!met.subnormals) profile[format.format].may_flush = false;
    for (const Operation operation : operations) {
      Accuracy& accuracy = profile[format.format][operation];
      if (!met.functions) accuracy = {};
      accuracy.source.clear();
    }
  }
  return profile;
}

struct Room {
  double width = 0;  ///< The logarithms of all the allowances, added up.
  double used = 0;   ///< The largest share of one that an element takes.
};

Room room_in(const Tolerance& tolerance, std::span<const Result> results) {
  Room room;
  const std::vector<const Output*> outputs = match(tolerance, results);
  for (std::size_t position = 0; position < results.size(); ++position) {
    const Evidence own(*outputs[position], results[position]);
    for (std::size_t i = 0; i < own.size(); ++i) {
      const double allowance = std::clamp(own.allowance(i).value(), 1e-300, 1e300);
      room.width += std::log(allowance);
      if (own.is_measurable(i))
        room.used = std::max(room.used, distance(own[i], own.reference(i)).value() / allowance);
    }
  }
  return room;
}

/// Whether the errors are small enough to be worth the analyses. The coarsest units and functions
/// keep about 10 bits, where f32 has 24.
bool could_be_rounding(const Inquiry& inquiry) {
  for (const Evidence& own : inquiry.evidence()) {
    double errors = 0;
    double allowances = 0;
    double sizes = 0;
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (!own.is_measurable(i)) continue;
      errors += distance(own[i], own.reference(i)).value();
      allowances += own.allowance(i).value() + resolution(own, i);
      sizes += std::fabs(own.reference(i).value());
    }
    if (errors > 0x1p14 * allowances || errors > allowances + sizes / 16) return false;
  }
  return true;
}

/// What `other` allows that `declared` does not, as far as this kernel can meet it.
std::string_view difference(const Profile& other, const Profile& declared, const Encounters& met) {
  if (other.tensor_cores != declared.tensor_cores && !other.tensor_cores.empty())
    return "tensor cores";
  const bool rounds_otherwise = other.rounding != declared.rounding;
  if (met.functions && other.rewrites_formulas && !declared.rewrites_formulas) {
    return rounds_otherwise ? "fast-math functions, or another direction of rounding"
                            : "fast-math functions";
  }
  return rounds_otherwise ? "another direction of rounding" : "another platform's arithmetic";
}

/// The tightest profile that the result passes under, unless its errors are far below even that.
std::optional<std::string> nearest_profile(const Inquiry& inquiry) {
  // Recordings of an H100's fp8 unit take 1/30 of the room that its profile gives them.
  constexpr double least_used = 1.0 / 256;
  const Arithmetic& declared = inquiry.subject().arithmetic;
  std::vector<Profile> tried{essence_of(as_met(declared.profile, inquiry), inquiry)};
  std::optional<std::string> cause;
  Room nearest{HUGE_VAL};
  for (const Profile& known : profiles()) {
    Arithmetic other = declared;
    other.profile = as_met(known, inquiry);
    const Profile essence = essence_of(other.profile, inquiry);
    if (std::ranges::count(tried, essence) > 0) continue;
    tried.push_back(essence);
    const std::optional<Tolerance> tolerance = inquiry.passing(other);
    if (!tolerance) continue;
    const Room room = room_in(*tolerance, inquiry.results());
    if (room.width >= nearest.width) continue;
    nearest = room;
    cause = fmt::format("{}: the result passes under profile {}",
                        difference(other.profile, declared.profile, inquiry.met()), known.name);
  }
  return nearest.used >= least_used ? cause : std::nullopt;
}

}  // namespace

std::optional<std::string> other_declaration(const Inquiry& inquiry) {
  Arithmetic other = inquiry.subject().arithmetic;
  if (std::exchange(other.order, Order::any()) != Order::any() && inquiry.passing(other)) {
    return "another order of summation: the result passes under order any";
  }
  if (!inquiry.has_replays() || !could_be_rounding(inquiry)) return std::nullopt;
  return nearest_profile(inquiry);
}

}  // namespace errbound::detail
