// Additions gather their terms, and one node charges their rounding when the sum is read.

#include <algorithm>
#include <bit>
#include <cmath>

#include "tensor/chains.hpp"
#include "tensor/closing.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/open_sums.cpp"
#include <hwy/foreach_target.h>

#include "tensor/open_sums-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

/// As in Planes.
struct ChainState {
  Lanes reach;
  Lanes squares;
  Lanes drift;
};

HWY_INLINE ChainState chain_at(const Block& x, std::size_t i, bool is_open) {
  if (is_open) return {load(x.reach + i), load(x.squares + i), load(x.drift + i)};
  const Lanes term = load(x.reference + i);
  return {abs(term), term * term, 0};
}

/// Of an addend's terms, once they meet a gap that may be larger than their own. As on a new rung
/// of the scalars' ladder, those that lie within half of it err as their mean does.
HWY_INLINE Lanes drift_at(const FormatInfo& format, Lanes gap, Lanes total, Lanes count,
                          const ChainState& chain) {
  const Lanes each = 1 / (max(count, 1) * gap);
  const Lanes mean = total * each;
  const Mask are_alike = chain.squares * each / gap - mean * mean < 0.25 &&
                         (count <= 1 || gap_at(format, chain.reach) < gap);
  return where(are_alike, (rint(mean) - mean) * count, chain.drift);
}

/// The last operand has the sign; a lone one is the whole sum.
void gather(const Step& step, double sign) {
  const Model& model = step.node.model();
  const bool is_alone = step.in.size() == 1;
  const Block a = is_alone ? Block() : step.in.front();
  const Block& b = step.in.back();
  const bool a_is_open = is_alone || step.node.operands.front()->is_open();
  const bool b_is_open = step.node.operands.back()->is_open();
  for (std::size_t i = 0; i < step.count; i += lanes) {
    const Addends x = addends_at(a, i, a_is_open, model.flush_below);
    Addends y = addends_at(b, i, b_is_open, model.flush_below);
    Pair second = reference_at(b, i);
    if (sign < 0) {
      y = -y;
      second = -second;
    }
    const Addends sum = merged(x, y);
    const Pair reference = reference_at(a, i) + second;
    put(step.out, i, sum, reference);
    store(max(load(a.lifted + i), load(b.lifted + i)), step.out.lifted + i);
    const Mask is_done = is_ordinary(sum) && abs(reference.high) < infinity &&
                         !has_bits(load(a.flags + i) | load(b.flags + i));
    for_each_in(!is_done, i, step.count, [&](std::size_t j) {
      put(step.out, j,
          scalar_sum(model, terms_at(a, j), sign < 0 ? negated(terms_at(b, j)) : terms_at(b, j)),
          DoubleDouble{a.reference[j], a.low[j]} +
              DoubleDouble{sign * b.reference[j], sign * b.low[j]});
    });
    if (!step.with_band) continue;
    const Moments errors = moments_at(a, i) + moments_at(b, i) * sign;
    store(errors.variance, step.out.variance + i);
    store(errors.common, step.out.common + i);
    store(errors.bias, step.out.bias + i);
    const ChainState first = chain_at(a, i, a_is_open);
    ChainState last = chain_at(b, i, b_is_open);
    last.drift = last.drift * sign;
    const Lanes squares = first.squares + last.squares;
    // In f64 the squares may overflow.
    const Lanes shuffled = where(squares < infinity, sqrt(squares));
    const Lanes reach = max(max(first.reach, last.reach), max(abs(reference.high), shuffled));
    store(reach, step.out.reach + i);
    store(squares, step.out.squares + i);
    if (step.node.open.terms <= short_chain) continue;
    const Lanes gap = gap_at(model.format, reach);
    store(drift_at(model.format, gap, load(a.reference + i), x.count, first) +
              drift_at(model.format, gap, second.high, y.count, last),
          step.out.drift + i);
  }
}

void negate(const Step& step) {
  const Block& x = step.in[0];
  for (std::size_t i = 0; i < step.count; i += lanes) {
    put(step.out, i, -ends_at(x, i), -reference_at(x, i));
    store(load(x.flags + i), step.out.flags + i);
    if (step.with_band) put(step.out, i, step.node.model(), moments_at(x, i) * -1);
  }
}

/// As `adds_exactly`, if sizes up to `largest` must fit so many bits.
HWY_INLINE Mask adds_exactly(const Model& model, const Addends& x, Lanes largest, int bits) {
  const double finest = std::max({model.format.smallest_subnormal, model.flush_below, 0x1p-1000});
  return x.resolution <= 1 / finest && largest * x.resolution <= power_of_two(bits);
}

HWY_INLINE Moments closing_errors(const Closing& closing, const Block& x, std::size_t i,
                                  const Addends& sum, double depth, double joined) {
  const Model& model = closing.context.model;
  const Lanes total = load(x.reference + i);
  const Lanes reach = load(x.reach + i);
  if (closing.declaration.order == Order::compensated()) {
    return kahans_errors(model, total, load(x.squares + i));
  }
  Moments own = additions_of(model, total, joined > 0 ? min(sum.count, joined) : sum.count, reach,
                             load(x.drift + i), depth);
  if (!closing.cores.empty()) {
    const Lanes one_sided = abs(total) / sqrt(sum.count * load(x.squares + i));
    const Truncation cuts =
        truncation_on(coarsest(closing.cores), sum.count, where(one_sided < 1, one_sided, 1));
    own = own +
          Moments{cuts.noise * cuts.noise, copysign(cuts.loss, -total), cuts.loss} * binade(reach);
  } else if (closing.open.units.rounds_to_odd) {
    // Rounding to odd moves a whole gap for the least term.
    own = own + noise_of(gap_at(model.format, reach));
  }
  // Some order adds up all the terms of one sign first. If that overflows, nothing is typical. The
  // proof's totals may be far too large, and the squares limit the real ones.
  const Lanes one_sign =
      min(sqrt(sum.count * load(x.squares + i)), max(sum.positive, sum.negative));
  own.variance = where(one_sign <= model.format.largest, own.variance, not_a_number);
  return own;
}

void close(const Step& step, Closing& closing) {
  const Model& model = closing.context.model;
  const Declaration& declaration = closing.declaration;
  const Block& x = step.in[0];
  const bool is_kahan = declaration.order == Order::compensated();
  int block_bits = model.format.precision;
  for (const TensorCore& core : closing.cores) {
    block_bits = std::min({block_bits, core.fraction_bits, core.result_bits});
  }
  const bool on_cores = !closing.cores.empty();
  const auto depth = static_cast<double>(closing.depth(closing.open.terms));
  const double joined = accumulators_of(declaration.order, declaration.terms, on_cores).joined();
  Lanes longest = 0;
  for (std::size_t i = 0; i < step.count; i += lanes) {
    const Addends sum = addends_at(x, i, true, 0);
    const Mask counts = before(step.count, i);
    longest = max(longest, where(counts, sum.count));
    const Lanes mass = max(sum.positive, sum.negative);
    Lanes error = 0;
    Lanes floor = 0;
    Lanes factor = 1;
    Lanes enlarged = 0;
    const Mask is_long =
        sum.count > 2 && !adds_exactly(closing.additions, sum, mass, model.format.precision);
    Mask in_blocks = all_lanes(false);
    const Lanes top = max(max(mass, load(x.lifted + i)), model.format.smallest_normal);
    if (on_cores) in_blocks = sum.count > 0 && !adds_exactly(model, sum, top, block_bits);
    // Counts that are within an eighth share their charges.
    for (Mask left = (is_long || in_blocks) && counts && all_lanes(!is_kahan); any(left);) {
      const double most = largest_of(where(left, sum.count));
      const Mask alike = left && sum.count >= most * 0.875;
      const Charges& charges = closing.charges(most);
      const Lanes ordinary =
          min(charges.by_depth * (sum.positive + sum.negative), charges.by_count * mass) +
          charges.fixed;
      const Lanes by_cores = where(in_blocks, charges.in_blocks * top + charges.fixed_in_blocks);
      error = where(alike, padded(max(where(is_long, ordinary), by_cores)), error);
      floor = where(alike, charges.floor, floor);
      factor = where(alike, charges.factor, factor);
      if (charges.cuts_enlarge) enlarged = error;
      left = left && !alike;
    }
    const auto reach = [&](Lanes own) HWY_ATTR {
      return where(own > 0, padded((own + floor) * factor + enlarged) + 0x1p-1073);
    };
    Ends result{sum_down(sum.lo.high, sum_down(sum.lo.low, -error)),
                sum_up(sum.hi.high, sum_up(sum.hi.low, error))};
    const Mask is_charged = error > 0;
    result = where(is_charged,
                   Ends{max(result.lo, -reach(sum.negative)), min(result.hi, reach(sum.positive))},
                   result);
    if (any(sum.count == 2)) {
      const Ends once = rounded(
          closing.additions, {sum_down(sum.lo.high, sum.lo.low), sum_up(sum.hi.high, sum.hi.low)});
      result = where(sum.count == 2, hull(result, once), result);
    }
    put(step.out, i, result, reference_at(x, i));
    const Mask is_done = is_ordinary(sum) && !has_bits(load(x.flags + i)) && error < infinity &&
                         reach(mass) <= model.format.largest && fits(model.format, result) &&
                         all_lanes(!is_kahan);
    for_each_in(!is_done, i, step.count, [&](std::size_t j) {
      const std::uint64_t terms = closing.open.is_prefix && declaration.terms > 0
                                      ? (step.first + j) % declaration.terms + 1
                                      : declaration.terms;
      put(step.out, j, step.node.target, closing.close(step.operand(0, j), terms));
    });
    if (!step.with_band) continue;
    Moments own = closing_errors(closing, x, i, sum, joined > 0 ? joined : depth, joined);
    if (closing.open.is_prefix) own.common = copysign(sqrt(own.variance), own.common);
    put(step.out, i, model, moments_at(x, i) + where(sum.count > 1 || in_blocks, own));
  }
  if (declaration.order == Order::any() && largest_of(longest) > 2) {
    note_unordered_sum(static_cast<std::uint64_t>(std::min(largest_of(longest), 0x1p63)));
  }
}

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::detail::tuned {
namespace {

HWY_EXPORT(gather);
HWY_EXPORT(negate);
HWY_EXPORT(close);

BlockUse use_of(const OpenSum& x) {
  return x.blocks.dots > 0 ? x.blocks : BlockUse{.others = float_up(count_up(x.terms))};
}

Handle closed_as(const Handle& x, Declaration declaration) {
  const Handle node = mapped({x}, [closing = Closing(*x, declaration)](const Step& step) mutable {
    HWY_DYNAMIC_DISPATCH(close)(step, closing);
  });
  node->terms_each = 0;
  return finished(node);
}

}  // namespace

Handle gathered(const Handle& a, const Handle& b, bool subtracts) {
  const Handle node = mapped({a, b}, [subtracts](const Step& step) {
    HWY_DYNAMIC_DISPATCH(gather)(step, subtracts ? -1 : 1);
  });
  OpenSum& open = node->open = node->operands.back()->open;
  if (a && b) {
    if (a->open.blocks.dots > 0 || open.blocks.dots > 0) {
      open.blocks = in_default_modes([&] { return detail::joined(use_of(a->open), use_of(open)); });
    }
    open.terms += std::min(a->open.terms, ~open.terms);
    open.units = detail::joined(a->open.units, open.units);
  }
  open.terms = std::max<std::uint64_t>(open.terms, 2);
  return finished(node);
}

Handle opposite(const Handle& x) {
  if (x->is_open()) return gathered(nullptr, x, true);
  const Handle node = mapped({x}, [](const Step& step) { HWY_DYNAMIC_DISPATCH(negate)(step); });
  node->held = x->held;
  return finished(node);
}

OpenSum open_as_either(std::span<Handle> choices) {
  const auto has = [choices](const auto& quality) {
    return std::any_of(choices.begin(), choices.end(), quality);
  };
  OpenSum all;
  if (!has([](const Handle& x) { return x->is_open(); })) return all;
  const bool has_dots = has([](const Handle& x) { return x->open.blocks.dots > 0; });
  for (Handle& x : choices) {
    if (has_dots)
      all.blocks = in_default_modes([&] { return either_use(all.blocks, use_of(x->open)); });
    if (!x->is_open()) x = gathered(nullptr, x);
    all.terms = std::max(all.terms, x->open.terms);
    all.units = detail::joined(all.units, x->open.units);
  }
  return all;
}

OpenSum repeated(const OpenSum& term, std::size_t times) {
  return in_default_modes([&] {
    const auto all = [times](float each) { return float_up(product_up(each, count_up(times))); };
    const bool saturates = term.terms > ~std::uint64_t{0} / times;
    return OpenSum{saturates ? ~std::uint64_t{0} : std::max<std::uint64_t>(term.terms * times, 2),
                   {all(term.blocks.dots), all(term.blocks.products), all(term.blocks.others)},
                   term.units};
  });
}

OpenSum Factors::open_sum(std::size_t products) const {
  OpenSum all = repeated({1, {0, a.lift > 0 ? 1.0F : 0.0F}, units}, products);
  all.blocks.dots = a.lift > 0 ? 1 : 0;
  return all;
}

Handle closed(const Handle& x) {
  if (!x->is_open()) return x;
  Handle known = x->when_closed.lock();
  if (known) return known;
  // A closed number has fewer planes to keep.
  const std::optional<Unmoved> moved = unmoved(x);
  known = moved ? rearranged(closed(moved->source), *moved->arrangement) : closed_as(x, {});
  x->when_closed = known;
  return known;
}

Handle finished_sum(const Handle& x, const Handle& start, Declaration declaration) {
  if (declaration.order == Order::any()) return start ? gathered(x, start) : x;
  declaration.with_start = start != nullptr;
  // This throws if no such sum has the order.
  depth_of(declaration.order, declaration.terms, declaration.with_start);
  return closed_as(start ? gathered(x, closed(start)) : x, declaration);
}

}  // namespace errbound::detail::tuned
#endif
