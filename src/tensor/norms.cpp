// Layer and RMS norms. The rule for Welford's moments is in rules/norm.hpp.

#include <algorithm>
#include <cmath>

#include <errbound/number/norm.hpp>

#include "rules/norm.hpp"
#include "tensor/operations.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/norms.cpp"
#include <hwy/foreach_target.h>

#include "tensor/row_values-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

struct NormPlan {
  std::size_t length;
  Order order;
  Set<double> eps;
  double eps_reference;
  bool subtracts_mean;
  bool folds;                  ///< Also Welford's moments, and x a + b.
  bool adds;                   ///< A beta follows.
  bool gives_moments = false;  ///< A row of the result is then the mean and the variance.
};

/// (x - mean) / sqrt(variance + eps), times gamma if there is a second operand.
template <bool IsWide>
class Norming : public RowReader {
 public:
  Norming(const Node& node, Run::Record& record, const NormPlan& plan)
      : RowReader(plan.gives_moments ? 2 : plan.length, closed_planes),
        node_(node),
        plan_(plan),
        model_(node.model()),
        with_band_(record.with_band),
        size_(static_cast<double>(plan.length)),
        product_(product_error(node.context())),
        range_(info(node.context().operand())),
        lost_(std::max(model_.underflow, range_.format == node.held ? 0 : range_.smallest_normal)),
        cursor_(*node.operands.front(), record),
        surveyor_(model_, plan.order, plan.length),
        search_(plan.length, node.operands.front()->size),
        x_(plan.length),
        gamma_(plan.length),
        squares_(plan.length) {
    if (node.operands.size() == 1) return;
    Cursor gamma(*node.operands.back(), record);
    gamma_.read(gamma, 0, plan.length, plan.length, model_.flush_below);
  }

 private:
  HWY_INLINE static Lanes radius_of(const Reaching& x) {
    return max(x.above, x.below) + (IsWide ? 0 : abs(x.value.low));
  }

  /// Claim: the values' mean lies within their mean radius of the references', and their deviation
  /// within the radii's RMS. Around another mean, the variance grows by the distance squared.
  void summarise(std::size_t row) {
    row_ = row;
    x_.read(cursor_, row * plan_.length, plan_.length, node_.operands.front()->size,
            model_.flush_below);
    Pair total{0, 0};
    Lanes sizes = 0;
    Lanes radii = 0;
    Lanes squared_radii = 0;
    Lanes widest = 0;
    for (std::size_t i = 0; i < plan_.length; i += lanes) {
      const Mask counts = before(plan_.length, i);
      const Reaching x = x_.at(i);
      total = plus<IsWide>(total, where(counts, x.value, {0, 0}));
      sizes += where(counts, abs(x.value.high));
      if (x_.is_plain) continue;
      const Lanes radius = where(counts, radius_of(x));
      radii += radius;
      squared_radii += radius * radius;
      widest = max(widest, radius);
    }
    const DoubleDouble sum = total_of(total);
    mean_ = plan_.subtracts_mean ? sum / DoubleDouble{size_} : DoubleDouble();
    Pair squares{0, 0};
    Lanes farthest = 0;
    for (std::size_t i = 0; i < plan_.length; i += lanes) {
      const Pair centred =
          where(before(plan_.length, i), plus<IsWide>(x_.at(i).value, -in_lanes(mean_)), {0, 0});
      const Pair square = times<IsWide>(centred, centred);
      squares = plus<IsWide>(squares, square);
      farthest = max(farthest, abs(centred.high));
      store(square.high, &squares_[i]);
    }
    variance_ = total_of(squares) / DoubleDouble{size_};
    const DoubleDouble shifted = variance_ + DoubleDouble{plan_.eps_reference};
    const DoubleDouble guess{1 / std::sqrt(shifted.high)};
    scale_ = guess + guess * (DoubleDouble{1} + -(shifted * guess * guess)) * DoubleDouble{0.5};

    const Upper host = host_error<IsWide> * (size_ + 16);
    const Upper all_sizes = real_sum(total_of(sizes), plan_.length + 16);
    const Upper all_radii = real_sum(total_of(radii), plan_.length + 16) + host * all_sizes;
    const double deviation = std::sqrt(variance_.high);
    RowSummary summary{plan_.length,
                       depth_of(plan_.order, plan_.length),
                       std::fabs(mean_.high) * padding,
                       deviation,
                       0,
                       0};
    const Upper of_host = host * (all_sizes.over(size_) + deviation) + 0x1p-500;
    const Upper inherited =
        Upper(std::sqrt(real_sum(total_of(squared_radii), plan_.length + 16).over(size_).value())) +
        of_host;
    summary.radius = inherited + Upper(deviation) * 0x1p-52;
    summary.farthest = Upper(largest_of(farthest)) + largest_of(widest) + of_host;
    largest_ = (summary.mean + summary.farthest).value();
    everywhere_.reset();
    moments_.fill(explained(model_, Set<double>::anything(x_.flags)));
    is_bounded_ = x_.flags == 0 && (summary.radius + largest_).value() < largest_ordinary;
    if (is_bounded_) {
      bound_moments(summary, inherited, sum, all_sizes, all_radii);
    } else if (model_.overflow == Overflow::infinite &&
               (x_.has_only_nan || (plan_.subtracts_mean && has_infinity()))) {
      // After an infinity, every algorithm gives NaN.
      everywhere_ = explained(model_, Set<double>::only_nan(x_.flags));
    }
    if (with_band_) find_shared_errors();
  }

  bool has_infinity() const {
    for (std::size_t i = 0; i < plan_.length; i += lanes) {
      const Reaching x = x_.at(i);
      if (any(before(plan_.length, i) && abs(x.value.high) == infinity && x.above == 0 &&
              x.below == 0))
        return true;
    }
    return false;
  }

  void bound_moments(const RowSummary& row, Upper inherited, DoubleDouble sum, Upper sizes,
                     Upper radii) {
    const Set<double> count = literal_set<double>(model_, nearest(literal(plan_.length)));
    const auto average = [&](const Set<double>& total) {
      return divided(model_, detail::read(model_, total), count);
    };
    Upper mean_error = 0;
    if (plan_.subtracts_mean) {
      const auto side = [&](double total) {
        return (Upper((sizes.value() + total) / 2) + sizes * 0x1p-51 + radii).value();
      };
      const Set<double> mean =
          average(closed_sum(node_, plan_.order, plan_.length, plan_.length, sum,
                             {-radii.value(), radii.value()}, side(sum.high), side(-sum.high)));
      mean_error = mean.is_finite() ? Upper(std::max(mean.hi - mean_.high - mean_.low,
                                                     mean_.high - mean.lo + mean_.low)) +
                                          std::fabs(mean_.low) * 0x1p-50
                                    : Upper(infinity);
    }
    // Each square meets a subtraction twice, and a product.
    const Upper relative =
        growth((Upper(plan_.subtracts_mean ? 2 : 0) * model_.operation.unit + product_).value());
    const Upper radius = inherited + (plan_.subtracts_mean ? 2 * lost_ : 0);
    const Upper off = plan_.subtracts_mean ? mean_error + inherited : 0;
    const Upper below =
        (relative * variance_.high + radius * row.deviation * 2 + lost_) * size_ * padding;
    const Upper above = (below + (radius * radius + off * off) * size_) * (relative + 1);
    const DoubleDouble squares = variance_ * DoubleDouble{size_};
    const double highest = (above + squares.high).value() * padding;
    Set<double> variance = average(closed_sum(
        node_, plan_.order, plan_.length, std::max<std::size_t>(plan_.length, 3), squares,
        {-std::min(below.value(), squares.high * padding), above.value()}, highest, 0));
    if (plan_.folds) {
      const MomentErrors welford = moment_errors(model_, row);
      mean_error = larger_of(mean_error, welford.mean);
      variance = detail::hull(variance,
                              Set<double>{welford.least_variance, welford.most_variance.value()});
    }
    mean_error_ = mean_error.value();
    if (mean_error.is_finite() && std::max(highest, largest_) <= range_.largest) {
      const double reach = (mean_error + std::fabs(mean_.low)).value();
      moments_ = {
          {{detail::sum_down(mean_.high, -reach), detail::sum_up(mean_.high, reach)}, variance}};
    }
    const Set<double> shifted = added(model_, variance, plan_.eps);
    is_bounded_ = shifted.is_finite() && shifted.lo > model_.flush_below &&
                  mean_error.is_finite() && std::max(highest, largest_) <= range_.largest;
    if (!is_bounded_) return;
    const Set<double> deviations{std::sqrt(shifted.lo) / 2, std::sqrt(shifted.hi) * 2};
    const auto by_root = error_of(model_, Operation::sqrt, shifted);
    const auto direct = error_of(model_, Operation::rsqrt, shifted);
    const auto inverse = error_of(model_, Operation::reciprocal, deviations);
    is_bounded_ = by_root && direct && inverse && model_.limits_hold(Operation::rsqrt) &&
                  by_root->relative < 0.25 &&
                  by_root->absolute + direct->absolute + inverse->absolute == 0;
    if (!is_bounded_) return;
    deviations_ = deviations;
    by_root_ = Upper(by_root->relative).over(1 - by_root->relative * padding).value();
    by_inverse_ = growth(larger_of(Upper(direct->relative) + product_,
                                   Upper(by_root_) + inverse->relative + product_)
                             .value());
    const double highest_scale = detail::quotient_up(1.0, detail::below(nearest_sqrt(shifted.lo)));
    const double least_scale = -detail::quotient_up(-1.0, detail::above(nearest_sqrt(shifted.hi)));
    scale_error_ =
        std::max(highest_scale - scale_.high - scale_.low, scale_.high - least_scale + scale_.low) *
        padding;
  }

  void find_shared_errors() {
    const std::span<const double> values(x_.high.data(), plan_.length);
    const std::span<const double> squares(squares_.data(), plan_.length);
    Moments of_values{0, 0, 0};
    Moments of_squares{0, 0, 0};
    for (std::size_t i = 0; i < plan_.length && !x_.is_plain; i += lanes) {
      const Moments own = where(before(plan_.length, i), x_.errors_at(i));
      of_values = of_values + own;
      of_squares = of_squares +
                   own * (2 * where(before(plan_.length, i), load(&x_.high[i]) - mean_.high)) +
                   Moments{own.variance * own.variance * size_, 0, 0};
    }
    const auto average = [&](std::span<const double> terms, Moments inherited,
                             std::uint64_t roundings, double result) HWY_ATTR {
      const Survey survey = surveyor_.survey(terms);
      const bool searches = surveyor_.may_resonate(survey) && search_.is_due(row_);
      const Moments all =
          Moments{total_of(inherited.variance), total_of(inherited.common), 0} +
          products_errors(model_, roundings, survey.walk.total, survey.squares, survey.sizes);
      const Moments sum =
          inherited_errors(all, survey.walk.total, survey.squares) +
          surveyor_.additions(terms, survey, searches ? search_.in(model_, terms) : Resonance());
      return sum * (1 / size_) +
             approximation_of(model_, result, limit_at(model_, Operation::divide, size_, result));
    };
    const double welford =
        moment_noise(plan_.folds ? model_.format.epsilon : 0, mean_.high, variance_.high,
                     plan_.length, [&](auto i) { return values[i]; });
    of_mean_ = {0, 0, 0};
    if (plan_.subtracts_mean) {
      const Moments own = average(values, of_values, 0, mean_.high) + noise_of(welford) +
                          noise_of(folding_noise() * mean_.high);
      of_mean_ = {own.variance,
                  x_.is_plain ? sqrt(own.variance)
                              : total_of(of_values.common) / size_ + sqrt(own.variance),
                  own.bias};
    }
    const double shifted = variance_.high + plan_.eps_reference;
    of_variance_ = average(squares, of_squares, plan_.subtracts_mean ? 5 : 1, variance_.high) +
                   noise_of(welford * std::sqrt(variance_.high));
    Moments of_variance = of_variance_ + rounding_of(model_, shifted) +
                          noise_of(mean_square(of_mean_) + (plan_.eps.hi - plan_.eps.lo) / 2);
    // Beside a pole, errors have no typical size.
    of_variance.variance =
        where(plausible_error(of_variance) < shifted, of_variance.variance, not_a_number);
    const double root = std::sqrt(shifted);
    const Moments by_root =
        approximation_of(model_, root, limit_at(model_, Operation::sqrt, shifted, root)) *
            (1 / root) +
        approximation_of(model_, scale_.high,
                         limit_at(model_, Operation::reciprocal, root, scale_.high)) *
            root;
    const Moments direct =
        approximation_of(model_, scale_.high,
                         limit_at(model_, Operation::rsqrt, shifted, scale_.high)) *
        root;
    const Moments relative =
        of_variance * (0.5 / shifted) + where(direct.variance < by_root.variance, by_root, direct);
    of_scale_ = {relative.variance, sqrt(relative.variance), relative.bias};
  }

  double folding_noise() const {
    return plan_.folds ? rounding_noise(model_, plan_.adds ? 2 : 1) : 0;
  }

  void fill_moments(std::size_t column, std::size_t count, const Planes<double*>& out) const {
    for (std::size_t i = 0; i < count; ++i) {
      const bool is_mean = column + i == 0;
      const Moments errors = is_mean ? of_mean_ : of_variance_ + noise_of(mean_square(of_mean_));
      if (with_band_) store(errors, out, i);
      tuned::put(out, i, moments_[column + i], is_mean ? mean_ : variance_);
    }
  }

  /// Claim: whichever way the three factors are multiplied, each result is one relative rounding,
  /// and its underflow is enlarged by the factors that follow. In x a - mean a + beta, x and the
  /// mean each meet a product, and an addition before they cancel.
  void fill(std::size_t row, std::size_t column, std::size_t count,
            const Planes<double*>& out) override {
    if (row != row_) summarise(row);
    if (plan_.gives_moments) return fill_moments(column, count, out);
    if (everywhere_) return fill_with(*everywhere_, count, out);
    const bool has_gamma = node_.operands.size() > 1;
    const double u = model_.operation.unit;
    const double folded = plan_.folds ? growth(product_ + (plan_.adds ? u : 0) * padding) : 0;
    const double subtracted = plan_.subtracts_mean ? u : 0;
    const double by_gamma = has_gamma ? product_ : 0;
    const double off =
        mean_error_ + (std::fabs(mean_.high) + mean_error_) *
                          (folded + host_error<IsWide>)+(plan_.subtracts_mean ? 2 * lost_ : 0);
    const double highest_scale = scale_.high + scale_error_;
    const double noise = range_.format == node_.held ? 0 : range_.epsilon;
    for (std::size_t i = 0; i < count; i += lanes) {
      const Reaching x = x_.at(column + i);
      const Reaching gamma = has_gamma ? gamma_.at(column + i) : Reaching{{1, 0}, 0, 0};
      const Pair centred = plus<IsWide>(x.value, -in_lanes(mean_));
      const Pair normalised = times<IsWide>(centred, in_lanes(scale_));
      const Pair y = has_gamma ? times<IsWide>(normalised, gamma.value) : normalised;
      const Lanes radius = radius_of(x);
      const Lanes moved =
          radius + off + (abs(x.value.high) + radius) * (folded + host_error<IsWide>);
      const Lanes error = moved + (abs(centred.high) + moved) * subtracted;
      const Lanes size = abs(centred.high) + error;
      const Lanes factor = abs(gamma.value.high) + radius_of(gamma);
      const Lanes least =
          min(max(abs(centred.high) - error, 0) * min(abs(gamma.value.high) - radius_of(gamma), 1),
              deviations_.lo);
      const Allowance direct =
          allowance_of(model_, Operation::divide,
                       {max(least, 0), max(max(size, 1) * max(factor, 1), deviations_.hi)});
      const Lanes first = max(by_inverse_, (1 + by_root_) * max(direct.relative, u) + by_root_);
      const Lanes relative = first + by_gamma * (1 + first) + host_error<IsWide>;
      const Lanes lost =
          (lost_ + direct.absolute + direct.relative * model_.format.smallest_normal) *
          (6 + 2 * factor + highest_scale + size);
      const Lanes reach =
          padded(factor * (error * highest_scale + abs(centred.high) * scale_error_ +
                           size * highest_scale * relative) +
                 radius_of(gamma) * abs(normalised.high) +
                 where((size > 0 && factor > 0) || direct.absolute > 0, lost));
      put(out, i, ends_of<IsWide>({y, reach, reach}), y);
      const Lanes peak = (plan_.folds ? 2 * largest_ : max(size, 1)) *
                         std::max(highest_scale, 1.0) * max(factor, 1);
      const Mask is_bounded = all_lanes(is_bounded_ && (gamma_.flags & flag::nan) == 0) &&
                              direct.is_known &&
                              max(peak, highest_scale * factor) + reach <= range_.largest / 2;
      for_each_in(!is_bounded, i, count, [&](std::size_t j) {
        tuned::put(out, j, explained(model_, Set<double>::anything(x_.flags | gamma_.flags)),
                   {out.reference[j], out.low[j]});
      });
      if (!with_band_) continue;
      Moments errors = x_.errors_at(column + i) + of_mean_ * -1 +
                       noise_of(folding_noise() * x.value.high) + rounding_of(model_, centred.high);
      const Lanes limit = limit_share * direct.relative * normalised.high;
      errors = errors * scale_.high + of_scale_ * normalised.high +
               rounding_of(model_, normalised.high) + noise_of(limit) +
               noise_of(noise * normalised.high);
      if (has_gamma)
        errors = errors * gamma.value.high + gamma_.errors_at(column + i) * normalised.high +
                 rounding_of(model_, y.high);
      put(out, i, model_, errors);
    }
  }

  const Node& node_;
  const NormPlan& plan_;
  const Model& model_;
  bool with_band_;
  double size_;
  double product_;
  const FormatInfo& range_;  ///< Of factors.
  double lost_;              ///< To one underflow.
  Cursor cursor_;
  Surveyor surveyor_;
  ResonanceSearch search_;
  RowValues x_;
  RowValues gamma_;
  Buffer<double> squares_;

  // Of the row at hand.
  std::size_t row_ = ~std::size_t{0};
  std::optional<Set<double>> everywhere_;
  bool is_bounded_ = false;
  DoubleDouble mean_;
  DoubleDouble variance_;
  DoubleDouble scale_;  ///< 1 / sqrt(variance + eps).
  double largest_ = 0;
  double mean_error_ = 0;
  double scale_error_ = 0;
  Set<double> deviations_;
  double by_root_ = 0;     ///< The relative error of 1 / sqrt, by the root's alone.
  double by_inverse_ = 0;  ///< That of a product with any reciprocal of it.
  std::array<Set<double>, 2> moments_;
  Moments of_mean_;
  Moments of_variance_;
  Moments of_scale_;  ///< As a share of it.
};

Handle norm_node(const Handle& x, const Norm& norm, Order order, bool gives_moments) {
  const Bound eps = ScalarRules::bound(x->target, norm.eps);
  const bool folds = norm.subtracts_mean && norm.any_algorithm && order != Order::compensated();
  const NormPlan plan{norm.length,
                      order,
                      {eps.lo, eps.hi, eps.may_be_nan ? flag::nan : 0},
                      eps.reference,
                      norm.subtracts_mean,
                      folds,
                      norm.beta != nullptr,
                      gives_moments};
  const std::vector operands{closed(x), norm.gamma ? closed(norm.gamma) : nullptr};
  const Handle node = x->is_wide() ? node_read_by<Norming<true>>(operands, plan)
                                   : node_read_by<Norming<false>>(operands, plan);
  const std::size_t each = gives_moments ? 2 : norm.length;
  node->size = x->size / norm.length * each;
  node->share =
      rows_in_a_share(*x, norm.length, ResonanceSearch(norm.length, x->size).period()) * each;
  node->is_local = false;
  node->terms_each = gives_moments ? norm.length : terms_of_a_function;
  if (norm.gamma) node->keeps.back() = !norm.gamma->is_local;
  if (!norm.beta) return finished(node);
  const Handle beta = folds ? loosened(norm.beta, 1) : norm.beta;
  return gathered(finished(node),
                  rearranged(beta, {{{x->size / norm.length, 0}, {norm.length, 1}}}));
}

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::detail::tuned {

HWY_EXPORT(norm_node);

Handle normalised(const Handle& x, const Norm& norm, Order order) {
  // This throws if no such sum has the order.
  depth_of(order, norm.length);
  return HWY_DYNAMIC_DISPATCH(norm_node)(x, norm, order, false);
}

Handle moments(const Handle& x, std::size_t length, Order order) {
  depth_of(order, length);
  return HWY_DYNAMIC_DISPATCH(norm_node)(x, {length, Scalar()}, order, true);
}

}  // namespace errbound::detail::tuned
#endif
