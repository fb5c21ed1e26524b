// `sum` and `dot` along rows. They only gather terms; open_sums.cpp closes the sums.

#include <algorithm>
#include <cmath>
#include <optional>

#include "rules/upper.hpp"
#include "tensor/buffer.hpp"
#include "tensor/operations.hpp"
#include "tensor/threads.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/reductions.cpp"
#include <hwy/foreach_target.h>

#include "tensor/chains-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

/// The node's first operand has the terms. If it has three, the others are their factors: inputs,
/// whose plain blocks are multiplied here.
struct Rows {
  std::size_t length;
  Order order;
  Factors factors;
};

/// Of a stretch of a row.
struct Totals {
  Terms<double> terms{.grain = -no_grain};
  DoubleDouble reference;
  double lifted = 0;
  // For the band.
  double variance = 0;
  double common = 0;
  double known = 0;  ///< The squares of the common parts.
  double reach = 0;  ///< Of terms that are open sums, as is the drift.
  double drift = 0;
  bool rounds_products = false;
  Survey survey;

  void add(const Model& model, const Terms<double>& more, DoubleDouble total) {
    terms = scalar_sum(model, terms, more);
    reference = reference + total;
  }
  void add(const Model& model, const Totals& later) {
    add(model, later.terms, later.reference);
    lifted = std::max(lifted, later.lifted);
    variance += later.variance;
    common += later.common;
    known += later.known;
    reach = std::max(reach, later.reach);
    drift = std::max(drift, later.drift);
    rounds_products = rounds_products || later.rounds_products;
    survey.add(later.survey);
  }
};

/// One thread's way to the terms.
class Adder {
 public:
  /// A stretch's terms stay in the cache for the band.
  static constexpr std::size_t longest = std::size_t{1} << 15;

  Adder(const Node& node, Run::Record& record, const Rows& rows)
      : model_(node.model()),
        rows_(rows),
        is_wide_(node.is_wide()),
        is_open_(node.operands.front()->is_open()),
        with_band_(record.with_band),
        terms_(std::min(rows.length, longest)) {
    for (const Handle& operand : node.operands) cursors_.emplace_back(*operand, record);
  }

  /// The caller will read on as far as `end`.
  Totals add(std::size_t first, std::size_t count, std::size_t end, bool may_be_plain = true) {
    Totals totals;
    Plain plain{0, 0, 0, 0, {0, 0}};
    step_ = infinity;
    least_ = {infinity, infinity};
    largest_ = {0, 0};
    for (std::size_t done = 0; done < count; done += block_size) {
      const std::size_t part = std::min(block_size, count - done);
      const Source source = read(first + done, part, end, may_be_plain && count > few_terms);
      double* const terms = with_band_ ? &terms_[done] : nullptr;
      if (!source.is_plain) {
        add_any(source.a, part, totals);
        if (with_band_) std::copy_n(source.a.reference, part, terms);
        continue;
      }
      note_sizes(source, part);
      if (is_wide_) {
        source.b ? add_plain<true, true>(source, part, plain, terms)
                 : add_plain<true, false>(source, part, plain, terms);
      } else {
        source.b ? add_plain<false, true>(source, part, plain, terms)
                 : add_plain<false, false>(source, part, plain, terms);
      }
    }
    if (largest_[0] + largest_[1] == 0) return totals;
    if (count == rows_.length && total_of(plain.count) <= few_terms)
      return add(first, count, end, false);
    join(plain, count, totals);
    return totals;
  }

  /// Of the last stretch that was added.
  std::span<const double> terms(std::size_t count) const { return {terms_.data(), count}; }

  std::span<const double> read_terms(std::size_t first, std::size_t count) {
    for (std::size_t done = 0; done < count; done += block_size) {
      const std::size_t part = std::min(block_size, count - done);
      const Source source = read(first + done, part, first + count, true);
      for (std::size_t i = 0; i < part; i += lanes) {
        const Lanes x = load(source.a.reference + i);
        store(source.b ? x * load(source.b->reference + i) : x, &terms_[done + i]);
      }
    }
    return terms(count);
  }

 private:
  /// So few are worth the exact ends of their products.
  static constexpr std::size_t few_terms = 16;

  struct Source {
    Block a;
    std::optional<Block> b;
    bool is_plain;  ///< And no term is flushed, or near underflow or overflow.
  };

  struct Plain {
    Lanes positive;
    Lanes negative;
    Lanes count;
    Lanes binades;  ///< Of products.
    Pair total;     ///< Only for f64.
  };

  Source read(std::size_t first, std::size_t count, std::size_t end, bool may_be_plain) {
    const auto suits = [](const Block& x, double flush) {
      return x.largest <= largest_ordinary && x.least >= std::max(flush, least_ordinary);
    };
    if (may_be_plain && cursors_.size() == 3) {
      const Block a = cursors_[1].read(first, count, end);
      const Block b = cursors_[2].read(first, count, end);
      if (suits(a, rows_.factors.a.flush) && suits(b, rows_.factors.b.flush) &&
          a.least * b.least > model_.format.smallest_normal &&
          a.largest * b.largest < model_.format.largest / 2) {
        return {a, b, true};
      }
    }
    const Block x = cursors_[0].read(first, count, end);
    return {x, std::nullopt, may_be_plain && suits(x, model_.flush_below)};
  }

  /// The step is 0 once the terms can no longer add exactly.
  void note_sizes(const Source& source, std::size_t count) {
    for (std::size_t which = 0; which < 2; ++which) {
      const Block& own = which == 0 || !source.b ? source.a : *source.b;
      least_[which] = std::min(least_[which], own.least);
      largest_[which] = std::max(largest_[which], own.largest);
    }
    Lanes step = step_;
    Lanes largest = 0;
    for (std::size_t i = 0; i < count && step_ > 0; i += lanes) {
      const Lanes a = where(before(count, i), load(source.a.reference + i));
      const Lanes b = source.b ? where(before(count, i), load(source.b->reference + i)) : 1;
      step = min(step, step_of(a) * step_of(b));
      largest = max(largest, abs(a * b));
      if (any(largest > step * power_of_two(model_.format.precision))) step_ = 0;
    }
    if (step_ > 0) step_ = least_of(step);
  }

  /// Products of formats narrower than f64 are exact in doubles.
  template <bool IsWide, bool Multiplies>
  static void add_plain(const Source& source, std::size_t count, Plain& totals, double* terms) {
    Lanes positive = totals.positive;
    Lanes negative = totals.negative;
    Lanes present = totals.count;
    Lanes binades = totals.binades;
    Lanes high = totals.total.high;
    Lanes low = totals.total.low;
    const double* const a = source.a.reference;
    const double* const b = Multiplies ? source.b->reference : a;
    for (std::size_t i = 0; i < count; i += lanes) {
      Lanes first = load(a + i);
      Lanes second = load(b + i);
      if (HWY_UNLIKELY(i + lanes > count)) {
        first = where(before(count, i), first);
        second = where(before(count, i), second);
      }
      const Lanes x = Multiplies ? first * second : first;
      positive += max(x, 0);
      negative = negative - min(x, 0);
      present += where(!(x == 0), 1);
      if constexpr (Multiplies) binades += binade(x);
      if constexpr (IsWide) {
        const Pair sum = exact_sum(high, x);
        high = sum.high;
        low += Multiplies ? sum.low + fma(first, second, -x) : sum.low;
      }
      if (terms != nullptr) store(x, terms + i);
    }
    totals = {positive, negative, present, binades, {high, low}};
  }

  /// Claim: the host's totals of n sizes err by at most `host_growth(n)` of themselves, and the
  /// compensated total by its square (Ogita, Rump and Oishi, SIAM J. Sci. Comput. 26, 2005). A
  /// normal product rounds by at most u of its binade. If all terms are multiples of a step on
  /// which the format adds them exactly, neither it nor the host has rounded.
  void join(const Plain& plain, std::size_t count, Totals& totals) const {
    Upper positive = total_of(plain.positive);
    Upper negative = total_of(plain.negative);
    const DoubleDouble total =
        is_wide_ ? total_of(plain.total) : detail::exact_sum(positive.value(), -negative.value());
    const bool multiplies = cursors_.size() == 3;
    // In f64 the host may have rounded a total down to the limit.
    const double limit =
        step_ * power_of_two(model_.format.precision) * (is_wide_ ? 1 - 0x1p-53 : 1);
    const bool is_exact = std::max(positive.value(), negative.value()) <= limit &&
                          step_ >= std::max(model_.format.smallest_subnormal, model_.flush_below);
    double error = 0;
    if (!is_exact) {
      totals.rounds_products = multiplies && !rows_.factors.multiply_exactly;
      const Upper unit = totals.rounds_products ? model_.operation.unit : 0;
      const Upper host = host_growth(count + 16);
      const Upper enlarged = (Upper(1) + host) * (Upper(1) + unit);
      positive = positive * enlarged;
      negative = negative * enlarged;
      error = (unit * total_of(plain.binades) * enlarged +
               (is_wide_ ? host * host : host) * (positive + negative))
                  .value();
    }
    const std::int32_t grain = !is_exact          ? no_grain
                               : step_ < infinity ? std::ilogb(step_)
                                                  : -no_grain;
    const Terms<double> terms =
        terms_around(total, {-error, error}, positive.value(), negative.value(),
                     static_cast<std::uint64_t>(total_of(plain.count)), grain);
    totals.add(model_, terms, total);
    if (rows_.factors.a.lift > 0) {
      totals.lifted =
          std::max(totals.lifted,
                   largest_of(lifted_product(rows_.factors, least_, {largest_[0], largest_[1]})));
    }
  }

  void add_any(const Block& x, std::size_t count, Totals& totals) const {
    const Addends nothing{{0, 0}, {0, 0}, 0, 0, 0, 0};
    Addends sum = nothing;
    Pair reference{0, 0};
    Moments errors{0, 0, 0};
    Lanes known = 0;
    Lanes lifted = 0;
    Lanes reach = 0;
    Lanes drift = 0;
    for (std::size_t i = 0; i < count; i += lanes) {
      const Addends own = addends_at(x, i, is_open_, model_.flush_below);
      const Mask counts = before(count, i);
      const Mask is_done =
          counts && own.positive + own.negative + abs(own.lo.high) + abs(own.hi.high) < 0x1p900 &&
          abs(load(x.reference + i)) < 0x1p900 && !has_bits(load(x.flags + i)) &&
          all_lanes(count > 2 * lanes);
      for_each_in(!is_done, i, count, [&](std::size_t j) {
        totals.add(model_, terms_at(x, j), {x.reference[j], x.low[j]});
      });
      sum = merged(sum, where(is_done, own, nothing));
      reference = reference + where(is_done, reference_at(x, i), {0, 0});
      const Moments of_term = moments_at(x, i);
      errors = errors + where(counts, Moments{mean_square(of_term), of_term.common, 0});
      known += where(counts, of_term.common * of_term.common);
      lifted = max(lifted, where(counts, load(x.lifted + i)));
      reach = max(reach, where(counts, load(x.reach + i)));
      drift = max(drift, where(counts, abs(load(x.drift + i))));
    }
    if (count > 2 * lanes) {
      put(lanes_, 0, sum, reference);
      const Block each = lanes_.block();
      for (std::size_t j = 0; j < lanes; ++j)
        totals.add(model_, terms_at(each, j), {each.reference[j], each.low[j]});
    }
    totals.variance += total_of(errors.variance);
    totals.common += total_of(errors.common);
    totals.known += total_of(known);
    totals.lifted = std::max(totals.lifted, largest_of(lifted));
    totals.reach = std::max(totals.reach, largest_of(reach));
    totals.drift = std::max(totals.drift, largest_of(drift));
  }

  const Model& model_;
  const Rows& rows_;
  bool is_wide_;
  bool is_open_;
  bool with_band_;
  Buffer<double> terms_;
  std::vector<Cursor> cursors_;
  Room lanes_;
  // Of the plain blocks of a stretch, and of each factor.
  double step_ = 0;
  std::array<double, 2> least_{};
  std::array<double, 2> largest_{};
};

class Reducing : public Reader {
 public:
  Reducing(const Node& node, Run::Record& record, const Rows& rows)
      : node_(node),
        record_(record),
        rows_(rows),
        adder_(node, record, rows),
        surveyor_(node.model(), rows.order, rows.length, rows.factors.a.lift > 0),
        search_(rows.length, node.size * rows.length) {}

  Block read(std::size_t first, std::size_t count) override {
    for (std::size_t i = 0; i < count; ++i) add_row(first + i, i, (first + count) * rows_.length);
    return room_.block();
  }

 private:
  /// Threads share the stretches of a long row, unless they share the rows.
  template <std::invocable<Adder&, std::size_t, std::size_t> Work>
  auto in_stretches(const Work& work) {
    std::vector<decltype(work(adder_, 0, 0))> all(parts_of(rows_.length, Adder::longest));
    const bool is_shared = uses_threads(all.size());
    in_threads(all.size(), [&]() -> Worker {
      return [&, own = is_shared ? std::make_shared<Adder>(node_, record_, rows_)
                                 : nullptr](std::size_t task) {
        const std::size_t first = task * Adder::longest;
        all[task] =
            work(own ? *own : adder_, first, std::min(Adder::longest, rows_.length - first));
      };
    });
    return all;
  }

  Resonance resonance_in(std::size_t row, const Survey& survey) {
    if (!surveyor_.may_resonate(survey) || !search_.is_due(row)) return {};
    if (rows_.length <= Adder::longest)
      return search_.in(node_.model(), adder_.terms(rows_.length));
    const std::size_t count =
        std::min(rows_.length, std::max(ResonanceSearch::most_terms, rows_.length / 64));
    const std::size_t start = row * rows_.length + (rows_.length - count) / 2;
    std::vector<double> middle;
    middle.reserve(count);
    in_parts(start, start + count, Adder::longest, [&](std::size_t first, std::size_t part) {
      const std::span<const double> own = adder_.read_terms(first, part);
      middle.insert(middle.end(), own.begin(), own.end());
    });
    return search_.in(node_.model(), middle,
                      static_cast<double>(rows_.length) / static_cast<double>(count));
  }

  void add_row(std::size_t row, std::size_t i, std::size_t end) {
    const Model& model = node_.model();
    const std::size_t start = row * rows_.length;
    const bool is_long = rows_.length > Adder::longest;
    const auto add = [&](Adder& adder, std::size_t first, std::size_t count) {
      Totals own = adder.add(start + first, count, is_long ? start + first + count : end);
      if (record_.with_band) own.survey = surveyor_.survey(adder.terms(count), first);
      return own;
    };
    Totals totals = is_long ? Totals() : add(adder_, 0, rows_.length);
    if (is_long) {
      for (const Totals& own : in_stretches(add)) totals.add(model, own);
    }
    tuned::put(room_, i, totals.terms, totals.reference);
    room_.lifted[i] = totals.lifted;
    if (!record_.with_band) return;
    const Survey& survey = totals.survey;
    const Course course = surveyor_.course(survey, resonance_in(row, survey));
    const PerRung gaps = surveyor_.gaps(course);
    Losses losses = is_long ? Losses() : surveyor_.losses(adder_.terms(rows_.length), gaps);
    if (is_long) {
      const auto lose = [&](Adder& adder, std::size_t first, std::size_t count) HWY_ATTR {
        return surveyor_.losses(adder.read_terms(start + first, count), gaps);
      };
      for (const Losses& own : in_stretches(lose)) {
        for (std::size_t r = 0; r < rungs; ++r) losses[r].add(own[r]);
      }
    }
    const ChainFigures chain = surveyor_.figures(survey, course, losses);
    const Moments of_terms = Moments{totals.variance, totals.common, 0} +
                             products_errors(model, totals.rounds_products ? 1 : 0,
                                             survey.walk.total, survey.squares, survey.sizes);
    const Moments errors =
        inherited_errors(of_terms, survey.walk.total, survey.squares, totals.known) + chain.inner;
    // Later rows overwrite the other lanes.
    store(errors, room_, i);
    store(max(chain.reach, totals.reach), room_.reach + i);
    store(chain.drift + copysign(totals.drift, chain.drift), room_.drift + i);
    room_.squares[i] = survey.squares;
  }

  const Node& node_;
  Run::Record& record_;
  const Rows& rows_;
  Adder adder_;
  Surveyor surveyor_;
  ResonanceSearch search_;
  Room room_;
};

Handle reduced(std::vector<Handle> operands, std::size_t length, Order order,
               const Factors& factors) {
  return node_read_by<Reducing>(std::move(operands), Rows{length, order, factors});
}

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::detail::tuned {
namespace {

HWY_EXPORT(reduced);

Handle rows_gathered(const std::vector<Handle>& operands, std::size_t length, Order order,
                     const Factors& factors) {
  // This throws if no such sum has the order.
  depth_of(order, length);
  const Node& terms = *operands.front();
  Handle node = HWY_DYNAMIC_DISPATCH(reduced)(operands, length, order, factors.thresholds());
  node->size = terms.size / length;
  node->share = rows_in_a_share(terms, length, ResonanceSearch(length, terms.size).period());
  node->is_local = false;
  node->terms_each = length;
  node->open = repeated(terms.open, length);
  return node;
}

}  // namespace

Handle sum(const Handle& x, std::size_t length, Order order) {
  // Under a declared order each term is complete before it joins the sum.
  const Handle node = rows_gathered({order == Order::any() ? x : closed(x)}, length, order, {});
  return finished_sum(finished(node), nullptr, {order, length});
}

Handle dot(const Handle& a, const Handle& b, std::size_t length, const Handle& start, Order order) {
  const Factors factors = factors_of(a, b, true);
  std::vector operands{products_of(factors)};
  operands.front()->terms_each = 0;
  if (factors.a.node->is_input && factors.b.node->is_input) {
    operands.insert(operands.end(), {factors.a.node, factors.b.node});
  }
  const Handle node = rows_gathered(operands, length, order, factors);
  node->open = factors.open_sum(length);
  return finished_sum(finished(node), start, {order, length});
}

}  // namespace errbound::detail::tuned
#endif
