#include "analysis/range/rules.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "rules/tensor_cores.hpp"

namespace errbound::detail {
namespace {

Deviation without_bound(Deviation x) {
  x.largest = x.relative = x.absolute = x.ceiling = infinity;
  return x;
}

/// Whether some computed value other than an exact zero is smaller than this.
bool may_be_below(const Deviation& x, double size) {
  const double lowest = sum_down(x.least, -sum_up(product_up(x.relative, x.least), x.absolute));
  return x.reach() > 0 && size > 0 && lowest < size;
}

/// Claim: a flush moves a value by less than the smallest normal number, and leaves nothing for
/// another flush of that size.
Deviation after_flush(double below, Deviation x) {
  if (below <= x.flushed_below || !may_be_below(x, below)) return x;
  x.ceiling = x.reach();
  const double loss = std::min(below, x.ceiling);
  x.largest = sum_up(x.largest, loss);
  x.absolute = sum_up(x.absolute, loss);
  x.flushed_below = below;
  return x;
}

enum class Scale : std::uint8_t { known, unknown };

/// Claim: a rounding moves c by at most max(unit |c|, tiny), the second only below the normal
/// range. At a known scale, the power of two below |c| may stand for |c|.
Deviation after_rounding(const Model& model, RoundingError error, Scale scale,
                         const Deviation& exact) {
  Deviation x = after_flush(model.flush_below, exact);
  const double reach = x.reach();
  if (reach > model.format.largest) return without_bound(x);
  if (reach == 0) return x;
  const double tiny = may_be_below(x, model.format.smallest_normal) ? error.tiny : 0;
  const double size = scale == Scale::known ? binade(-next_up(-reach)) : reach;
  const double step = std::max(product_up(error.unit, size), tiny);
  x.ceiling = sum_up(reach, step);
  x.largest = sum_up(x.largest, step);
  x.absolute = sum_up(x.absolute, sum_up(product_up(error.unit, x.absolute), tiny));
  x.relative = sum_up(x.relative, sum_up(product_up(error.unit, x.relative), error.unit));
  x.exact_in.reset();
  return x;
}

/// Terms of either sign and of this total size. The rules' charges grow with both.
Terms<double> terms_of_mass(double mass, std::uint64_t count) {
  return {.positive = mass, .count = count, .grain = no_grain};
}

}  // namespace

double Deviation::reach() const { return std::min(ceiling, sum_up(most, largest)); }

Deviation either_deviation(const Deviation& a, const Deviation& b) {
  return {.least = std::min(a.least, b.least),
          .most = std::max(a.most, b.most),
          .sign = a.sign == b.sign ? a.sign : 0,
          .largest = std::max(a.largest, b.largest),
          .relative = std::max(a.relative, b.relative),
          .absolute = std::max(a.absolute, b.absolute),
          .flushed_below = std::min(a.flushed_below, b.flushed_below)};
}

DeviationRules::DeviationRules(const Arithmetic& arithmetic, Formats declared)
    : context_({declared.compute, true, Rounding::nearest}, setting_of(arithmetic, declared)),
      output_(arithmetic.output.value_or(declared.compute)) {}

Deviation DeviationRules::moved(const Deviation& x, Format from, Format to) const {
  if (from == to) return x;
  const Model& target = context_.setting.conversion(to);
  const Deviation read = after_flush(context_.setting.conversion(from).flush_below, x);
  if (covers(from, to) || (x.exact_in && holds(to, *x.exact_in) && x.reach() <= info(to).largest)) {
    return after_flush(target.flush_below, read);
  }
  return after_rounding(target, target.rounding_error(), Scale::known, read);
}

/// Between two narrow formats, a value that was kept wide may be rounded to each.
Deviation DeviationRules::loaded(const Deviation& x) const {
  const Format storage = context_.storage;
  const Format compute = context_.format();
  const Deviation arrived = moved(x, storage, compute);
  if (covers(storage, compute) || !holds(compute, storage)) return arrived;
  return moved(arrived, compute, storage);
}

Deviation DeviationRules::input(InputRange range) const {
  const FormatInfo& storage = info(context_.storage);
  const double lo = -format_up(storage, -range.lo);
  const double hi = format_up(storage, range.hi);
  const int sign = lo >= 0 ? 1 : -static_cast<int>(hi <= 0);
  return loaded({.least = sign == 0 ? 0 : std::min(std::fabs(lo), std::fabs(hi)),
                 .most = std::max(std::fabs(lo), std::fabs(hi)),
                 .sign = sign,
                 .exact_in = storage.format});
}

Deviation DeviationRules::stored(const Deviation& x) const {
  return loaded(moved(x, context_.format(), context_.storage));
}

Deviation DeviationRules::output(const Deviation& x) const {
  return moved(x, context_.format(), output_);
}

/// x, or what cutting it to the format makes of it, as an operation reads it.
Deviation DeviationRules::factor(const Deviation& x, Format format) const {
  Deviation read = after_flush(model_.flush_below, x);
  if (format == context_.format()) return read;
  const Model& target = context_.setting.conversion(format);
  if (x.exact_in && covers(*x.exact_in, format)) return after_flush(target.flush_below, read);
  // As in `Bounded`, an input is cut as it stands, and a computed value at any scale.
  const Scale scale = x.exact_in ? Scale::known : Scale::unknown;
  const Deviation cut = after_rounding(target, target.rounding_error(), scale, read);
  if (covers(format, context_.format())) return cut;
  return after_rounding(model_, model_.operation, Scale::known, cut);
}

/// Claim: with errors d and e, a product errs by at most |a| e + |b| d + d e before it is rounded.
/// If the format has room for the bits of both factors, only underflow rounds it.
Deviation DeviationRules::multiplied(const Deviation& a, const Deviation& b) const {
  const auto crossed = [](double x_size, double x_error, double y_size, double y_error) {
    return sum_up(sum_up(product_up(x_size, y_error), product_up(y_size, x_error)),
                  product_up(x_error, y_error));
  };
  const auto scaled = [](const Deviation& x) { return product_up(x.most, sum_up(1, x.relative)); };
  const Deviation exact{.least = std::max(-product_up(-a.least, b.least), 0.0),
                        .most = product_up(a.most, b.most),
                        .sign = a.sign * b.sign,
                        .largest = crossed(a.most, a.largest, b.most, b.largest),
                        .relative = crossed(1, a.relative, 1, b.relative),
                        .absolute = crossed(scaled(a), a.absolute, scaled(b), b.absolute),
                        .ceiling = product_up(a.reach(), b.reach())};
  if (!a.is_bounded() || !b.is_bounded()) return without_bound(exact);
  RoundingError error = model_.operation;
  if (a.exact_in && b.exact_in &&
      info(*a.exact_in).precision + info(*b.exact_in).precision <= model_.format.precision) {
    error.unit = 0;
  }
  return after_rounding(model_, error, Scale::known, exact);
}

Deviation DeviationRules::product(const Deviation& a, const Deviation& b) const {
  return multiplied(factor(a, context_.operand()), factor(b, context_.operand()));
}

/// What the additions add to the error, if the computed terms' sizes total at most `mass`. It is an
/// affine function of the mass, rounded up.
double DeviationRules::charge(double mass, std::uint64_t count) const {
  const Order order = context_.setting.order;
  const std::uint64_t depth = depth_of(order, count);
  if (count < 2) return 0;
  if (order.kind() == Order::Kind::compensated) {
    const Set<double> around_zero = closed_by_kahan(model_, terms_of_mass(mass, count), count);
    return around_zero.hi;  // It is infinite where there is no bound.
  }
  const Charge<double> own = charge_of(model_, terms_of_mass(mass, count), depth);
  if (own.reach(mass) > model_.format.largest) return infinity;
  if (order.kind() != Order::Kind::source) return own.error;
  // The running bound allows a flush at each addition, and not only at every other one.
  const double flushes = product_up(count_up(count / 2), model_.sum_flush);
  return sum_up(own.error, product_up(flushes, own.factor));
}

/// Claim: the rule's error depends on the terms only by their mass. For a real sum of -mass, its
/// upper end is that error above the sum, or else the most that any partial sum reaches.
double DeviationRules::charge_in_blocks(double mass, std::uint64_t count, double lifted) const {
  Terms<double> terms = terms_of_mass(mass, count);
  terms.lo = terms.hi = -mass;
  terms.negative = mass;
  const BlockUse use{1, float_up(count_up(count)), 0, float_up(lifted)};
  double error = 0;
  for (const TensorCore& core : context_.cores()) {
    const Set<double> results = added_in_blocks(model_, core, terms, use);
    if (!results.is_finite()) return infinity;
    error = std::max(error, sum_up(results.hi, mass));
  }
  return error;
}

Deviation DeviationRules::sum(std::span<const AlikeTerms> terms) const {
  Deviation total;
  std::uint64_t count = 0;
  double widest_term = 0;
  bool has_positive = false;
  bool has_negative = false;
  for (const AlikeTerms& alike : terms) {
    const Deviation term = after_flush(model_.flush_below, alike.each);
    const double times = count_up(alike.count);
    count += alike.count;
    widest_term = std::max(widest_term, term.reach());
    has_positive = has_positive || (term.most > 0 && term.sign >= 0);
    has_negative = has_negative || (term.most > 0 && term.sign <= 0);
    total.least = std::max(total.least, term.least);
    total.most = sum_up(total.most, product_up(times, term.most));
    total.largest = sum_up(total.largest, product_up(times, term.largest));
    total.relative = std::max(total.relative, term.relative);
    total.absolute = sum_up(total.absolute, product_up(times, term.absolute));
  }
  // `Bounded` counts a term that may have either sign on both sides, so its error counts twice.
  const double mass = sum_up(total.most, 2 * total.largest);
  const double at_most = charge(mass, count);
  if (mass == infinity || at_most == infinity) return without_bound(total);

  // Claim: in source order the terms pass through (n - 1)(n + 2) / 2 additions in all, and the
  // error of k additions is at most k / (n - 1) times that of n - 1, since it is convex in k.
  double charged_mass = mass;
  if (context_.setting.order.kind() == Order::Kind::source) {
    charged_mass = std::min(mass, product_up(widest_term, count_up(count + 2) / 2));
  }
  total.largest = sum_up(total.largest, charge(charged_mass, count));
  if (has_positive && has_negative) {
    return {.most = total.most, .largest = total.largest, .absolute = total.largest};
  }
  // Claim: where no true terms cancel, their sizes total |t|, so the error is relative.
  const double at_zero = charge(0, count);
  const double slope = mass > 0 ? quotient_up(sum_up(at_most, -at_zero), mass) : 0;
  total.sign = has_negative ? -1 : 1;
  total.absolute = sum_up(total.absolute, sum_up(product_up(2 * slope, total.absolute), at_zero));
  total.relative = sum_up(total.relative, sum_up(product_up(2 * slope, total.relative), slope));
  return total;
}

Deviation DeviationRules::dot(const Deviation& a, const Deviation& b, std::uint64_t terms) const {
  DeviationRules adding = *this;
  adding.model_ = context_.additions(context_.units(), context_.setting.order);
  if (context_.cores().empty()) return adding.sum(std::array{AlikeTerms{product(a, b), terms}});
  // Tensor cores take no f32, and count a subnormal factor as its format's smallest normal number.
  const bool is_single = context_.operand() == Format::f32 && holds(context_.storage, Format::f32);
  const double flush = context_.core_flush(context_.storage);
  const Deviation x = after_flush(flush, factor(a, is_single ? Format::tf32 : context_.operand()));
  const Deviation y = after_flush(flush, factor(b, is_single ? Format::tf32 : context_.operand()));
  const double normal =
      std::max({info(context_.storage).smallest_normal, model_.format.smallest_normal,
                info(context_.operand()).smallest_normal});
  const double lifted = product_up(std::max(x.reach(), normal), std::max(y.reach(), normal));

  const Deviation term = multiplied(x, y);
  const Deviation ordinary = adding.sum(std::array{AlikeTerms{term, terms}});
  if (!ordinary.is_bounded()) return ordinary;
  const double inherited = product_up(count_up(terms), term.largest);
  const double in_blocks =
      sum_up(inherited, charge_in_blocks(sum_up(ordinary.most, inherited), terms, lifted));
  const double largest = std::max(ordinary.largest, in_blocks);
  return {.least = ordinary.least,
          .most = ordinary.most,
          .sign = ordinary.sign,
          .largest = largest,
          .absolute = largest};
}

}  // namespace errbound::detail
