// Additions gather their terms, and one node charges their rounding when the sum is read.

#include <algorithm>

#include "arithmetic/saturating_sum.hpp"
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
  }
  for (std::size_t i = 0; i < step.count && step.with_band; i += lanes) {
    store(moments_at(a, i) + moments_at(b, i) * sign, step.out, i);
    const ChainState first = chain_at(a, i, a_is_open);
    ChainState last = chain_at(b, i, b_is_open);
    last.drift = last.drift * sign;
    const Lanes squares = first.squares + last.squares;
    // In f64 the squares may overflow.
    const Lanes shuffled = where(squares < infinity, sqrt(squares));
    const Lanes reach =
        max(max(first.reach, last.reach), max(abs(load(step.out.reference + i)), shuffled));
    store(reach, step.out.reach + i);
    store(squares, step.out.squares + i);
    if (step.node.open.terms <= short_chain) continue;
    const Lanes gap = gap_at(model.format, reach);
    store(drift_at(model.format, gap, load(a.reference + i), a_is_open ? load(a.count + i) : 1,
                   first) +
              drift_at(model.format, gap, sign * load(b.reference + i),
                       b_is_open ? load(b.count + i) : 1, last),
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

/// An end, moved on by an error. In a format narrower than the host's, a few of its gaps do not
/// count.
template <bool IsWide>
HWY_INLINE Lanes upper_end(Pair end, Lanes error) {
  if constexpr (IsWide) return sum_up(end.high, sum_up(end.low, error));
  const Lanes rest = abs(end.low) + error;
  return end.high + (end.low + error + where(rest > 0, (abs(end.high) + rest) * 0x1p-51));
}

/// What the additions may do, as in Charge.
struct Charged {
  Lanes error;
  Lanes floor;
  Lanes factor;
};

HWY_INLINE Charged charged(const Charges& charges, const Addends& sum, Mask is_long, Mask in_blocks,
                           Lanes top) {
  const Lanes ordinary = min(charges.by_depth * (sum.positive + sum.negative),
                             charges.by_count * max(sum.positive, sum.negative));
  const Lanes error =
      padded(max(where(is_long, ordinary + charges.fixed),
                 where(in_blocks, charges.in_blocks * top + charges.fixed_in_blocks)));
  return {error, charges.cuts_enlarge ? error + charges.floor : Lanes(charges.floor),
          charges.factor * padding};
}

template <bool IsWide>
void close_bounds(const Step& step, Closing& closing) {
  const Model& model = closing.context.model;
  const Declaration& declaration = closing.declaration;
  const Block x = step.in[0];
  const Planes<double*> out = step.out;
  const bool is_kahan = declaration.order == Order::compensated();
  int block_bits = model.format.precision;
  for (const TensorCore& core : closing.cores) {
    block_bits = std::min({block_bits, core.fraction_bits, core.result_bits});
  }
  Lanes most = 0;
  Lanes least = infinity;
  for (std::size_t i = 0; i < step.count; i += lanes) {
    most = max(most, where(before(step.count, i), load(x.count + i)));
    least = min(least, where(before(step.count, i), load(x.count + i), infinity));
  }
  const double longest = largest_of(most);
  if (declaration.order == Order::any() && longest > 2) {
    note_unordered_sum(static_cast<std::uint64_t>(std::min(longest, 0x1p63)));
  }
  const bool on_cores = !closing.cores.empty();
  const bool has_charges = (longest > 2 || (on_cores && longest > 0)) && !is_kahan;
  const bool has_pairs = least_of(least) <= 2;
  Charges last = has_charges ? closing.charges(longest) : Charges();
  const bool are_all_alike = least_of(least) >= last.fewest;
  for (std::size_t i = 0; i < step.count; i += lanes) {
    const Addends sum = addends_at(x, i, true, 0);
    const Lanes mass = max(sum.positive, sum.negative);
    Charged own{0, 0, 1};
    if (has_charges) {
      const Mask is_long =
          sum.count > 2 && !adds_exactly(closing.additions, sum, mass, model.format.precision);
      // The twins hold it in a float.
      const Lanes top =
          max(max(mass, load(x.lifted + i) * (1 + 0x1p-23)), model.format.smallest_normal);
      const Mask in_blocks =
          on_cores ? sum.count > 0 && !adds_exactly(model, sum, top, block_bits) : all_lanes(false);
      if (are_all_alike) own = charged(last, sum, is_long, in_blocks, top);
      Mask left = (is_long || in_blocks) && before(step.count, i);
      while (!are_all_alike && any(left)) {
        const double count = largest_of(where(left, sum.count));
        if (count < last.fewest || count > static_cast<double>(last.count))
          last = closing.charges(count);
        const Charged fewer = charged(last, sum, is_long, in_blocks, top);
        own = {where(left, fewer.error, own.error), where(left, fewer.floor, own.floor),
               where(left, fewer.factor, own.factor)};
        left = left && sum.count < last.fewest;
      }
    }
    const auto reach = [own](Lanes total) HWY_ATTR {
      return where(total > 0, (total + own.floor) * own.factor + 0x1p-1073);
    };
    Ends result{-upper_end<IsWide>(-sum.lo, own.error), upper_end<IsWide>(sum.hi, own.error)};
    if (has_charges) {
      result = where(
          own.error > 0,
          Ends{max(result.lo, -reach(sum.negative)), min(result.hi, reach(sum.positive))}, result);
    }
    if (has_pairs) {
      const Ends real =
          on_cores ? Ends{-upper_end<IsWide>(-sum.lo, 0), upper_end<IsWide>(sum.hi, 0)} : result;
      result = where(sum.count == 2, hull(result, rounded(closing.additions, real)), result);
    }
    put(out, i, result, reference_at(x, i));
    const Mask is_done = is_ordinary(sum) && !has_bits(load(x.flags + i)) && own.error < infinity &&
                         reach(mass) <= model.format.largest && fits(model.format, result) &&
                         all_lanes(!is_kahan);
    for_each_in(!is_done, i, step.count, [&](std::size_t j) {
      const bool is_prefix = closing.open.is_prefix && declaration.terms > 0;
      put(out, j, step.node.target,
          closing.close(step.operand(0, j),
                        is_prefix ? (step.first + j) % declaration.terms + 1 : declaration.terms));
    });
  }
}

void close_bands(const Step& step, const Closing& closing) {
  const Model& model = closing.context.model;
  const Declaration& declaration = closing.declaration;
  const Block x = step.in[0];
  const Planes<double*> out = step.out;
  const TensorCore* const core = closing.cores.empty() ? nullptr : &coarsest(closing.cores);
  const double joined =
      accumulators_of(declaration.order, declaration.terms, core != nullptr).joined();
  const double depth = joined > 0 ? joined : static_cast<double>(closing.depth(closing.open.terms));
  for (std::size_t i = 0; i < step.count; i += lanes) {
    const Lanes total = load(x.reference + i);
    const Lanes count = load(x.count + i);
    const Lanes reach = load(x.reach + i);
    const Lanes squares = load(x.squares + i);
    Moments own{0, 0, 0};
    if (declaration.order == Order::compensated()) {
      own = kahans_errors(model, total, squares);
    } else if (closing.open.terms == 2) {
      own = rounding_of(model, total);
    } else {
      own = additions_of(model, total, joined > 0 ? min(count, joined) : count, reach,
                         load(x.drift + i), depth);
    }
    if (core != nullptr) {
      const Lanes one_sided = abs(total) / sqrt(count * squares);
      const Truncation cuts = truncation_on(*core, count, where(one_sided < 1, one_sided, 1));
      own = own + Moments{cuts.noise * cuts.noise, copysign(cuts.loss, -total), cuts.loss} *
                      binade(reach);
    } else if (&closing.additions != &model) {
      // Rounding to odd moves a whole gap for the least term.
      own = own + noise_of(gap_at(model.format, reach));
    }
    if (closing.open.is_prefix)
      own.common =
          copysign(gap_at(model.format, reach) * sqrt(count * (1.0 / 24)), own.common) + own.common;
    // Some order adds up all the terms of one sign first. If that overflows, nothing is typical.
    // The proof's totals may be far too large, and the squares limit the real ones.
    const double largest = model.format.largest;
    const Mask is_in_range = max(load(x.positive + i), load(x.negative + i)) <= largest ||
                             count * squares < largest * largest;
    own.variance = where(is_in_range, own.variance, not_a_number);
    put(out, i, model, moments_at(x, i) + where(count > (core != nullptr ? 0 : 1), own));
  }
}

void close(const Step& step, Closing& closing) {
  step.node.is_wide() ? close_bounds<true>(step, closing) : close_bounds<false>(step, closing);
  if (step.with_band) close_bands(step, closing);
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
    open.terms = saturating_sum(open.terms, a->open.terms);
    open.units = detail::joined(a->open.units, open.units);
  }
  open.terms = std::max<std::uint64_t>(open.terms, 2);
  return finished(node);
}

Handle opposite(const Handle& x) {
  if (x->is_open()) return gathered(nullptr, x, true);
  const Handle node = mapped({x}, [](const Step& step) { HWY_DYNAMIC_DISPATCH(negate)(step); });
  node->hold_as(node->operands);
  return finished(node);
}

OpenSum open_as_either(std::span<Handle> choices) {
  OpenSum all;
  if (std::ranges::none_of(choices, &Node::is_open)) return all;
  const bool has_dots =
      std::ranges::any_of(choices, [](const Handle& x) { return x->open.blocks.dots > 0; });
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
