// The weights exp(x - maximum) of a row, for softmax, its logarithm and attention. The rule is in
// rules/softmax.hpp.

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <cmath>

#include <errbound/number/attention.hpp>

#include "rules/softmax.hpp"
#include "tensor/operations.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/weights.cpp"
#include <hwy/foreach_target.h>

#include "tensor/row_values-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

/// e^t within `exp_error`, or more.
HWY_INLINE Lanes exp_or_more(Lanes t) {
  return where(t <= -least_exponent,
               exp_of<false>({min(max(t, least_exponent), -least_exponent), 0}).high, infinity);
}

/// At least e^t - 1; see `growth`.
HWY_INLINE Lanes grown(Lanes t) {
  const Lanes near =
      where(t < 0, t * (1 + 0.5 * t) * (2 - padding), padded(t * (1 + t * (0.5 + t * 0.25))));
  if (HWY_LIKELY(!any(abs(t) > 1))) return near;
  return where(abs(t) > 1, padded(exp_or_more(t)) - 1, near);
}

/// A double whose last bit is set, and which is not below x.
HWY_INLINE Lanes made_odd(Lanes x) {
  return (x + (abs(x) * 0x1p-51 + 0x1p-1070)) | std::numeric_limits<double>::denorm_min();
}

/// Claim: the ratios do not depend on what is subtracted, so the largest reference stands for the
/// kernel's maximum m. Only absolute errors change with that, by the factor exp(m - shift).
template <bool IsWide>
class Weighing : public RowReader {
 public:
  Weighing(const Node& node, Run::Record& record, const Weights& plan)
      : RowReader(plan.length, node.planes()),
        node_(node),
        plan_(plan),
        model_(node.model()),
        with_band_(record.with_band),
        most_rescalings_(plan.family == Family::softmax || plan.family == Family::attention_in_parts
                             ? depth_of(plan.order, plan.length) + 1
                             : 0),
        surveyor_(model_, plan.order, plan.length),
        x_(plan.length),
        mask_(node.operands.size() > 1 ? plan.length : 0),
        w_(plan.length),
        keys_(plan.length) {
    for (const Handle& operand : node.operands) cursors_.emplace_back(*operand, record);
    for (const Operation exp : {Operation::exp, Operation::exp2}) {
      for (const Limit& limit : model_.functions[exp].limits)
        keeps_zeros_ = keeps_zeros_ && limit.absolute == 0;
    }
  }

 private:
  bool is_attention() const {
    return plan_.family == Family::attention || plan_.family == Family::attention_in_parts;
  }

  void fill(std::size_t row, std::size_t column, std::size_t count,
            const Planes<double*>& out) override {
    if (row != row_) weigh(row);
    if (everywhere_) {
      fill_with(*everywhere_, count, out);
    } else if (is_attention()) {
      fill_scaled(column, count, out);
    } else if (plan_.takes_logarithm) {
      fill_logarithms(column, count, out);
    } else {
      fill_quotients(column, count, out);
    }
    for (std::size_t i = 0; i < count && (unbounded_ || (everywhere_ && node_.is_open())); ++i) {
      const Set<double> set = everywhere_.value_or(anything(unbounded_.value_or(0)));
      const DoubleDouble reference{out.reference[i], out.low[i]};
      node_.is_open() ? tuned::put(out, i, as_addend(model_, closed_terms(set)), reference)
                      : tuned::put(out, i, set, reference);
    }
    if (may_give_nan_ && column == 0 && !unbounded_)
      out.flags[0] = std::bit_cast<double>(std::uint64_t{flag::nan | flag::overflow});
  }

  Set<double> anything(Flags cause) const {
    return explained(model_, Set<double>::anything(x_.flags | cause));
  }

  /// For weights up to a distance below the maximum. Rows of like ranges share them.
  void find_errors(double distance) {
    const double rounded =
        std::min(std::max(2 * detail::binade(distance), 64.0), model_.format.largest);
    if (rounded == known_distance_) return;
    errors_ = weight_errors(model_, {plan_.family, most_rescalings_, plan_.length}, rounded);
    known_distance_ = errors_.no_limit == 0 ? rounded : 0;
    if (errors_.no_limit != 0)
      errors_ = weight_errors(model_, {plan_.family, most_rescalings_, plan_.length}, distance);
    // A subnormal x or maximum may be flushed, and so may their difference.
    for (Upper* part : {&errors_.fixed, &errors_.per_rescale}) *part += 4 * model_.underflow;
  }

  void read_row(std::size_t row) {
    const std::size_t first = row * plan_.length;
    seen_ = plan_.causal_offset
                ? std::min(plan_.length,
                           row % plan_.queries + std::min(*plan_.causal_offset, plan_.length) + 1)
                : plan_.length;
    x_.read(cursors_[0], first, seen_, seen_ < plan_.length ? first + seen_ : node_.size,
            model_.flush_below);
    if (cursors_.size() == 1) return;
    mask_.read(cursors_[1], first, seen_, first + seen_, model_.flush_below);
    x_.give_up_plain(seen_);
    x_.flags |= mask_.flags;
    x_.has_only_nan = x_.has_only_nan || mask_.has_only_nan;
    // The mask may meet log2(e) by itself, which is two roundings. The sum has one.
    const double scaled = growth(2 * model_.operation.unit);
    for (std::size_t i = 0; i < seen_; i += lanes) {
      const Reaching score = x_.at(i);
      const Reaching mask = mask_.at(i);
      const Lanes size = abs(mask.value.high) + max(mask.above, mask.below);
      const Lanes error = where(
          size > 0, padded(size * scaled +
                           model_.operation.unit * (size * (1 + scaled) + abs(score.value.high) +
                                                    max(score.above, score.below)) +
                           4 * model_.underflow));
      const Mask hides = mask.value.high == -infinity && mask.above == 0 &&
                         abs(score.value.high) + score.above < infinity;
      const Pair sum = score.value + mask.value;
      const Moments own =
          where(size > 0, rounding_of(model_, sum.high) +
                              noise_of(rounding_noise(model_, 2) * mask.value.high));
      x_.put(i,
             {where(hides, Pair{-infinity, 0}, sum),
              where(!hides, padded(score.above + mask.above + error)),
              where(!hides, padded(score.below + mask.below + error))},
             where(!hides, x_.errors_at(i) + mask_.errors_at(i) + own));
    }
  }

  /// Returns whether the row has weights. An element that is not masked makes `top` and its ends.
  bool find_maximum() {
    Lanes top = -infinity;
    Lanes highest = -infinity;
    Lanes lowest_top = -infinity;
    Lanes lowest = infinity;
    Mask is_odd = all_lanes(false);
    Mask has_infinity = all_lanes(false);
    for (std::size_t i = 0; i < seen_; i += lanes) {
      const Reaching x = x_.at(i);
      const Mask counts = before(seen_, i) && !(x.value.high == -infinity && x.above == 0);
      const Ends set = x_.is_plain ? Ends{x.value.high, x.value.high}
                                   : ends_of<true>({x.value, x.above, min(x.below, 0x1p1000)});
      is_odd = is_odd || (counts && !(abs(x.value.high) + abs(x.above) < infinity));
      has_infinity = has_infinity || (counts && x.value.high == infinity && x.below == 0);
      top = max(top, where(counts, x.value.high, -infinity));
      highest = max(highest, where(counts, set.hi, -infinity));
      lowest_top = max(lowest_top, where(counts, set.lo, -infinity));
      lowest = min(lowest, where(counts, set.lo, infinity));
    }
    shift_ = largest_of(top);
    maximum_ = {largest_of(lowest_top), largest_of(highest)};
    lowest_ = least_of(lowest);
    farthest_ = (maximum_.hi - lowest_) * padding;
    find_errors(farthest_ < model_.format.largest ? farthest_ : model_.format.largest);
    const bool is_nan = x_.has_only_nan || any(has_infinity);
    const bool may_not_be_finite = x_.flags != 0 || !(farthest_ < model_.format.largest / 2);
    if (is_nan && model_.overflow == Overflow::infinite) {
      everywhere_ = explained(model_, Set<double>::only_nan(x_.flags));
    } else if (is_nan || !(std::fabs(shift_) < infinity || (shift_ < 0 && !any(is_odd)))) {
      everywhere_ = anything(0);
    } else if (shift_ == -infinity && !is_attention()) {
      // Many kernels write 0 where all is masked.
      everywhere_ =
          explained(model_, plan_.takes_logarithm ? Set<double>::only_nan(x_.flags)
                                                  : Set<double>{0, 0, x_.flags | flag::nan});
    } else if (any(is_odd) || (x_.flags & flag::nan) != 0 ||
               (model_.assumes_finite && may_not_be_finite)) {
      unbounded_ = 0;
    } else if (shift_ == -infinity) {
      seen_ = 0;
    } else if (errors_.no_limit != 0 || !(maximum_.hi - maximum_.lo < 64) ||
               !(-maximum_.lo < model_.format.largest / 2)) {
      unbounded_ = errors_.no_limit != 0 ? errors_.no_limit : flag::sum_too_long;
    }
    return !everywhere_;
  }

  void weigh(std::size_t row) {
    row_ = row;
    everywhere_.reset();
    unbounded_.reset();
    may_give_nan_ = false;
    read_row(row);
    if (!find_maximum()) return;
    if (is_attention() && most_rescalings_ > 0 && !unbounded_ && seen_ > 0) guard_peaks();
    const Upper rescales = count_up(is_attention() ? most_rescalings_ : 0);
    fixed_ = errors_.exponent(rescales, 0, exact_abs(maximum_)).value() +
             errors_.per_distance.value() * (maximum_.hi - maximum_.lo) * padding;
    per_distance_ = errors_.per_distance.value();
    const double scale = std::exp(std::min(maximum_.hi - shift_, 64.0)) * padding;
    const double steepest =
        growth(fixed_ + per_distance_ * std::clamp(farthest_, 0.0, vanishing_distance));
    absolute_ = ((rescales + 1) * errors_.absolute * scale * (Upper(steepest) + 1)).value();
    // As written, an exact difference is rounded once.
    rounds_differences_ =
        plan_.family == Family::two_passes && x_.is_plain && farthest_ < model_.format.largest / 2;
    if (rounds_differences_)
      per_distance_ = std::max(detail::sum_up(per_distance_, -model_.operation.unit), 0.0);
    x_.is_plain ? exponentiate<true>() : exponentiate<false>();
    const double rescaling =
        plan_.family == Family::softmax && !unbounded_ ? total_of_rescalings() : 0;
    const double host =
        (host_error<IsWide> * static_cast<double>(seen_ + 16) +
         host_growth(seen_ + 16).value() * (above_ + below_ + rescaling) / total_.high) *
        total_.high;
    const Set<double> offsets{-(below_ + rescaling + host) * padding,
                              (above_ + rescaling + host) * padding};
    if (seen_ > 0 && !unbounded_ && !offsets.is_finite()) unbounded_ = flag::overflow;
    if (seen_ > 0 && !unbounded_) {
      sum_ = closed_sum(node_, plan_.order, plan_.length, count_, total_, offsets,
                        (total_.high + offsets.hi) * padding, (below_ + rescaling) * padding);
      if (!sum_.is_finite() || (!is_attention() && !(sum_.lo > 0)))
        unbounded_ = sum_.flags | flag::sum_too_long;
      if (plan_.family == Family::softmax && may_overflow_on_the_way()) unbounded_ = flag::overflow;
    }
    if (unbounded_ || seen_ == 0) sum_ = {std::max(total_.high, 1.0), std::max(total_.high, 1.0)};
    if (with_band_ && seen_ > 0) find_shared_errors();
  }

  /// Until a larger maximum scales them down, all the weights may be 1 but for their errors.
  bool may_overflow_on_the_way() const {
    const Upper peak =
        Upper(growth((errors_.per_rescale * count_up(most_rescalings_) + fixed_).value())) + 1;
    const double total = (peak * count_up(count_)).value();
    return !closed_sum(node_, plan_.order, plan_.length, count_, {total}, {0, 0}, total, 0)
                .is_finite();
  }

  /// Claim: while a value is the running maximum, its weight is 1 but for errors that grow with its
  /// size. The plan allows for those up to `peak`. A larger one may overflow, but it is followed by
  /// a factor of 0 if it lies beyond the vanishing distance from all others, and that gives NaN.
  void guard_peaks() {
    const auto exponent = [&](double size) {
      return errors_.exponent(count_up(most_rescalings_), 0, {size, size}).value();
    };
    if (exponent(std::max(-lowest_, maximum_.hi)) <= plan_.peak) return;
    const double limit = (plan_.peak - exponent(0)) / errors_.per_maximum.value() / 2;
    Lanes least_near = infinity;
    Lanes highest_far = -infinity;
    for (std::size_t i = 0; i < seen_; i += lanes) {
      const Reaching x = x_.at(i);
      const Lanes lo = x.value.high - x.below;
      least_near = min(least_near, where(before(seen_, i) && lo >= -limit, lo, infinity));
      highest_far = max(highest_far, where(before(seen_, i) && !(lo >= -limit),
                                           x.value.high + x.above, -infinity));
    }
    may_give_nan_ = true;
    const bool vanishes = largest_of(highest_far) + 2 * vanishing_distance < least_of(least_near);
    if (!(vanishes && maximum_.hi <= limit && maximum_.lo >= -limit) || model_.assumes_finite)
      unbounded_ = flag::overflow;
  }

  /// Leaves the weights in `w_`, and their totals.
  template <bool IsPlain>
  void exponentiate() {
    Pair total{0, 0};
    Lanes all_above = 0;
    Lanes all_below = 0;
    Lanes count = 0;
    const bool folds =
        plan_.family == Family::softmax && std::fabs(shift_) <= errors_.largest_folded;
    const double product_noise = plan_.family == Family::softmax ? rounding_noise(model_, 1) : 0;
    w_.is_plain = false;
    for (std::size_t i = 0; i < seen_; i += lanes) {
      const Reaching x = x_.at(i);
      const Mask counts =
          before(seen_, i) && (x.value.high > -infinity || all_lanes(!keeps_zeros_));
      const Mask is_near = before(seen_, i) && x.value.high - shift_ > least_exponent;
      const Lanes value = where(is_near, x.value.high, shift_);
      const Pair difference = IsPlain ? exact_sum(value, -shift_)
                                      : Pair{value, where(is_near, x.value.low)} + Pair{-shift_, 0};
      Lanes above = where(is_near, x.above);
      Lanes below = where(is_near, x.below);
      Mask is_rounded = all_lanes(true);
      if (rounds_differences_) {
        const Reaching own =
            reaching(difference, rounded(model_, {-double_up(-difference), double_up(difference)}));
        above = own.above;
        below = own.below;
        is_rounded = above > 0 || below > 0;
      }
      const Pair weight = where(is_near, exp_of<IsWide>(difference), {0, 0});
      const Lanes exponent =
          padded(fixed_ + per_distance_ * (max(below, 0) - min(difference.high, 0))) +
          exp_error<IsWide>;
      Lanes up = weight.high * grown(padded(max(above, 0) + exponent));
      // The set's lower end has a smaller weight, and the same relative error.
      Lanes down = IsPlain && !rounds_differences_
                       ? up
                       : weight.high * padded(min(max(below, 0), 1) + grown(exponent));
      if (any(counts && !is_near)) {
        // Such a weight lies between 0 and the weight of its set's upper end.
        const Lanes highest =
            x.value.high - shift_ + x.above + (abs(x.value.high) + abs(x.above)) * 0x1p-50;
        const Lanes top =
            max(highest, least_exponent) + padded(fixed_ + per_distance_ * vanishing_distance);
        const Lanes far = 2 * exp_or_more(where(x.value.high > -infinity, top, least_exponent));
        up = where(is_near, up, far);
        down = where(is_near, down, far);
      }
      up = where(counts, padded(up + absolute_) + 0x1p-1070);
      down = where(counts, padded(down + absolute_) + 0x1p-1070);
      total = plus<IsWide>(total, weight);
      all_above += up;
      all_below += down;
      count += where(counts, 1);
      Moments errors{0, 0, 0};
      if (with_band_) {
        const Lanes scaled =
            product_noise * (folds ? abs(value) + abs(difference.high) : difference.high);
        const Moments of_argument = x_.errors_at(i) +
                                    where(is_rounded, rounding_of(model_, difference.high)) +
                                    noise_of(scaled);
        const Lanes limit = limit_at(model_, Operation::exp, difference.high, weight.high);
        // exp is steeper where a device may be.
        const Lanes slope =
            IsPlain ? weight.high
                    : weight.high * (1 + grown(min(2 * sqrt(of_argument.variance), 600)));
        errors = where(is_near, of_argument * slope) +
                 where(counts, rounding_of(model_, weight.high) + noise_of(limit * limit_share));
      }
      w_.put(i, {weight, up, down}, errors);
    }
    total_ = total_of(total);
    above_ = total_of(all_above);
    below_ = total_of(all_below);
    count_ = static_cast<std::uint64_t>(total_of(count));
  }

  /// What the terms of the sum gain by being rescaled, once for each value that may be larger.
  /// Equal exact values make one maximum between them.
  double total_of_rescalings() {
    Lanes widest = 0;
    for (std::size_t i = 0; i < seen_; i += lanes) {
      const Reaching x = x_.at(i);
      Lanes highest = x.value.high;
      // The last bit marks an upper end that is no exact value.
      if (!x_.is_plain)
        highest = where(x.above + x.below > 0, made_odd(ends_of<true>({x.value, x.above, 0}).hi),
                        ends_of<true>({x.value, x.above, 0}).hi);
      const Mask is_near = before(seen_, i) && highest > shift_ + least_exponent;
      store(where(is_near, highest, shift_ + 2 * least_exponent - std::fabs(shift_) * 0x1p-50),
            &keys_[i]);
      widest = max(widest, where(is_near && x.above + x.below > 0,
                                 padded(x.above + x.below) + abs(highest) * 0x1p-49 + 0x1p-1060));
    }
    sorter_(keys_.data(), seen_, hwy::SortDescending());
    const double width = largest_of(widest);
    std::array<double, block_size + most_lanes> counts{};
    std::size_t reached = 0;
    std::int64_t maxima = 0;
    Lanes total = 0;
    in_parts(0, seen_, block_size, [&](std::size_t first, std::size_t count) HWY_ATTR {
      for (std::size_t i = first; i < first + count; ++i) {
        for (; reached < seen_ && keys_[reached] >= keys_[i] - width; ++reached) {
          const bool is_exact = width == 0 || std::bit_cast<std::uint64_t>(keys_[reached]) % 2 == 0;
          maxima += is_exact && reached > 0 && keys_[reached] == keys_[reached - 1] ? 0 : 1;
        }
        counts[i - first] =
            static_cast<double>(std::min(maxima - 1, static_cast<std::int64_t>(most_rescalings_)));
      }
      for (std::size_t i = 0; i < count; i += lanes) {
        const Lanes distance = shift_ - load(&keys_[first + i]);
        const Lanes exponent = fixed_ +
                               per_distance_ * (min(distance, vanishing_distance) + width) -
                               min(distance, -least_exponent) + 0x1p-30;
        const Lanes weight = exp_or_more(exponent);
        total +=
            where(before(count, i), weight * grown(load(&counts[i]) * errors_.per_rescale.value()));
      }
    });
    const Upper rescaled =
        Upper(growth((errors_.per_rescale * count_up(most_rescalings_)).value())) + 1;
    // Each stage may underflow.
    return (real_sum(total_of(total), seen_ + 16) +
            Upper(absolute_) * count_up(count_) * (rescaled * count_up(most_rescalings_ + 1)))
        .value();
  }

  /// The totals of the shares of the sum that a pass rescales, and of their squares.
  std::array<double, 2> rescaled_shares(bool is_forward) const {
    std::array<double, 2> totals{};
    double running = -infinity;
    Lanes so_far = 0;
    std::uint64_t rescalings = 0;
    const std::size_t vectors = parts_of(seen_, lanes);
    for (std::size_t step = 0; step < vectors && running < shift_; ++step) {
      const std::size_t i = (is_forward ? step : vectors - 1 - step) * lanes;
      if (any(before(seen_, i) && load(&x_.high[i]) > running)) {
        double share = total_of(so_far) / total_.high;
        for (std::size_t turn = 0; turn < lanes; ++turn) {
          const std::size_t j = i + (is_forward ? turn : lanes - 1 - turn);
          if (j >= seen_) continue;
          if (x_.high[j] > running) {
            totals = {totals[0] + share, totals[1] + share * share};
            ++rescalings;
          }
          running = std::max(running, x_.high[j]);
          share += w_.high[j] / total_.high;
        }
      }
      so_far += where(before(seen_, i), load(&w_.high[i]));
    }
    const double counted =
        std::min(1.0, static_cast<double>(most_rescalings_) /
                          static_cast<double>(std::max<std::uint64_t>(rescalings, 1)));
    return {totals[0] * counted, totals[1] * counted};
  }

  /// Of the sum, as shares of it: what it inherits from the weights, and all else.
  void find_shared_errors() {
    Moments weights{0, 0, 0};
    Lanes deviations = 0;
    for (std::size_t i = 0; i < seen_ && !is_attention(); i += lanes) {
      const Moments own = where(before(seen_, i), w_.errors_at(i));
      weights = weights + own;
      deviations += sqrt(own.variance);
    }
    const double over = 1 / total_.high;
    // Equal values err alike, so half of the weights' errors is taken to be common.
    const double alike = total_of(deviations) / 2;
    inherited_ = {(total_of(weights.variance) + alike * alike) * over * over,
                  total_of(weights.common) * over, 0};
    const Moments stage = rounding_of(model_, 0.75) * 2 +
                          noise_of(limit_share * limit_at(model_, Operation::exp, 0, 1));
    own_ = {0, 0, 0};
    for (const bool is_forward : {true, false}) {
      const std::array<double, 2> shares =
          most_rescalings_ > 0 ? rescaled_shares(is_forward) : std::array<double, 2>{};
      own_ = own_ + noise_of(sqrt(stage.variance * shares[1])) +
             noise_of((rescaling_bias * model_.format.epsilon + stage.bias) * shares[0]);
    }
    if (is_attention()) return;
    const std::span<const double> terms(w_.high.data(), seen_);
    own_ = own_ + surveyor_.additions(terms, surveyor_.survey(terms)) * over;
  }

  /// The numerator is rescaled once at most.
  void fill_quotients(std::size_t column, std::size_t count, const Planes<double*>& out) const {
    const DoubleDouble inverse = DoubleDouble{1} / total_;
    const double once = most_rescalings_ > 0 ? growth(errors_.per_rescale.value()) : 0;
    const double over_least = padding / sum_.lo;
    const double rise = (total_.high - sum_.lo + total_.low) * over_least;
    const double fall = (sum_.hi - total_.high - total_.low) * padding / sum_.hi;
    const Allowance of_inverse = allowance_of(model_, Operation::reciprocal, {sum_.lo, sum_.hi});
    const double u = model_.operation.unit;
    const Lanes by_inverse = grown(padded(max(of_inverse.relative, u) + u));
    const Mask has_inverse = of_inverse.is_known && of_inverse.absolute == 0 &&
                             all_lanes(sum_.hi * model_.format.smallest_normal < 0.25);
    const double lost = model_.underflow * (1 + over_least) + 0x1p-1070;
    const Moments of_sum = own_ + approximation_of(model_, inverse.high,
                                                   limit_at(model_, Operation::reciprocal,
                                                            total_.high, inverse.high)) *
                                      total_.high;
    for (std::size_t i = 0; i < count; i += lanes) {
      const Reaching w = w_.at(column + i);
      const Pair quotient = times<IsWide>(w.value, in_lanes(inverse));
      const Lanes rescaled =
          where(w.above > 0, (w.value.high + w.above) * once +
                                 (most_rescalings_ > 0 ? absolute_ * (1 + once) : 0));
      const Lanes highest = w.value.high + w.above + rescaled;
      const Allowance direct = allowance_of(
          model_, Operation::divide,
          {min(max(w.value.high - w.below - rescaled, 0), sum_.lo), max(highest, sum_.hi)});
      const Lanes division =
          where(w.above > 0, (max(direct.relative, by_inverse) + host_error<IsWide>)*max(
                                 highest * over_least, model_.format.smallest_normal) +
                                 direct.absolute + lost);
      const Ends result = ends_of<IsWide>(
          {quotient, padded(quotient.high * rise + (w.above + rescaled) * over_least + division),
           padded(quotient.high * fall + (w.below + rescaled) * over_least + division)});
      put(out, i, result, quotient);
      const Mask is_known =
          has_inverse && (direct.is_known || w.above == 0) && fits(model_.format, result);
      for_each_in(!is_known, i, count, [&](std::size_t j) {
        tuned::put(out, j, anything(flag::no_limit(Operation::divide)),
                   {out.reference[j], out.low[j]});
      });
      if (!with_band_) continue;
      // A weight's own error is in the sum too, where it partly cancels.
      const Lanes p = quotient.high;
      const Moments weight = w_.errors_at(column + i) * inverse.high;
      const Moments errors{
          weight.variance * (1 - p) * (1 - p) + inherited_.variance * p * p * (1 - p),
          weight.common - inherited_.common * p, 0};
      put(out, i, model_,
          errors + Moments{of_sum.variance, sqrt(of_sum.variance), of_sum.bias} * p +
              rounding_of(model_, p) +
              noise_of(limit_share * limit_at(model_, Operation::divide, total_.high, p)));
    }
  }

  /// An open sum of three terms. The kernel's maximum cancels, but for its share in their sizes.
  void fill_logarithms(std::size_t column, std::size_t count, const Planes<double*>& out) const {
    const auto logarithm = [](DoubleDouble x) {
      return IsWide ? real_function(Operation::log, x) : DoubleDouble{std::log(x.high)};
    };
    const DoubleDouble offset = DoubleDouble{shift_} + logarithm(total_);
    const double doubt = (maximum_.hi - maximum_.lo) * padding;
    const Set<double> sums{sum_.lo * std::exp(-doubt) / padding,
                           sum_.hi * std::exp(doubt) * padding};
    const double size = std::max(-std::log(sums.lo), std::log(sums.hi)) * padding;
    const FunctionError unknown{infinity, 0};
    const FunctionError natural = error_of(model_, Operation::log, sums).value_or(unknown);
    FunctionError binary = natural;
    if (plan_.family == Family::softmax) {
      binary = error_of(model_, Operation::log2, sums).value_or(unknown);
      const double by_base = growth(product_error(node_.context()) + model_.operation.unit);
      binary.relative += by_base * (1 + binary.relative);
    }
    const double relative = std::max(natural.relative, binary.relative) + (IsWide ? 0 : 0x1p-44);
    const double error =
        relative * size + std::max(natural.absolute, binary.absolute) + 3 * model_.underflow;
    // log(1 + t) <= t.
    const double rise = (total_.high - sum_.lo + total_.low) / sum_.lo + error;
    const double fall = (sum_.hi - total_.high - total_.low) / total_.high + error;
    const double others = std::max(-maximum_.lo, maximum_.hi) + size + error;
    const Moments of_logarithm =
        own_ + noise_of(sqrt(inherited_.variance)) +
        approximation_of(model_, std::log(total_.high),
                         limit_at(model_, Operation::log, total_.high, std::log(total_.high)));
    for (std::size_t i = 0; i < count; i += lanes) {
      const Reaching x = x_.at(column + i);
      const Pair y = x.value + -in_lanes(offset);
      const Lanes sizes = padded(abs(x.value.high) + max(x.above, x.below) + others);
      const Lanes host = sizes * host_error<IsWide>;
      const Lanes above = padded(max(x.above, 0) + rise + host);
      const Lanes below = padded(max(x.below, 0) + fall + host);
      put(out, i,
          Addends{{y.high, sum_down(y.low, -below)},
                  {y.high, sum_up(y.low, above)},
                  padded((sizes + y.high + above) * 0.5 + sizes * 0x1p-50),
                  padded((sizes - y.high + below) * 0.5 + sizes * 0x1p-50),
                  3,
                  infinity},
          y);
      for_each_in(!(sizes + above + below < 0x1p1000), i, count, [&](std::size_t j) {
        const bool is_masked = x_.high[column + j] == -infinity && error < infinity;
        const Set<double> set = is_masked ? Set<double>::point(-infinity).with(x_.flags)
                                          : anything(flag::no_limit(Operation::log));
        tuned::put(out, j, as_addend(model_, closed_terms(set)),
                   {x_.high[column + j] - offset.high});
      });
      if (!with_band_) continue;
      const Moments errors = x_.errors_at(column + i) + shared(sqrt(mean_square(of_logarithm)));
      store(errors.variance, out.variance + i);
      store(errors.common - inherited_.common, out.common + i);
      store(max(max(abs(x.value.high), abs(y.high)), std::fabs(offset.high)), out.reach + i);
      store(x.value.high * x.value.high + offset.high * offset.high, out.squares + i);
    }
  }

  /// Claim: wherever a kernel normalises, it holds the weights at no smaller scale than this, and
  /// only underflow depends on the scale. The division is one more error of each weight.
  void fill_scaled(std::size_t column, std::size_t count, const Planes<double*>& out) const {
    const double scale =
        1 / (sum_.hi * std::exp(std::clamp(shift_ - maximum_.lo, 0.0, 64.0)) * padding);
    const double division = division_error(model_, sum_.hi * 2).value() + host_error<IsWide>;
    const MergeNoise merging = plan_.family == Family::attention_in_parts
                                   ? merge_noise(model_.format.epsilon, shift_, total_.high)
                                   : MergeNoise{};
    (*plan_.row_noise)[row_].store(merging.whole, std::memory_order_relaxed);
    const Lanes of_half = sqrt(merging.part * merging.part + own_.variance);
    for (std::size_t i = 0; i < count; i += lanes) {
      const std::size_t at = column + i;
      if (at >= seen_) {
        put(out, i, Ends{0, 0}, {0, 0});
        if (with_band_) put(out, i, model_, {0, 0, 0});
        continue;
      }
      const Mask counts = before(seen_, at);
      const Reaching w = w_.at(at);
      const Pair weight = where(counts, times<IsWide>(w.value, {scale, 0}), {0, 0});
      const Lanes error =
          (w.value.high + w.above) * division * scale + 2 * model_.underflow + 0x1p-1070;
      const Mask is_seen = counts && w.above > 0;
      const Ends result = ends_of<IsWide>({weight, where(is_seen, padded(w.above * scale + error)),
                                           where(is_seen, padded(w.below * scale + error))});
      put(out, i, result, weight);
      const Mask has_limit = !is_seen || allowance_of(model_, Operation::divide,
                                                      {max(w.value.high - w.below, 0), 2 * sum_.hi})
                                             .is_known;
      for_each_in(!fits(model_.format, result) || !has_limit, i, count, [&](std::size_t j) {
        tuned::put(out, j, anything(flag::no_limit(Operation::divide)),
                   {out.reference[j], out.low[j]});
      });
      if (!with_band_) continue;
      const Moments errors = w_.errors_at(at) * scale +
                             shared(weight.high * (2 * at < seen_ ? of_half : -of_half)) +
                             rounding_of(model_, weight.high);
      put(out, i, model_, where(counts, errors));
    }
  }

  const Node& node_;
  const Weights& plan_;
  const Model& model_;
  bool with_band_;
  std::uint64_t most_rescalings_;
  WeightErrors errors_;
  double known_distance_ = 0;
  bool keeps_zeros_ = true;  ///< exp(-infinity) is exactly 0.
  Surveyor surveyor_;
  hwy::Sorter sorter_;
  std::vector<Cursor> cursors_;
  RowValues x_;
  RowValues mask_;
  RowValues w_;
  Buffer<double> keys_;

  // Of the row at hand.
  std::size_t row_ = ~std::size_t{0};
  std::size_t seen_ = 0;
  std::optional<Set<double>> everywhere_;  ///< If so, it has no weights.
  std::optional<Flags> unbounded_;         ///< If so, it has only references and a band.
  bool may_give_nan_ = false;              ///< See `guard_peaks`.
  bool rounds_differences_ = false;
  double shift_ = 0;
  double lowest_ = 0;
  double farthest_ = 0;
  Set<double> maximum_;
  double fixed_ = 0;
  double per_distance_ = 0;
  double absolute_ = 0;
  DoubleDouble total_;
  double above_ = 0;
  double below_ = 0;
  std::uint64_t count_ = 0;
  Set<double> sum_;
  Moments inherited_;
  Moments own_;
};

Handle weighed(const Handle& x, const Handle& mask, const Weights& plan) {
  return x->is_wide() ? node_read_by<Weighing<true>>({x, mask}, plan)
                      : node_read_by<Weighing<false>>({x, mask}, plan);
}

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::detail::tuned {

HWY_EXPORT(weighed);

Handle weights_of(const Handle& x, const Handle& mask, const Weights& plan) {
  // This throws if no such sum has the order.
  depth_of(plan.order, plan.length);
  const Handle node = HWY_DYNAMIC_DISPATCH(weighed)(closed(x), mask ? closed(mask) : nullptr, plan);
  node->share = rows_in_a_share(*x, plan.length) * plan.length;
  node->is_local = false;
  node->terms_each = terms_of_a_function;
  if (plan.takes_logarithm) node->open.terms = 3;
  return finished(node);
}

Handle softmax(const Handle& x, std::size_t length, bool takes_logarithm, bool any_algorithm,
               Order order) {
  const Family family =
      any_algorithm && order != Order::compensated() ? Family::softmax : Family::two_passes;
  return weights_of(x, nullptr, {length, family, order, takes_logarithm});
}

}  // namespace errbound::detail::tuned
#endif
