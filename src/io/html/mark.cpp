#include "io/html/mark.hpp"

#include <algorithm>

#include <errbound/verify/text.hpp>
#include <errbound/verify/typicality.hpp>

namespace errbound::detail::html {
namespace {

Standing bad_standing(const Observed& got) {
  return got.value.is_finite() ? Standing::outside : Standing::not_finite;
}

std::string standing_text(Basis basis, Standing standing) {
  constexpr std::array<std::string_view, 6> proven{"exact",           "inside",  "allowed NaN or ∞",
                                                   "no finite bound", "outside", "wrong NaN or ∞"};
  constexpr std::array<std::string_view, 6> typical{"must be exact", "inside", "",
                                                    "no band",       "beyond", "NaN or ∞"};
  return std::string(
      (basis == Basis::proof ? proven : typical)[static_cast<std::size_t>(standing)]);
}

}  // namespace

Mark proven_mark(const Observed& got, const Bound& bound) {
  const bool outside = is_outside(got, bound);
  const double share = share_used(got, bound, outside).value();
  if (outside) return {bad_standing(got), share};
  if (is_exact(bound)) return {Standing::exact};
  if (!got.value.is_finite()) return {Standing::special};
  return {reach_of(bound).is_finite() ? Standing::inside : Standing::unjudged, share};
}

Mark typical_mark(const Observed& got, const Output& output, std::size_t index) {
  if (is_exact(output[index])) return {Standing::exact};
  if (!typical_reach(output, index).is_finite()) return {Standing::unjudged};
  if (is_allowed_special(got, output[index])) return {Standing::special};
  const double share = typical_share(got, output, index).value();
  return {share > 1 ? bad_standing(got) : Standing::inside, share};
}

std::string share_text(double share) {
  if (share <= 1) return number_text(100 * share, 3) + "%";
  if (share == any_share) return "∞";
  // Three digits would write 1000 with an exponent.
  const bool is_short = share >= 999.5 && share < 1e5;
  return (is_short ? std::to_string(std::lround(share)) : number_text(share, 3)) + "×";
}

std::string describe(Basis basis, const Mark& mark) {
  if (mark.standing == Standing::inside) return share_text(mark.share);
  const std::string standing = standing_text(basis, mark.standing);
  return mark.standing == Standing::outside ? standing + ": " + share_text(mark.share) : standing;
}

std::size_t shade_of(const Mark& mark) {
  std::size_t shade = 0;
  while (shades[shade].standing != mark.standing || mark.share > shades[shade].most) ++shade;
  return shade;
}

std::string shade_text(Basis basis, std::size_t shade) {
  const Shade& own = shades[shade];
  std::string standing = standing_text(basis, own.standing);
  if (own.standing == Standing::inside) return "up to " + share_text(std::min(own.most, 1.0));
  if (own.standing != Standing::outside) return standing;
  return own.most < any_share ? standing + ", up to " + share_text(own.most)
                              : standing + ", over " + share_text(shades[shade - 1].most);
}

std::size_t bin_of(const Mark& mark) {
  const auto bin = static_cast<std::size_t>(
      std::lower_bound(bin_ends.begin(), bin_ends.end(), mark.share) - bin_ends.begin());
  return mark.is_bad() ? std::max(bin, inside_bins) : std::min(bin, inside_bins - 1);
}

}  // namespace errbound::detail::html
