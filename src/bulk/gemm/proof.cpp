// Closes each element's sum from its totals. Where that could be unsound, or wider than the
// template's bound by 5%, the template bounds that element.

#include "bulk/gemm/proof.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <optional>
#include <utility>

#include <errbound/number/sum.hpp>

#include "bulk/gemm/charges.hpp"

namespace errbound::bulk::gemm {
namespace {

using detail::DoubleDouble;

/// The share of a radius that the template might not have. The mass may be 0.5% too large besides,
/// and the count 0.4%.
constexpr double most_doubt = 0.038;
constexpr std::size_t terms_per_uncertain_one = 256;

/// As sum_up, for a finite sum, but without a branch on the residual.
double added_upward(double a, double b) {
  const double sum = a + b;
  const double from_b = sum - a;
  const double residual = (a - (sum - from_b)) + (b - from_b);
  const auto bits = std::bit_cast<std::int64_t>(sum);
  return std::bit_cast<double>(bits + static_cast<std::int64_t>(residual > 0) * ((bits >> 63) | 1));
}

Range around(DoubleDouble centre, Upper under, Upper over) {
  const double low = std::fabs(centre.low);
  // Each padding is of a sum with one rounding, whose size is at most the margin plus `low`.
  const auto offset = [low](Upper margin, double own) {
    return margin.value() + own + (margin.value() + low) * 0x1p-51;
  };
  return {-added_upward(-centre.high, offset(under, -centre.low)),
          added_upward(centre.high, offset(over, centre.low))};
}

/// How far a range reaches above a number.
Upper excess(const Range& range, DoubleDouble x) {
  if (range.hi == x.high && x.low == 0) return 0;
  return std::max(detail::sum_up(detail::sum_up(range.hi, -x.high), -x.low), 0.0);
}

struct Enclosed {
  Range range;
  double reference;
};

class Closer {
 public:
  Closer(const Factors& factors, const Totals& totals, Format output)
      : factors_(factors),
        problem_(factors.problem),
        totals_(totals),
        model_(context_.model),
        output_(output),
        with_cores_(uses_tensor_cores(context_)),
        bare_charges_(context_, problem_.k, false),
        seeded_charges_(context_, problem_.k, true),
        flush_below_(model_.flush_below),
        exact_bits_(model_.format.precision) {
    for (const Format format : {context_.storage, context_.operand(), context_.format()}) {
      flush_below_ = std::max(flush_below_, context_.setting.conversion(format).flush_below);
      lift_ = std::max(lift_, info(format).smallest_normal);
    }
    if (!with_cores_) return;
    for (const TensorCore& core : context_.setting.platform->tensor_cores) {
      exact_bits_ = std::min({exact_bits_, core.fraction_bits, core.result_bits});
    }
  }

  Bound bound(Place at) {
    const std::optional<Enclosed> found = enclose(at);
    if (!found) return bound_by_template(factors_, at, output_, flags_);
    Range range = found->range;
    if (output_ != context_.format()) {
      const detail::Setting& setting = context_.setting;
      range = converted(setting.conversion(output_), setting.conversion(context_.format()), range);
      flags_ |= range.flags;
    }
    return {found->reference, range.lo + 0.0, range.hi + 0.0, range.may_be_nan()};
  }

  detail::Flags flags() const { return flags_; }
  /// Of the sums that the template did not see.
  std::size_t longest_sum() const { return longest_sum_; }

 private:
  std::optional<Enclosed> enclose(Place at) {
    const double largest = std::max(totals_.row(at).largest, totals_.column(at).largest);
    if (!factors_.is_regular(at) || !(largest <= model_.format.largest)) return std::nullopt;
    std::size_t count = factors_.most_terms(at);
    if (factors_.uncertain_terms(at) * terms_per_uncertain_one > count) count = factors_.count(at);
    const Addend addend = problem_.adds() ? addend_at(at) : Addend{};
    if (count == 0 && addend.range.is(0) && addend.reference.high == 0) {
      return Enclosed{addend.range, 0};
    }
    if (count < 3 || !addend.range.is_finite()) return std::nullopt;
    const std::size_t others = addend.range.is(0) ? 0 : 1;
    const Sums sums = totals_.at(at, count);
    if (with_cores_ && !(lifted(at) <= std::max(sums.positive.value(), sums.negative.value()))) {
      return std::nullopt;
    }
    const std::optional<Enclosed> found = problem_.alpha == 1
                                              ? plain(at, sums, addend, count, others)
                                              : scaled(at, sums, addend, count, others);
    if (found && count + others > longest_sum_) {
      longest_sum_ = std::max(longest_sum_, factors_.count(at) + others);
    }
    return found;
  }

  Addend addend_at(Place at) const {
    const double c = problem_.c[at.index];
    const bool is_copied = c == 0 || std::fabs(c) >= std::max(lift_, flush_below_);
    if (problem_.beta == 1 && is_copied) return {Range::point(c), {c}};
    return addend_of(beta_, c);
  }

  /// At least any product that tensor cores lift, with room for the roundings of a scaled factor.
  /// The other products are at most the larger total.
  double lifted(Place at) const {
    const auto lift_of = [this](const Line& line) {
      // Only cutting lowers a value to 0, and its range then still has the value.
      return line.smallest < lift_ ? lift_ : info(Format::f32).smallest_normal;
    };
    const double a = lift_of(factors_.rows[at.row]) * std::max(totals_.column(at).largest, lift_);
    const double b =
        lift_of(factors_.columns[at.column]) * std::max(totals_.row(at).largest, lift_);
    return std::max(a, b) * (1 + 0x1p-6);
  }

  /// Whether the format holds every product that does not underflow.
  bool multiplies_exactly(Place at) const {
    return !totals_.row(at).is_cut && !totals_.column(at).is_cut &&
           factors_.rows[at.row].width() + factors_.columns[at.column].width() <=
               model_.format.precision;
  }

  /// What one product may lose besides its relative error. Claim: a flushed factor loses less than
  /// the threshold times its partner, and a product that underflows less than the smallest normal
  /// number.
  Upper underflow(Place at) const {
    const Line& a = factors_.rows[at.row];
    const Line& b = factors_.columns[at.column];
    Upper loss;
    if (a.smallest < flush_below_) loss += Upper(flush_below_) * totals_.column(at).largest;
    if (b.smallest < flush_below_) loss += Upper(flush_below_) * totals_.row(at).largest;
    const bool is_cut = totals_.row(at).is_cut || totals_.column(at).is_cut;
    if (is_cut || a.smallest * b.smallest <= model_.format.smallest_normal) {
      loss += std::max(model_.operation.tiny, model_.flush_below);
    }
    return loss;
  }

  /// The exponent of the finest grid on which terms with this total could add exactly.
  int exact_grain(double total) const {
    const auto below = std::bit_cast<std::int64_t>(total) - 1;
    return static_cast<int>(below >> 52) - 1022 - exact_bits_;
  }

  /// The grain of the real products, or any number below `least` if it is below that.
  int grain_at(Place at, int least) const {
    const Line& a = factors_.rows[at.row];
    const Line& b = factors_.columns[at.column];
    if (a.grain + b.grain >= least) return a.grain + b.grain;
    const double partner = factors_.columns.values_of(at.column)[a.finest];
    if (partner != 0 && a.grain + grain_of(partner) < least) return least - 1;
    int grain = -detail::no_grain;
    factors_.all_terms(at, [&](double x, double y) {
      grain = std::min(grain, grain_of(x) + grain_of(y));
      return grain >= least;
    });
    return grain;
  }

  /// Claim: if all terms are multiples of a step on which they add exactly, so is the result. The
  /// reference is within a quarter step of it, and its high part within half a step.
  std::optional<Enclosed> exact(Place at, const Sums& sums, int grain) const {
    const double total = std::max(sums.positive.value(), sums.negative.value());
    const int needed = exact_grain(total);
    if (grain < needed || totals_.row(at).is_cut || totals_.column(at).is_cut) return std::nullopt;
    const double step = std::ldexp(1.0, needed);
    const bool may_flush = std::min(factors_.rows[at.row].smallest,
                                    factors_.columns[at.column].smallest) < flush_below_;
    if (may_flush || step < model_.format.smallest_normal || total > model_.format.largest ||
        !(sums.error.value() < step / 4)) {
      return std::nullopt;
    }
    const double result = std::nearbyint(sums.reference.high / step) * step;
    return Enclosed{Range::point(result), result};
  }

  /// Adding two double-doubles errs by less than 2^-104 of their sizes, and multiplying by 2^-103
  /// (Joldes, Muller and Popescu), short of underflow.
  static Upper joining_error(Upper sizes) { return sizes * 0x1p-100 + detail::least_normal_double; }

  static void add(Sums& sums, const Addend& addend) {
    sums.positive += std::max(addend.range.hi, 0.0);
    sums.negative += std::max(-addend.range.lo, 0.0);
    const Upper error =
        joining_error(Upper::size_of(sums.reference.high) + Upper::size_of(addend.reference.high));
    sums.reference = sums.reference + addend.reference;
    sums.error += error;
    sums.over += excess(addend.range, addend.reference) + error;
    sums.under += excess(-addend.range, -addend.reference) + error;
  }

  /// Each product errs by at most this share of its size, and all by `loss` besides.
  static void round_products(Sums& sums, Upper share, Upper loss) {
    const Upper error = share * (sums.positive + sums.negative) + loss;
    sums.over += error;
    sums.under += error;
    sums.positive += share * sums.positive + loss;
    sums.negative += share * sums.negative + loss;
  }

  /// The totals of what rounding may add to each product and take from it, as `highest_rounding`
  /// gives them. In a short or shallow sum they are much of the bound. The factors have at most 24
  /// bits and nothing underflows, so only the totals are rounded here.
  std::pair<Upper, Upper> roundings_of_products(Place at) const {
    const std::uint64_t kept = ~std::uint64_t{0} << (53 - model_.format.precision);
    const double unit = model_.operation.unit;
    double over = 0;
    double under = 0;
    factors_.all_terms(at, [&](double a, double b) {
      const double product = a * b;
      const auto bits = std::bit_cast<std::uint64_t>(product);
      const double inner = std::bit_cast<double>(bits & kept);
      const double outer = std::bit_cast<double>((bits + ~kept) & kept);
      const double most = detail::binade(product) * unit;
      over += std::min(std::max(inner, outer) - product, most);
      under += std::min(product - std::min(inner, outer), most);
      return true;
    });
    return {detail::real_sum(over, problem_.k), detail::real_sum(under, problem_.k)};
  }

  bool may_overflow(const Charge& charge, const Sums& sums) const {
    return !(charge.reach(larger_of(sums.positive, sums.negative)) <= model_.format.largest);
  }

  /// The ends are doubles, so each may be a gap wider than the template's.
  bool is_sharp(double doubt, double radius, double reference) const {
    return context_.setting.declared.sums_as_trees ||
           doubt + std::fabs(reference) * 0x1p-52 <= most_doubt * radius;
  }

  std::optional<Enclosed> plain(Place at, Sums sums, const Addend& addend, std::size_t count,
                                std::size_t others) {
    const double mass = sums.positive.value() + sums.negative.value();
    const double share = multiplies_exactly(at) ? 0 : model_.operation.unit;
    const Upper loss = Upper(static_cast<double>(count)) * underflow(at);
    Sums rounded = sums;
    round_products(rounded, share, loss);
    if (problem_.adds()) {
      add(sums, addend);
      add(rounded, addend);
    }
    // The template may find the sum exact, with totals that are a little smaller.
    const int least = exact_grain(std::max(sums.positive.value(), sums.negative.value()) * 0.99);
    const int own_grain = others == 0 ? -detail::no_grain : detail::grain_of(addend.range);
    if (own_grain >= least) {
      const int grain = std::min(own_grain, grain_at(at, least));
      if (grain >= least) return exact(at, sums, grain);
    }
    const Charge& charge = (problem_.adds() ? seeded_charges_ : bare_charges_)[count + others];
    if (may_overflow(charge, rounded)) return std::nullopt;
    const Upper error = charge.error(rounded.positive, rounded.negative);
    const auto is_sharp_with = [&](double doubt) {
      const double radius = error.value() + std::max(rounded.over.value(), rounded.under.value());
      return is_sharp(sums.doubt + doubt, radius, sums.reference.high);
    };
    if (!is_sharp_with(share * mass + loss.value())) {
      if (loss.value() > 0 || context_.format() == Format::f64) return std::nullopt;
      const auto [over, under] = roundings_of_products(at);
      rounded.over = sums.over + over;
      rounded.under = sums.under + under;
      if (!is_sharp_with(0)) return std::nullopt;
    }
    Range range = around(sums.reference, rounded.under + error, rounded.over + error);
    if (range.lo < -charge.reach(rounded.negative) || range.hi > charge.reach(rounded.positive)) {
      range = within_reach(rounded, ordinary_charges_[count + others]);
      if (with_cores_) range = hull(range, within_reach(rounded, core_charges_[count + others]));
    }
    return Enclosed{range, sums.reference.high};
  }

  /// For a charge so large that the limit on partial sums is tighter.
  static Range within_reach(const Sums& sums, const Charge& charge) {
    const Upper error = charge.error(sums.positive, sums.negative);
    const Range range = around(sums.reference, sums.under + error, sums.over + error);
    return {std::max(range.lo, -charge.reach(sums.negative)),
            std::min(range.hi, charge.reach(sums.positive))};
  }

  /// The hull of the three formulas of scaled_dot.hpp, as radii. No factor is cut.
  std::optional<Enclosed> scaled(Place at, const Sums& sums, const Addend& addend,
                                 std::size_t count, std::size_t others) {
    const double alpha = alpha_.reference;
    const Upper size = std::fabs(alpha);
    const Upper unit = model_.operation.unit;
    const Upper normal = model_.format.smallest_normal;
    const Upper stretch = larger_of(size, Upper(1).over(size.value()));
    const Upper factors = Upper(1) + totals_.row(at).largest + totals_.column(at).largest;
    if ((Upper(2) * stretch * factors).value() > model_.format.largest) return std::nullopt;
    // Claim: in each formula, underflow and flushing cost a term less than this. A factor loses at
    // most 4 normal / min(alpha, 1), and the operations on their product 8 normal max(alpha, 1).
    const Upper loss = Upper(8 * static_cast<double>(count)) * normal * stretch * factors;
    const int product_roundings = multiplies_exactly(at) ? 0 : 1;
    const auto rounding = [&](Upper radius, Upper centre) {
      return radius + unit * (centre + radius) + normal;
    };
    const Upper alpha_error = larger_of(alpha_over_, alpha_under_);
    const auto scaling = [&](Upper radius, Upper centre) {
      return rounding(radius + alpha_error * (centre + radius), centre);
    };

    // alpha (a . b), and then the addend.
    Sums first = sums;
    round_products(first, growths_[product_roundings], loss);
    const Charge& bare = bare_charges_[count];
    const Upper product = size * Upper::size_of(sums.reference.high) * (1 + 0x1p-52);
    const Upper late =
        scaling(size * (first.over + bare.error(first.positive, first.negative)), product);

    // alpha on each term. Three of its roundings are at an unknown scale, and always count.
    Sums second{.reference = sums.reference * DoubleDouble{alpha},
                .over = size * sums.over + joining_error(product),
                .positive = size * (alpha > 0 ? sums.positive : sums.negative),
                .negative = size * (alpha > 0 ? sums.negative : sums.positive)};
    const Upper centring = joining_error(product);
    const int roundings = 4 + product_roundings;
    second.over += larger_of(alpha_over_ * second.positive + alpha_under_ * second.negative,
                             alpha_under_ * second.positive + alpha_over_ * second.negative);
    second.positive += alpha_error * second.positive;
    second.negative += alpha_error * second.negative;
    round_products(second, growths_[roundings], loss);
    second.under = second.over;
    add(second, addend);
    const Upper result = Upper::size_of(second.reference.high) * (1 + 0x1p-52);
    const Upper slack = centring + second.error;
    const Upper own =
        larger_of(excess(addend.range, addend.reference), excess(-addend.range, -addend.reference));
    const Charge& ordinary = ordinary_charges_[count + others];
    Upper radius = larger_of(
        others == 0 ? late + slack : rounding(late + own + slack, result),
        larger_of(second.over, second.under) + ordinary.error(second.positive, second.negative));

    // alpha on the total, which starts from addend / alpha. Each factor has one more rounding.
    Sums third = sums;
    round_products(third, growths_[3], loss);
    Upper start_error;
    if (others > 0) {
      const Range start = addend_over_alpha(addend.range, alpha_);
      if (!start.is_finite()) return std::nullopt;
      third.positive += std::max(start.hi, 0.0);
      third.negative += std::max(-start.lo, 0.0);
      const Range back = exact_product(start, Range::point(alpha));
      start_error = larger_of(excess(back, addend.reference), excess(-back, -addend.reference));
    }
    const Charge& seeded = seeded_charges_[count + others];
    const Upper total = size * (third.over + seeded.error(third.positive, third.negative));
    // The slices' sums underflow at most 2k times, and the roundings after that do not double it.
    const Upper slices = Upper(4 * static_cast<double>(problem_.k)) * normal;
    radius = larger_of(radius, scaling(total + start_error + slack, result) + slices);

    if (may_overflow(bare, first) || may_overflow(ordinary, second) ||
        may_overflow(seeded, third) ||
        !((larger_of(result, product) + Upper(2) * radius).value() <= model_.format.largest)) {
      return std::nullopt;
    }
    const double mass = size.value() * (sums.positive.value() + sums.negative.value());
    const double doubt = size.value() * (sums.doubt + loss.value()) + loss.value() +
                         slices.value() + alpha_error.value() * result.value() +
                         unit.value() * ((roundings - 3) * mass + result.value());
    if (!is_sharp(doubt, radius.value(), second.reference.high)) return std::nullopt;
    return Enclosed{around(second.reference, radius, radius), second.reference.high};
  }

  static std::array<double, 6> growths_of(const detail::Model& model) {
    std::array<double, 6> all{};
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i] = detail::growth(detail::product_up(static_cast<double>(i), model.operation.unit));
    }
    return all;
  }

  const Factors& factors_;
  const Problem& problem_;
  const Totals& totals_;
  const detail::Context context_{declared};
  const detail::Model& model_;
  Format output_;
  const Scalar alpha_{problem_.alpha};
  const Scalar beta_{problem_.beta};
  /// The shares of its reference by which alpha may lie above it, and below.
  Upper alpha_over_ = excess(alpha_.range, {alpha_.reference}).over(std::fabs(alpha_.reference));
  Upper alpha_under_ = excess(-alpha_.range, {-alpha_.reference}).over(std::fabs(alpha_.reference));
  bool with_cores_;
  Charges bare_charges_;
  Charges seeded_charges_;
  Charges ordinary_charges_{context_, problem_.k, problem_.adds() || problem_.alpha != 1,
                            Charge::Units::ordinary};
  Charges core_charges_{context_, problem_.k, problem_.adds(), Charge::Units::cores};
  std::array<double, 6> growths_ = growths_of(model_);  ///< Of that many roundings.
  double flush_below_;                                  ///< For a stored value, at any step.
  double lift_ = 0;                                     ///< Tensor cores lift no factor higher.
  int exact_bits_;
  detail::Flags flags_ = 0;
  std::size_t longest_sum_ = 0;
};

}  // namespace

bool can_prove(const Problem& problem) {
  if (problem.alpha == 1) return true;
  const detail::Context context(declared);
  const double size = std::fabs(problem.alpha);
  const double roundings = 2 * static_cast<double>(problem.k) * context.model.operation.unit;
  return 0x1p-60 <= size && size <= 0x1p60 && roundings <= 0.5 &&
         holds(context.format(), Format::f32) && context.operand() == context.format() &&
         !cut_format(context);
}

detail::Evaluation prove(const Factors& factors, const Totals& totals,
                         const detail::Setting& setting, Format output) {
  const Problem& problem = factors.problem;
  const Order order = detail::use_declared_order();
  // These throw the template's errors, if no such sum has the order.
  const bool is_scaled = problem.alpha != 1;
  depth_of(order, problem.k, problem.adds() && !is_scaled);
  if (is_scaled) depth_of(order, problem.k, true);

  std::atomic<detail::Flags> flags = 0;
  const auto close = [&](std::size_t first, std::span<Bound> bounds) {
    detail::in_default_modes([&] {
      Closer closer(factors, totals, output);
      for (std::size_t done = 0; done < bounds.size();) {
        Place at = factors.place_of(first + done);
        const std::size_t end = std::min(bounds.size(), done + problem.n - at.index % problem.n);
        for (; done < end; ++done, ++at.index, ++at.column) bounds[done] = closer.bound(at);
      }
      flags |= closer.flags();
      if (setting.order == Order::any()) detail::note_unordered_sum(closer.longest_sum());
    });
  };
  // Small pieces share out the elements that the template has to bound.
  const std::size_t piece = std::clamp<std::size_t>(
      problem.size() / 16, std::max<std::size_t>((1 << 20) / problem.k, 1), std::size_t{1} << 20);
  detail::Evaluation evaluation;
  detail::Gathered& gathered = evaluation.outputs.emplace_back();
  gathered.output.shape = {problem.size()};
  gathered.output.format = output;
  gathered.output.bounds =
      large_filled<Bound>(problem.size(), std::min(piece, huge_page / sizeof(Bound)), close);
  gathered.flags = flags;
  evaluation.findings = detail::Session::finish();
  return evaluation;
}

}  // namespace errbound::bulk::gemm
