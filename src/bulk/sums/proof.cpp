#include "bulk/sums/proof.hpp"

#include <atomic>
#include <cmath>
#include <limits>
#include <utility>

#include <errbound/number/sum.hpp>

#include "bulk/memory.hpp"
#include "bulk/sums/block_totals.hpp"
#include "number/bounded_sums.hpp"
#include "rules/upper.hpp"

namespace errbound::bulk::sums {
namespace {

using detail::Upper;
using Value = detail::FastEnclosure;
using Terms = detail::Terms<double>;

constexpr std::size_t piece_size = 16 * block_size;

/// A sum of two terms is one rounding, whose bound jumps at the slightest widening. So that few
/// terms are left to the rules.
constexpr std::size_t least_count = 3;

/// The open sum of a block of three terms or more, with the host's rounding in its ends. Nothing
/// if it cannot tell whether the sum is exact.
///
/// Claim: totals of multiples of the grain that stay below 2^p grains are exact, and by monotony
/// one that does not is computed as at least that. Otherwise, with k additions, a total of
/// magnitudes errs by at most g(k), just over k epsilon / 2 (Higham, Lemma 3.1), and one more
/// epsilon covers the step from a nearest rounding to any other. `above` and `below` may be totals
/// of gaps less residuals, which are at most half as large, so they err by 3 g(k). The real total
/// is a sum of exact products in doubles, which errs by the host's g(k) times the mass, or in f64 a
/// compensated one, which errs by g(k)^2 times it (Ogita, Rump and Oishi, Accurate Sum and Dot
/// Product, 2005, section 5).
template <std::floating_point T>
std::optional<Terms> terms_from(const BlockTotals& totals) {
  constexpr double epsilon = std::numeric_limits<T>::epsilon();
  Terms terms{.lo = totals.total.high,
              .hi = totals.total.high,
              .positive = totals.positive,
              .negative = totals.negative,
              .count = totals.count,
              .grain = detail::no_grain};
  if (totals.grain > 0) {
    if (std::max(totals.positive, totals.negative) * (epsilon / 2) >= totals.grain) return {};
    terms.grain = std::ilogb(totals.grain);
    return terms;
  }
  const std::size_t roundings = totals.additions + 4;
  const Upper padding = 1 + static_cast<double>(roundings) * epsilon;
  terms.positive = (totals.positive * padding).value();
  terms.negative = (totals.negative * padding).value();
  const Upper growth = detail::host_growth(roundings);
  const Upper own = (Upper(terms.positive) + terms.negative) *
                    (std::same_as<T, float> ? growth : growth * growth);
  terms.hi_rest =
      detail::sum_up(totals.total.low, (totals.above * padding * padding + own).value());
  terms.lo_rest =
      detail::sum_down(totals.total.low, -(totals.below * padding * padding + own).value());
  return terms;
}

/// The least and the largest magnitude of a factor, once cut to a format in which it is normal.
/// This is `highest_rounding`; T holds both, since neither leaves the factor's binade.
template <std::floating_point T>
std::pair<T, T> cut_sizes(const detail::Model& to, T factor) {
  const double size = std::fabs(factor);
  if (size < to.format.smallest_normal) return {std::fabs(factor), std::fabs(factor)};
  double most = detail::format_up(to.format, size);
  double least = -detail::format_up(to.format, -size);
  if (!to.directed) {
    const double error = detail::binade(size) * to.operation.unit;
    most = std::min(most, size + error);
    if (!to.may_truncate) least = std::max(least, size - error);
  }
  return {static_cast<T>(least), static_cast<T>(most)};
}

template <std::floating_point T>
class RowCalculator : detail::SumCalculator<double, detail::DoubleDouble> {
 public:
  RowCalculator(const Rows& rows, const detail::Setting& setting)
      : SumCalculator(declared_target),
        rows_(rows),
        cut_(setting.conversion(factor_format(rows, setting))),
        cuts_(!holds(cut_.format.format, setting.declared.storage)),
        on_cores_(is_on_cores(rows, setting)),
        ordinary_(ordinary_terms(setting)),
        share_(static_cast<T>(model().operation.unit / model().format.epsilon)) {}

  Part gather(Strand strand) const {
    Part part{constant({})};
    BlockBuffer<T> buffer;
    for (std::size_t i = 0; i < strand.parts(block_size); ++i) {
      add_block(part, buffer.load(rows_, strand.part(i, block_size)));
    }
    return part;
  }

  void join(Part& part, const Part& more) const {
    part.sum = add(part.sum, more.sum, Order::any());
    part.lifted = std::max(part.lifted, more.lifted);
    part.flushable += more.flushable;
  }

  Bound close(std::size_t row, const Part& part, Order order, Format output,
              detail::Flags& flags) const {
    detail::OpenDot<Value> dot;
    Value total = part.sum;
    if (rows_.has_start()) {
      add_start(order, dot, start_of(row));
      total = add(dot.ordinary.value, total, Order::any());
    }
    if (!rows_.b) return store(output, finish_sum(order, total, rows_.length, false), flags);
    dot.ordinary = dot.open = detail::State<Value>(total);
    dot.lifted = part.lifted;
    dot.units = context().units();
    return store(output, finish_dot(order, dot, rows_.length, rows_.has_start()), flags);
  }

 private:
  /// Claim: such a factor is normal in each format that may flush, round or lift it. The residual
  /// of a product of 2^(p + 2) normal numbers or more is a number of the format (Boldo and Daumas,
  /// 2003); another 2^2 covers the cuts.
  Ordinary<T> ordinary_terms(const detail::Setting& setting) const {
    const detail::Model& memory = setting.conversion(setting.declared.storage);
    const FormatInfo& own = model().format;
    double least = std::max({own.smallest_normal, memory.flush_below, cut_.flush_below});
    if (cuts_ || on_cores_) least = std::max(least, cut_.format.smallest_normal);
    if (on_cores_) least = std::max(least, memory.format.smallest_normal);
    const double most = std::min(cut_.format.largest, own.largest);
    // In f64 the host's own rounding must not underflow either.
    const bool has_residuals = rows_.b || std::same_as<T, double>;
    const double least_product = has_residuals ? 32 * own.smallest_normal / own.epsilon : 0;
    // On tensor cores a zero times a huge factor may outweigh the other terms.
    return {static_cast<T>(least), static_cast<T>(on_cores_ ? std::min(most, 0x1p30) : most),
            static_cast<T>(on_cores_ ? 0x1p-90 : least_product)};
  }

  Value start_of(std::size_t row) const {
    if (rows_.scalar_start) return apply(detail::Unary::passed, constant({*rows_.scalar_start}));
    return input(rows_.starts[row % rows_.starts.size()]);
  }

  void add_block(Part& part, Block<T> block) const {
    if (block.size < least_count) return add_by_rules(part, block);
    const BlockTotals totals = totals_of(block, ordinary_, share_);
    if (totals.is_ordinary) return add_ordinary(part, block, totals);
    BlockBuffer<T> rest;
    for (std::size_t i = 0; i < block.size; ++i) {
      if (ordinary_.has(block.a[i], block.second(i))) {
        rest.set(i, block.a[i], block.second(i));
      } else {
        rest.set(i, 0, 0);
        add_by_rules(part, block.a[i], block.second(i));
      }
    }
    add_ordinary(part, rest.like(block), totals_of(rest.like(block), ordinary_, share_));
  }

  void add_ordinary(Part& part, Block<T> block, const BlockTotals& totals) const {
    // Claim: a zero is lifted to the smallest normal f32, and a cut at most doubles its partner.
    // No other ordinary product is lifted, so none is above the mass of the terms.
    if (on_cores_ && totals.count < block.size) {
      const double partner = std::max<double>(2 * totals.largest_factor, ordinary_.least_factor);
      part.lifted = std::max(part.lifted, partner * info(Format::f32).smallest_normal);
    }
    if (totals.count == 0) return;
    std::optional<Terms> terms;
    if (totals.is_ordinary && totals.count >= least_count) terms = terms_from<T>(totals);
    if (terms && cuts_) terms = with_cuts(block, *terms);
    if (terms) {
      const detail::DoubleDouble reference = detail::exact_sum(totals.total.high, totals.total.low);
      part.sum = add(part.sum, make(*terms, reference), Order::any());
      return;
    }
    for (std::size_t i = 0; i < block.size; ++i) {
      if (block.a[i] != 0 && block.second(i) != 0) add_by_rules(part, block.a[i], block.second(i));
    }
  }

  /// Claim: a cut keeps a factor's sign, so a product is highest with both magnitudes at their
  /// largest if it is positive, and at their least if it is negative. Rounding is monotone.
  std::optional<Terms> with_cuts(Block<T> block, const Terms& uncut) const {
    BlockBuffer<T> highest;
    BlockBuffer<T> lowest;
    bool is_changed = false;
    for (std::size_t i = 0; i < block.size; ++i) {
      const auto [least_a, most_a] = cut_sizes(cut_, block.a[i]);
      const auto [least_b, most_b] = cut_sizes(cut_, block.b[i]);
      const T sign = std::copysign(T{1}, block.a[i] * block.b[i]);
      (sign > 0 ? highest : lowest).set(i, sign * most_a, most_b);
      (sign > 0 ? lowest : highest).set(i, sign * least_a, least_b);
      is_changed = is_changed || (most_a * most_b != 0 && (least_a != most_a || least_b != most_b));
    }
    if (!is_changed) return uncut;
    Ordinary<T> once_cut = ordinary_;
    once_cut.least_product /= 4;
    const auto terms_at = [&](const BlockBuffer<T>& ends) {
      BlockTotals totals = totals_of(ends.like(block), once_cut, share_);
      totals.grain = 0;
      return totals.is_ordinary ? terms_from<T>(totals) : std::nullopt;
    };
    std::optional<Terms> terms = terms_at(highest);
    const std::optional<Terms> lower = terms_at(lowest);
    if (!terms || !lower) return std::nullopt;
    terms->lo = lower->lo;
    terms->lo_rest = lower->lo_rest;
    terms->negative = lower->negative;
    return terms;
  }

  void add_by_rules(Part& part, Block<T> block) const {
    for (std::size_t i = 0; i < block.size; ++i) add_by_rules(part, block.a[i], block.second(i));
  }

  void add_by_rules(Part& part, double a, double b) const {
    const double least =
        rows_.b ? context().input_flush() : conversion(context().storage).flush_below;
    if (std::fabs(a * b) < model().flush_below ||
        std::min(std::fabs(a), std::fabs(b)) < std::max(least, model().flush_below)) {
      part.flushable += a * b;
    }
    if (!rows_.b) {
      part.sum = add(part.sum, input(a), Order::any());
      return;
    }
    detail::OpenDot<Value> dot;
    dot.ordinary = detail::State<Value>(part.sum);
    dot.lifted = part.lifted;
    add_product(Order::any(), dot, input(a), input(b), 1);
    part.sum = dot.ordinary.value;
    part.lifted = dot.lifted;
  }

  const Rows& rows_;
  const detail::Model& cut_;
  bool cuts_;
  bool on_cores_;
  Ordinary<T> ordinary_;
  T share_;
};

Outline outline_of(const Part& part) {
  const Terms& terms = part.sum.terms;
  const double mass = detail::is_open(terms) ? std::max(terms.positive, terms.negative)
                                             : std::max(terms.hi, -terms.lo);
  return {mass, part.flushable, terms.count};
}

}  // namespace

template <std::floating_point T>
detail::Gathered RowProof::bound_rows(const detail::Setting& setting) {
  const Order order = detail::use_declared_order();
  const RowCalculator<T> calculator(rows_, setting);
  const auto row_at = [&](std::size_t row) { return Strand{row * rows_.length, rows_.length}; };
  const std::size_t pieces = row_at(0).parts(piece_size);
  if (rows_.length > block_size && pieces_.empty()) {
    pieces_.resize(rows_.count * pieces);
    in_threads(pieces_.size(), [&](std::size_t i) {
      pieces_[i] = calculator.gather(row_at(i / pieces).part(i % pieces, piece_size));
    });
  }
  std::vector<Bound> bounds = large_vector<Bound>(rows_.count);
  std::atomic<detail::Flags> all_flags = 0;
  in_threads(rows_.count, [&](std::size_t row) {
    Part part = pieces_.empty() ? calculator.gather(row_at(row)) : pieces_[row * pieces];
    for (std::size_t i = 1; i < pieces; ++i) calculator.join(part, pieces_[row * pieces + i]);
    detail::Flags flags = 0;
    bounds[row] = calculator.close(row, part, order, output_, flags);
    if (flags != 0) all_flags |= flags;
    if (!outlines_.empty()) outlines_[row] = outline_of(part);
  });
  return {{"result", {rows_.count}, output_, std::move(bounds), {}}, all_flags};
}

detail::Evaluation RowProof::evaluate(const detail::Setting& setting) {
  detail::Evaluation evaluation;
  evaluation.outputs.push_back(setting.declared.compute == Format::f32
                                   ? bound_rows<float>(setting)
                                   : bound_rows<double>(setting));
  evaluation.findings = detail::Session::finish();
  return evaluation;
}

}  // namespace errbound::bulk::sums
