// Conversions, products and choices, element by element. Each follows its scalar rule.

#include <algorithm>

#include "rules/scales.hpp"
#include "tensor/operations.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "tensor/sets-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

template <std::floating_point F>
void load_each(std::span<const F> values, double* to, Block& block) {
  // The sizes of doubles that are not negative rise with their bits, and NaN's are the highest.
  using Tags = hn::ScalableTag<F>;
  const hn::RebindToSigned<Tags> bits;
  using Bits = hn::TFromD<decltype(bits)>;
  constexpr std::size_t width = hn::MaxLanes(Tags());
  constexpr Bits top = std::numeric_limits<Bits>::max();
  auto largest = hn::Zero(bits);
  auto least = hn::Set(bits, top);
  const auto note = [&](const F* own) HWY_ATTR {
    const auto size = hn::And(hn::BitCast(bits, hn::LoadU(Tags(), own)), hn::Set(bits, top));
    largest = hn::Max(largest, size);
    // 0 wraps around.
    least = hn::Min(least, hn::And(hn::Sub(size, hn::Set(bits, 1)), hn::Set(bits, top)));
  };
  std::size_t i = 0;
  for (; i + width <= values.size(); i += width) {
    // The processor does not run far enough ahead of so much work by itself.
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie beyond the array
    __builtin_prefetch(reinterpret_cast<F*>(reinterpret_cast<std::uintptr_t>(&values[i]) + 4096));
    note(&values[i]);
    for (std::size_t j = 0; j < width; j += lanes) store(load(&values[i + j]), to + i + j);
  }
  if (i < values.size()) {
    std::array<F, width> tail{};
    for (std::size_t j = 0; i + j < values.size(); ++j) to[i + j] = tail[j] = values[i + j];
    note(tail.data());
  }
  const Bits lowest = hn::GetLane(hn::MinOfLanes(bits, least));
  block.least = lowest == top ? infinity : std::bit_cast<F>(lowest + 1);
  block.largest = std::bit_cast<F>(hn::GetLane(hn::MaxOfLanes(bits, largest)));
}

void load_inputs(Stored values, double* to, Block& block) {
  std::visit([&](auto own) { load_each(own, to, block); }, values);
}

/// The rounding of the reference stands for that of the value, as equal values err alike.
HWY_INLINE Moments conversion_of(const Model& to, Lanes x) {
  Moments own = rounding_of(to, x);
  if (to.format.format == Format::f64 || to.directed) return own;
  const Lanes gap = gap_at(to.format, x);
  const Lanes gaps = abs(x) * inverse_of_power(gap);
  own.common = ((to.may_truncate ? -ceil(-gaps) : rint(gaps)) - gaps) * copysign(gap, x);
  return own;
}

/// `held` is that of the operand.
void convert(const Step& step, Format held, bool is_output) {
  const Node& source = *step.node.operands.front();
  const Context context = step.node.context();
  const Model& to = context.setting.conversion(context.format());
  const Model& from = context.setting.conversion(source.context().format());
  const bool rounds = !covers(held, context.format());
  // See `arrived`.
  const bool rounds_twice = rounds && holds(context.format(), held);
  const Block& x = step.in[0];
  for (std::size_t i = 0; i < step.count; i += lanes) {
    const Ends read = flushed_below(from.flush_below, ends_at(x, i));
    const Ends result = rounds ? rounded(to, read) : flushed_below(to.flush_below, read);
    put(step.out, i, result, reference_at(x, i));
    const Mask is_done = fits(to.format, result) && fits(to.format, read) &&
                         !has_bits(load(x.flags + i)) &&
                         (read.lo == read.hi || all_lanes(!rounds_twice));
    for_each_in(!is_done, i, step.count, [&](std::size_t j) {
      put(step.out, j, step.node.target,
          ScalarRules::convert(step.node.target, source.target, step.operand(0, j)));
    });
    if (!step.with_band) continue;
    const Lanes reference = load(x.reference + i);
    Moments errors = moments_at(x, i);
    if (!is_output && (rounds || any(abs(reference) < from.flush_below))) {
      errors = errors + conversion_of(rounds ? to : from, reference);
    }
    put(step.out, i, to, errors);
  }
}

void cut(const Step& step, Format format) {
  const Context context = step.node.context();
  const Model& to = context.setting.conversion(format);
  const double unit = to.may_truncate ? to.format.epsilon : to.operation.unit;
  const double flush = context.setting.conversion(context.format()).flush_below;
  const Block& x = step.in[0];
  for (std::size_t i = 0; i < step.count; i += lanes) {
    const Ends read = flushed_below(std::max(flush, context.model.flush_below), ends_at(x, i));
    Ends result = hull(read, rounded(to, read));
    if (any(read.lo < read.hi)) {
      Ends scaled = flushed_below(to.flush_below, widened_by(to, read, unit, 0));
      scaled = {where(read.lo >= 0, max(scaled.lo, 0), scaled.lo),
                where(read.hi <= 0, min(scaled.hi, 0), scaled.hi)};
      result = where(read.lo < read.hi, hull(result, scaled), result);
    }
    result = covers(format, context.format()) ? flushed_below(context.model.flush_below, result)
                                              : rounded(context.model, result);
    put(step.out, i, result, reference_at(x, i));
    const Mask is_done = fits(to.format, result) && fits(context.model.format, result) &&
                         fits(to.format, read) && !has_bits(load(x.flags + i));
    for_each_in(!is_done, i, step.count, [&](std::size_t j) {
      put(step.out, j, step.node.target,
          ScalarSums::narrow(step.node.target, step.operand(0, j), format));
    });
    if (step.with_band)
      put(step.out, i, to, moments_at(x, i) + conversion_of(to, load(x.reference + i)));
  }
}

void widen(const Step& step, FunctionError error, double deviation) {
  const Model& model = step.node.model();
  const Block& x = step.in[0];
  for (std::size_t i = 0; i < step.count; i += lanes) {
    const Ends read = flushed_below(model.flush_below, ends_at(x, i));
    const Ends result =
        where(is(read, 0), read, widened_by(model, read, error.relative, error.absolute));
    put(step.out, i, result, reference_at(x, i));
    const Mask is_done = fits(model.format, result) && !has_bits(load(x.flags + i)) &&
                         all_lanes(error.relative <= 1);
    for_each_in(!is_done, i, step.count, [&](std::size_t j) {
      put(step.out, j,
          detail::widened_by(model, detail::read(model, real_total(terms_at(x, j))), error),
          {x.reference[j], x.low[j]});
    });
    if (step.with_band)
      put(step.out, i, model, moments_at(x, i) + noise_of(deviation * load(x.reference + i)));
  }
}

/// With one operand, it is a square.
void multiply(const Step& step, const Factors& factors) {
  const Model& model = step.node.model();
  const bool is_square = step.in.size() == 1;
  const Block& a = step.in.front();
  const Block& b = step.in.back();
  for (std::size_t i = 0; i < step.count; i += lanes) {
    Ends x = flushed_below(factors.a.flush, ends_at(a, i));
    Ends y = flushed_below(factors.b.flush, ends_at(b, i));
    if (is_square) x = y = sizes_of(x);
    const Ends result = multiplied(model, x, y);
    put(step.out, i, result, reference_at(a, i) * reference_at(b, i));
    const Mask is_done = is_ordinary(a, i) && is_ordinary(b, i) && fits(model.format, result);
    for_each_in(!is_done, i, step.count, [&](std::size_t j) {
      const auto factor = [&](const Block& own, double flush) {
        return detail::read(model, detail::flushed_below(flush, real_total(terms_at(own, j))));
      };
      put(step.out, j,
          is_square
              ? squared(model, factor(a, factors.a.flush))
              : detail::multiplied(model, factor(a, factors.a.flush), factor(b, factors.b.flush)),
          DoubleDouble{a.reference[j], a.low[j]} * DoubleDouble{b.reference[j], b.low[j]});
    });
    if (factors.a.lift > 0) {
      const auto lifted = [](Ends own, double lift) HWY_ATTR {
        return where(is(own, 0), info(Format::f32).smallest_normal, max(size_of(own), lift));
      };
      store(padded(lifted(x, factors.a.lift) * lifted(y, factors.b.lift)), step.out.lifted + i);
    }
    if (!step.with_band) continue;
    const Lanes first = load(a.reference + i);
    const Lanes second = load(b.reference + i);
    const Moments of_first = moments_at(a, i);
    const Moments of_second = moments_at(b, i);
    Moments errors = is_square ? of_first * (2 * first) : of_first * second + of_second * first;
    errors.variance += mean_square(of_first) * mean_square(of_second) * (is_square ? 3 : 1);
    const Lanes lost =
        where(abs(first) < factors.a.flush || abs(second) < factors.b.flush, first * second * 0.5);
    put(step.out, i, model,
        errors + rounding_of(model, first * second) + Moments{lost * lost, -lost, abs(lost)});
  }
}

HWY_INLINE Mask is_less(Pair a, Pair b) {
  return a.high < b.high || (a.high == b.high && a.low < b.low);
}

/// Also where errors are not known.
HWY_INLINE Mask are_near(const Block& a, const Block& b, std::size_t i) {
  const Lanes reach = plausible_error(moments_at(a, i)) + plausible_error(moments_at(b, i));
  return !(abs(load(a.reference + i) - load(b.reference + i)) > reach) && !(reach == 0);
}

HWY_INLINE Moments larger_errors(Moments a, Moments b) {
  Moments larger = where(mean_square(a) < mean_square(b), b, a);
  larger.variance += 0 * (a.variance + b.variance);  // What is unknown stays so.
  return larger;
}

/// `operation` is min or max. With one operand, the other is its opposite.
void extreme(const Step& step, Binary operation) {
  const Model& model = step.node.model();
  const double sign = operation == Binary::max ? 1 : -1;
  const bool is_abs = step.in.size() == 1;
  const Block& a = step.in.front();
  const Block& b = step.in.back();
  for (std::size_t i = 0; i < step.count; i += lanes) {
    const auto signed_ends = [&](Ends own) HWY_ATTR { return sign > 0 ? own : -own; };
    const Ends x = signed_ends(flushed_below(model.flush_below, ends_at(a, i)));
    const Ends y = signed_ends(flushed_below(model.flush_below, ends_at(b, i)));
    Ends result{max(x.lo, y.lo), max(x.hi, y.hi)};
    for (const Ends own : {x, y}) {
      result.lo = where(result.lo <= 0 && own.hi >= 0,
                        min(result.lo, max(own.lo, -model.flush_below)), result.lo);
    }
    const Pair first = reference_at(a, i);
    const Pair second = is_abs ? -first : reference_at(b, i);
    const Mask second_wins = sign > 0 ? is_less(first, second) : is_less(second, first);
    put(step.out, i, is_abs ? sizes_of(x) : signed_ends(result), where(second_wins, second, first));
    const Mask is_done = !has_bits(load(a.flags + i) | load(b.flags + i)) &&
                         fits(model.format, hull(x, y)) && abs(first.high + second.high) < infinity;
    for_each_in(!is_done, i, step.count, [&](std::size_t j) {
      const Target target = step.node.target;
      put(step.out, j, target,
          is_abs ? ScalarRules::apply(target, Unary::abs, step.operand(0, j))
                 : ScalarRules::apply(target, operation, step.operand(0, j), step.operand(1, j)));
    });
    if (!step.with_band) continue;
    const Moments of_first = moments_at(a, i);
    const Moments of_second = moments_at(b, i) * (is_abs ? -1 : 1);
    put(step.out, i, model,
        where(are_near(a, b, i), larger_errors(of_first, of_second),
              where(second_wins, of_second, of_first)));
  }
}

void compare(const Step& step, Relation relation) {
  const Model& model = step.node.model();
  const Block& a = step.in.front();
  const Block& b = step.in.back();
  for (std::size_t i = 0; i < step.count; i += lanes) {
    const Ends x = flushed_below(model.flush_below, ends_at(a, i));
    const Ends y = flushed_below(model.flush_below, ends_at(b, i));
    const Mask less = is_less(reference_at(a, i), reference_at(b, i));
    const Mask not_more = !is_less(reference_at(b, i), reference_at(a, i));
    std::array<Mask, 3> always_real_ever{x.hi < y.lo, less, x.lo < y.hi};
    if (relation == Relation::less_equal) always_real_ever = {x.hi <= y.lo, not_more, x.lo <= y.hi};
    if (relation == Relation::equal) {
      always_real_ever = {x.hi <= y.lo && y.hi <= x.lo, not_more && !less,
                          x.lo <= y.hi && y.lo <= x.hi};
    }
    const Ends result{where(always_real_ever[0], 1), where(always_real_ever[2], 1)};
    put(step.out, i, result, {min(max(where(always_real_ever[1], 1), result.lo), result.hi), 0});
    const Mask is_done = !has_bits(load(a.flags + i) | load(b.flags + i)) && all_lanes(&a != &b);
    for_each_in(!is_done, i, step.count, [&](std::size_t j) {
      const Scalar first = step.operand(0, j);
      const Scalar second = step.operand(step.in.size() - 1, j);
      const Condition own =
          ScalarRules::compare(step.node.target, relation, first, &a == &b ? first : second);
      put(step.out, j, Set<double>{own.may_be_false() ? 0.0 : 1.0, own.may_be_true() ? 1.0 : 0.0},
          {own.reference() ? 1.0 : 0.0});
    });
    if (step.with_band) put(step.out, i, model, noise_of(where(are_near(a, b, i), 0.5)));
  }
}

/// Between the last two operands. Without a condition before them, either may be taken.
void choose(const Step& step) {
  const bool has_condition = step.in.size() == 3;
  const std::size_t first = step.in.size() - 2;
  const Block& a = step.in[first];
  const Block& b = step.in.back();
  const Block& condition = step.in.front();
  const double flush = step.node.model().flush_below;
  for (std::size_t i = 0; i < step.count; i += lanes) {
    Mask takes_first = all_lanes(true);
    Mask is_undecided = all_lanes(true);
    Mask is_near = all_lanes(true);
    if (has_condition) {
      const Ends own = flushed_below(flush, ends_at(condition, i));
      const Mask may_be_true = !is(own, 0) || has_bits(load(condition.flags + i));
      is_undecided = may_be_true && own.lo <= 0 && own.hi >= 0;
      const Lanes reference = load(condition.reference + i);
      takes_first = may_be_true && (!is_undecided || !(reference == 0));
      is_near = is_undecided && are_near(condition, Block(), i);
    }
    for (std::size_t p = 0; p < step.node.planes(); ++p) {
      const auto plane = Block::members[p];
      store(where(takes_first, load(a.*plane + i), load(b.*plane + i)),
            step.out.*Room::members[p] + i);
    }
    if (!any(is_undecided)) continue;
    const Mask takes_hull = is_undecided && all_lanes(!step.node.is_open()) &&
                            !has_bits(load(a.flags + i) | load(b.flags + i));
    const Ends ends = where(takes_hull, hull(ends_at(a, i), ends_at(b, i)),
                            Ends{load(step.out.lo + i), load(step.out.hi + i)});
    store(ends.lo, step.out.lo + i);
    store(ends.hi, step.out.hi + i);
    for_each_in(is_undecided && !takes_hull, i, step.count, [&](std::size_t j) {
      const DoubleDouble reference{step.out.reference[j], step.out.low[j]};
      const Terms<double> both = either_terms(step.node.model(), terms_at(a, j), terms_at(b, j));
      put(step.out, j, step.node.is_open() ? as_addend(step.node.model(), both) : both, reference);
      step.out.lifted[j] = std::max(a.lifted[j], b.lifted[j]);
    });
    if (!step.with_band) continue;
    const Lanes jump = load(a.reference + i) - load(b.reference + i);
    const Moments either = larger_errors(moments_at(a, i), moments_at(b, i)) + noise_of(jump * 0.5);
    put(step.out, i, step.node.model(),
        where(is_near, either, where(takes_first, moments_at(a, i), moments_at(b, i))));
  }
}

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::detail::tuned {
namespace {

HWY_EXPORT(load_inputs);
HWY_EXPORT(convert);
HWY_EXPORT(cut);
HWY_EXPORT(widen);
HWY_EXPORT(multiply);
HWY_EXPORT(extreme);
HWY_EXPORT(compare);
HWY_EXPORT(choose);

Handle converted_to(Target target, const Handle& given, bool is_output) {
  Handle x = closed(given);
  const Format format = Context(target).format();
  if (format == x->context().format()) return x;
  const Handle node = mapped({x}, [held = x->held, is_output](const Step& step) {
    HWY_DYNAMIC_DISPATCH(convert)(step, held, is_output);
  });
  node->target = target;
  node->held = holds(format, x->held) ? x->held : format;
  node->is_mixed = x->is_mixed;
  return finished(node);
}

/// One operand stands for two that are the same.
std::vector<Handle> closed_pair(const Handle& a, const Handle& b) {
  return {closed(a), a == b ? nullptr : closed(b)};
}

}  // namespace

void load_inputs(Stored values, double* to, Block& block) {
  HWY_DYNAMIC_DISPATCH(load_inputs)(values, to, block);
}

Handle convert(Target target, const Handle& x) { return converted_to(target, x, false); }

Handle as_output(const Handle& x, Format format) {
  return converted_to({format, false, Rounding::nearest}, x, true);
}

Handle cut(const Handle& x, Format format) {
  if (format == x->context().format()) return closed(x);
  const Handle node = mapped({closed(x)}, [format](const Step& step) {
    HWY_DYNAMIC_DISPATCH(cut)
    (step, format);
  });
  node->held = covers(x->held, format) ? x->held : holds(node->held, format) ? format : node->held;
  return finished(node);
}

Handle widened(const Handle& x, FunctionError error, double deviation) {
  const Handle node = mapped({closed(x)}, [=](const Step& step) {
    HWY_DYNAMIC_DISPATCH(widen)(step, error, deviation);
  });
  node->hold_as(node->operands);
  return finished(node);
}

Handle loosened(const Handle& x, std::uint64_t roundings, std::uint64_t underflows) {
  const Model& model = x->model();
  return in_default_modes([&] {
    return widened(x, looseness_of(model, model, roundings, underflows, 1),
                   rounding_noise(model, roundings));
  });
}

Factors factors_of(const Handle& a, const Handle& b, bool in_dot) {
  const Context context = a->context();
  const DotUnits units = in_dot ? context.units(a->held, b->held) : DotUnits{};
  const bool on_cores = in_dot && !context.cores(units).empty();
  // As `factor` and `block_factor` do.
  const auto factor = [&](const Handle& x, const Node& partner) {
    Factor own{closed(x), context.model.flush_below};
    const auto cut_to = [&](Format format) {
      if (format == context.format()) return closed(x);
      if (!covers(x->held, format) && !(x->is_input && holds(format, x->held)))
        return cut(x, format);
      own.flush = std::max({own.flush, context.setting.conversion(format).flush_below,
                            context.setting.conversion(context.format()).flush_below});
      return closed(x);
    };
    Format taken_in = x->held;
    if (on_cores && x->held == Format::f32 && context.operand() == Format::f32) {
      taken_in = partner.held;
      own.node = cut_to(Format::tf32);
      if (taken_in != Format::f32) own.node = either(own.node, cut_to(taken_in));
    } else {
      own.node = cut_to(context.operand());
    }
    if (!on_cores) return own;
    own.lift = std::max(info(taken_in).smallest_normal, info(context.operand()).smallest_normal);
    own.flush = std::max(own.flush, context.core_flush(taken_in));
    return own;
  };
  Factors both{factor(a, *b), {}, units};
  both.b = a == b ? both.a : factor(b, *a);
  // The scalars choose the units of a dot for each product.
  if (in_dot && (a->is_mixed || b->is_mixed)) both.a.node->needs_twin = true;
  both.multiply_exactly =
      both.a.node->is_input && both.b.node->is_input &&
      info(a->held).precision + info(b->held).precision <= context.model.format.precision;
  return both;
}

Handle products_of(const Factors& factors) {
  return finished(mapped(closed_pair(factors.a.node, factors.b.node),
                         [thresholds = factors.thresholds()](const Step& step) {
                           HWY_DYNAMIC_DISPATCH(multiply)(step, thresholds);
                         }));
}

Handle extreme_of(Binary operation, const Handle& a, const Handle& b) {
  const Handle node = mapped({closed(a), b ? closed(b) : nullptr}, [operation](const Step& step) {
    HWY_DYNAMIC_DISPATCH(extreme)(step, operation);
  });
  if (!b || a->held == b->held) node->held = a->held;
  return finished(node);
}

Handle compare(Relation relation, const Handle& a, const Handle& b) {
  return finished(mapped(closed_pair(a, b), [relation](const Step& step) {
    HWY_DYNAMIC_DISPATCH(compare)(step, relation);
  }));
}

/// Without a condition, either may be taken.
Handle where(const Handle& condition, const Handle& a, const Handle& b) {
  std::vector<Handle> operands{condition ? closed(condition) : nullptr, a, b};
  const OpenSum open = open_as_either(std::span(operands).subspan(1));
  const Handle node = mapped(operands, [](const Step& step) {
    HWY_DYNAMIC_DISPATCH(choose)
    (step);
  });
  node->target = a->target;
  node->hold_as(std::array{a, b});
  node->open = open;
  return finished(node);
}

Handle either(const Handle& first, const Handle& second) {
  // Both are one value, so its elements are alike.
  Handle node = where(nullptr, first, second);
  node->is_mixed = first->is_mixed || second->is_mixed;
  return node;
}

}  // namespace errbound::detail::tuned
#endif
