#pragma once

// The platforms and the kinds of program that a survey covers.

#include <vector>

#include "property/generate.hpp"

namespace property {

/// The profiles and formats of one survey.
struct Field {
  std::vector<errbound::Profile> profiles;
  std::vector<Palette> palettes;
};

/// With ordinary dots, these profiles only repeat `cuda`.
inline Field wide_field() {
  Field field{errbound::profiles(), {Format::f64, Format::f32}};
  std::erase_if(field.profiles,
                [](const auto& profile) { return profile.name.starts_with("tensor-core"); });
  return field;
}

/// The profiles of a user's own make choices that no built-in one makes.
inline Field narrow_field() {
  Field field{errbound::profiles(), {}};
  errbound::Profile saturating = errbound::profile("cuda");
  errbound::Profile truncating = errbound::profile("ieee");
  errbound::Profile flushing = errbound::profile("ieee");
  saturating.name = "saturating";
  truncating.name = "truncating";
  flushing.name = "flushing";
  for (const errbound::FormatInfo& format : errbound::formats) {
    field.palettes.emplace_back(format.format, true);
    if (!is_narrow(format.format)) continue;
    saturating[format.format].overflow = errbound::Overflow::saturate;
    truncating[format.format].overflow = errbound::Overflow::infinite;
    truncating[format.format].conversions_may_truncate = true;
    flushing[format.format].overflow = errbound::Overflow::infinite;
    flushing[format.format].may_flush = format.format != Format::bf16;
  }
  flushing[Format::f32].may_flush = true;
  field.profiles.insert(field.profiles.end(), {saturating, truncating, flushing});
  // Most narrow data are computed on in f32.
  field.palettes.insert(field.palettes.end(), 2, {Format::f32, true});
  return field;
}

inline Program any_expression(const errbound::Profile&, Palette palette, Random& random) {
  return random_expression(palette, random);
}

inline Program any_sum(const errbound::Profile&, Palette palette, Random& random) {
  return random_sum(palette, random_order_kind(random), random);
}

inline Program any_call(const errbound::Profile& profile, Palette palette, Random& random) {
  Operation operation = random.among(errbound::operations);
  // A function that the platform lacks tells little, so it gets a second draw.
  if (profile[palette.compute][operation].limits.empty() && operation > Operation::erf)
    operation = random.among(errbound::operations);
  return random_call(palette, operation, profile[palette.compute][operation], random);
}

inline Program any_conversions(const errbound::Profile&, Palette palette, Random& random) {
  return random_conversions(palette, random);
}

}  // namespace property
