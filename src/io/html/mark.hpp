#pragma once

// How one element stands to a tolerance, and the shades that show it.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>

#include <errbound/verify/compare.hpp>

#include "io/html/page.hpp"

namespace errbound::detail::html {

/// From the best to the worst.
enum class Standing : std::uint8_t {
  exact,
  inside,
  special,   ///< A NaN or an infinity that is allowed.
  unjudged,  ///< The tolerance is infinite.
  outside,
  not_finite,
};

struct Mark {
  Standing standing = Standing::exact;
  double share = 0;  ///< The error over the tolerance. It may be infinite, but not NaN.

  bool is_bad() const { return standing >= Standing::outside; }
  bool is_measured() const { return standing == Standing::inside || standing == Standing::outside; }
  bool is_worse_than(const Mark& other) const {
    return std::tie(standing, share) > std::tie(other.standing, other.share);
  }
};

Mark proven_mark(const Observed& got, const Bound& bound);
Mark typical_mark(const Observed& got, const Output& output, std::size_t index);

/// "37%" or "12×".
std::string share_text(double share);
std::string describe(Basis basis, const Mark& mark);

/// The marks of one standing, up to a share.
struct Shade {
  Standing standing;
  double most;
  std::string_view css_class;
};

inline constexpr double any_share = HUGE_VAL;
inline constexpr std::array<Shade, 12> shades{{
    {Standing::exact, any_share, "exact"},
    {Standing::inside, 0.001, "in1"},
    {Standing::inside, 0.01, "in2"},
    {Standing::inside, 0.1, "in3"},
    {Standing::inside, 0.5, "in4"},
    {Standing::inside, any_share, "in5"},
    {Standing::special, any_share, "special"},
    {Standing::unjudged, any_share, "unjudged"},
    {Standing::outside, 10, "out1"},
    {Standing::outside, 1000, "out2"},
    {Standing::outside, any_share, "out3"},
    {Standing::not_finite, any_share, "not-finite"},
}};

/// An index into `shades`.
std::size_t shade_of(const Mark& mark);
std::string shade_text(Basis basis, std::size_t shade);

/// The upper ends of the histogram's bins: three for each decade, and one more at either end.
inline constexpr std::array<double, 26> bin_ends{
    1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1,
    2,    5,    10,   20,   50,   100,  200,  500,  1e3,  2e3, 5e3, 1e4, any_share};
inline constexpr std::size_t inside_bins = 13;

/// Of a measured mark. Its standing decides the side, whatever rounding did to its share.
std::size_t bin_of(const Mark& mark);

}  // namespace errbound::detail::html
