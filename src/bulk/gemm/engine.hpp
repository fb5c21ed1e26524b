#pragma once

// The template's own rules and number types, for one value or one element at a time. They hold in
// the running session.

#include <optional>

#include "bulk/gemm/factors.hpp"
#include "number/setting.hpp"
#include "rules/double_double.hpp"
#include "rules/set.hpp"

namespace errbound::bulk::gemm {

using Range = detail::Set<double>;

/// The compute format of the running session.
inline constexpr detail::Target declared{Format::f64, true, Rounding::nearest};

bool uses_tensor_cores(const detail::Context& context);

/// The narrowest format to which the factors may be cut, unless that changes no stored value.
std::optional<Format> cut_format(const detail::Context& context);

/// What a stored value may be as a factor of a dot product.
Range factor_range(double stored);

/// alpha or beta, which stands for its written and its rounded value.
struct Scalar {
  explicit Scalar(double given);

  double written;
  detail::FastEnclosure value;
  Range range;
  double reference;
};

/// beta c.
struct Addend {
  Range range = Range::point(0);
  detail::DoubleDouble reference{};
};
Addend addend_of(const Scalar& beta, double c);
/// What the accumulator may start from, if alpha meets the total.
Range addend_over_alpha(const Range& addend, const Scalar& alpha);

/// The template's results for one element. They take as long as the template does.
Bound bound_by_template(const Factors& factors, Place at, Format output, detail::Flags& flags);
Band band_by_template(const Factors& factors, Place at, Format output);

}  // namespace errbound::bulk::gemm
