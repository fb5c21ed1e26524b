#pragma once

// The operations on balls: inline where ball_arithmetic.hpp applies, and otherwise in the library,
// by the rules of Bounded.

#include <cstdint>
#include <string>

#include <errbound/number/ball_arithmetic.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound::detail {

// A call that is dropped with its result loses only notes about that result. Without `pure`, a loop
// would reload all its variables in every round.
#define ERRBOUND_FALLBACK __attribute__((pure))

/// Operands are copies, so that a caller's own can stay in registers.
struct ERRBOUND_API BallLibrary {
  ERRBOUND_HOST_DEVICE ERRBOUND_FALLBACK static Ball input(Target target, double stored);
  ERRBOUND_HOST_DEVICE static Ball apply(Target target, Unary operation, Ball x);
  ERRBOUND_HOST_DEVICE static Ball apply(Target target, Binary operation, Ball a, Ball b);
  /// The same, where an inline rule has declined. In registers the call is short enough for GCC to
  /// inline the rule around it.
  ERRBOUND_HOST_DEVICE ERRBOUND_FALLBACK static Ball retry(Target target, Binary operation,
                                                           double high_a, double low_a,
                                                           double radius_a, double mass_a,
                                                           std::uint64_t tag_a, double high_b,
                                                           double low_b, double radius_b,
                                                           double mass_b, std::uint64_t tag_b);
  ERRBOUND_HOST_DEVICE ERRBOUND_FALLBACK static Ball accumulate(Target target, Order order,
                                                                Ball total, Ball term,
                                                                std::uint64_t times);
  ERRBOUND_HOST_DEVICE static Ball finish_sum(Target target, Order order, Ball total,
                                              std::uint64_t terms, bool with_start);
  ERRBOUND_HOST_DEVICE static Ball select(Target target, Condition condition, Ball a, Ball b);
  ERRBOUND_HOST_DEVICE static Condition compare(Target target, Relation relation, Ball a, Ball b,
                                                bool same);
  static Bound store(Target target, Format output, Ball x, std::uint32_t& flags);
};

namespace ball {

/// A declared format is f32 or f64, or else no analysis tries balls.
ERRBOUND_INLINE bool has_rules(Target target) {
  return target.declared || target.format == Format::f32 || target.format == Format::f64;
}

ERRBOUND_INLINE bool is_wide(Target target) {
  return target.declared ? ball_setting->declared_is_wide : target.format == Format::f64;
}

/// `refused` has the bits of a tag for which it does not apply.
ERRBOUND_INLINE bool try_to_gather(Target target, const Ball& a, const Ball& b,
                                   std::uint64_t refused, Ball& result) {
  if (!has_rules(target) || ((a.tag | b.tag) & refused) != 0) [[unlikely]]
    return false;
  result = gathered(a, b);
  return true;
}

ERRBOUND_INLINE bool try_to_multiply(Target target, const Ball& a, const Ball& b, Ball& result) {
  const bool wide = is_wide(target);
  if (!has_rules(target)) return false;
  const std::uint64_t tags = a.tag | b.tag;
  constexpr std::uint64_t open_or_inexact = BallTag::of(~1U, 0, 0x8000);
  if ((tags & (ball_setting->foreign | open_or_inexact)) == 0 &&
      multiply_exact(a, b, wide, result)) {
    return true;
  }
  if ((tags & ball_setting->foreign) != 0) [[unlikely]]
    return false;
  // Where both are open sums, the library closes them.
  const bool swapped = a.count() < 2;
  Ball first = swapped ? copy_of(b) : copy_of(a);
  const Ball second = swapped ? copy_of(a) : copy_of(b);
  if (first.count() >= 2) {
    if (second.count() >= 2 || !close_short_sum(first, wide)) return false;
    if (first.is_exact() && second.is_exact() && multiply_exact(first, second, wide, result))
      return true;
  }
  return multiply(first, second, wide, result);
}

}  // namespace ball

// Device code never runs these, but nvcc compiles them for it.
#ifdef __CUDA_ARCH__
#define ERRBOUND_ON_HOST(...)
#else
#define ERRBOUND_ON_HOST(...) __VA_ARGS__
#endif

template <>
struct ERRBOUND_API Rules<Ball> {
  using S = State<Ball>;

  ERRBOUND_HOST_DEVICE ERRBOUND_INLINE static S input(Target target, double stored) {
    Ball result;
    ERRBOUND_ON_HOST(result = is_plain_input(target, stored)
                                  ? exact_ball(stored, ball_setting->stamp)
                                  : ball::copy_of(BallLibrary::input(target, stored));
                     result.lineage = descendant(0, ++last_ball_name);)
    return S(result);
  }

  ERRBOUND_HOST_DEVICE static S convert(Target target, Target from, S x);

  ERRBOUND_HOST_DEVICE ERRBOUND_INLINE static S apply(Target target, Unary operation, const S& x) {
    ERRBOUND_ON_HOST(if (Ball result; try_to_apply(target, operation, x.value, result)) {
      return ball::named(result, descendant(operation, x.value.lineage));
    })
    return S(BallLibrary::apply(target, operation, x.value));
  }

  ERRBOUND_HOST_DEVICE static S apply(Target target, Operation operation, S x);

  ERRBOUND_HOST_DEVICE ERRBOUND_INLINE static S apply(Target target, Binary operation, const S& a,
                                                      const S& b) {
    if (operation > Binary::multiply) {
      return S(BallLibrary::apply(target, operation, a.value, b.value));
    }
    const Ball& x = a.value;
    const Ball& y = b.value;
    Ball result;
    ERRBOUND_ON_HOST(if (!try_to_apply(target, operation, x, y, result)) {
      result = ball::copy_of(BallLibrary::retry(target, operation, x.high, x.low, x.radius, x.mass,
                                                x.tag, y.high, y.low, y.radius, y.mass, y.tag));
    })
    ERRBOUND_ON_HOST(result.name = ++last_ball_name;)
    result.lineage = descendant(operation, x.lineage, y.lineage);
    return S(result);
  }

  ERRBOUND_HOST_DEVICE ERRBOUND_INLINE static S fma(Target target, const S& a, const S& b,
                                                    const S& c) {
    return apply(target, Binary::add, apply(target, Binary::multiply, a, b), c);
  }

  ERRBOUND_HOST_DEVICE static S select(Target target, Condition condition, const S& a, const S& b) {
    if (condition.is_decided()) return condition.reference() ? a : b;
    return S(BallLibrary::select(target, condition, a.value, b.value));
  }

  ERRBOUND_HOST_DEVICE static Condition compare(Target target, Relation relation, const S& a,
                                                const S& b) {
    return BallLibrary::compare(target, relation, a.value, b.value, &a == &b);
  }

  ERRBOUND_HOST_DEVICE static std::uint64_t to_integer(Target target, S x, int digits,
                                                       bool is_signed);
  ERRBOUND_HOST_DEVICE static Bound bound(Target target, S x);
  static std::string text(Target target, S x);

 private:
  ERRBOUND_INLINE static bool try_to_apply(Target target, Binary operation, const Ball& a,
                                           const Ball& b, Ball& result) {
    if (operation == Binary::multiply) return ball::try_to_multiply(target, a, b, result);
    return ball::try_to_gather(target, a,
                               operation == Binary::add ? ball::copy_of(b) : ball::negated(b),
                               ball_setting->not_gathered, result);
  }

  ERRBOUND_INLINE static bool is_plain_input(Target target, double stored) {
    if (!ball::has_rules(target)) return false;
    if (!ball::is_wide(target)) return is_plain_single(stored);
    return magnitude_bits(stored) == 0 || ball::is_ordinary(stored, true);
  }

  /// abs keeps a radius, since it moves no two numbers further apart.
  ERRBOUND_INLINE static bool try_to_apply(Target target, Unary operation, Ball x, Ball& result) {
    const bool negates_literal = operation == Unary::negate && x.stamp() == BallTag::delicate;
    if (!ball::has_rules(target) || !(ball::is_plain(x) || negates_literal)) return false;
    const bool keeps_size = operation == Unary::abs || operation >= Unary::stored;
    if (operation != Unary::negate && !(keeps_size && ball::complete(x, ball::is_wide(target)))) {
      return false;
    }
    const bool flips =
        operation == Unary::negate || (operation == Unary::abs && bits_of(x.high) >> 63 != 0);
    result = flips ? ball::negated(x) : x;
    return true;
  }
};

/// No analysis tries balls under a profile with tensor cores, so a dot is an ordinary sum.
template <>
struct OpenDot<Ball> {
  State<Ball> ordinary;
};

template <>
struct ERRBOUND_API BoundRules<Ball> {
  using S = State<Ball>;

  ERRBOUND_HOST_DEVICE ERRBOUND_INLINE static void accumulate(Target target, Order order, S& total,
                                                              const S& term, std::uint64_t times) {
    const Lineage lineage =
        descendant(Binary::add, total.value.lineage, term.value.lineage * times);
    ERRBOUND_ON_HOST(if (times != 1 || !try_to_accumulate(target, order, total.value, term.value)) {
      total.value = ball::copy_of(BallLibrary::accumulate(target, order, ball::copy_of(total.value),
                                                          ball::copy_of(term.value), times));
    } total.value.name = ++last_ball_name;)
    total.value.lineage = lineage;
  }

  ERRBOUND_HOST_DEVICE ERRBOUND_INLINE static S finish_sum(Target target, Order order,
                                                           const S& total, std::uint64_t terms,
                                                           bool with_start) {
    if (order.kind() == Order::Kind::any) return total;
    return S(BallLibrary::finish_sum(target, order, total.value, terms, with_start));
  }

  ERRBOUND_HOST_DEVICE ERRBOUND_INLINE static void start_dot(Target target, Order order,
                                                             OpenDot<Ball>& total, const S& start) {
    total.ordinary = S(BallLibrary::accumulate(target, order, {}, start.value, 1));
  }

  ERRBOUND_HOST_DEVICE ERRBOUND_INLINE static void add_product(Target target, Order order,
                                                               OpenDot<Ball>& total, const S& a,
                                                               const S& b, std::uint64_t times) {
    accumulate(target, order, total.ordinary, Rules<Ball>::apply(target, Binary::multiply, a, b),
               times);
  }

  ERRBOUND_HOST_DEVICE ERRBOUND_INLINE static S finish_dot(Target target, Order order,
                                                           const OpenDot<Ball>& total,
                                                           std::uint64_t terms, bool with_start) {
    return finish_sum(target, order, total.ordinary, terms, with_start);
  }

  static S loosen(Target target, const S& x, std::uint64_t roundings, std::uint64_t underflows,
                  double scale);
  static S narrow(Target target, const S& x, Format format);
  static S rescale(Target target, const S& weight, const S& x, const S& maximum, Stages stages);
  static S unwritten();

  ERRBOUND_INLINE static Bound store(Target target, Format output, const S& x,
                                     std::uint32_t& flags) {
    const bool wide = ball::is_wide(target);
    Ball own = x.value;
    if (!ball::has_rules(target) || output != (wide ? Format::f64 : Format::f32) ||
        !ball::complete(own, wide)) {
      return BallLibrary::store(target, output, x.value, flags);
    }
    const double hi = ball::stored_end(own.high, own.low, own.radius);
    if (own.is_exact()) return {own.high, hi, hi, false};
    return {own.high + own.low, -ball::stored_end(-own.high, -own.low, own.radius), hi, false};
  }

 private:
  /// Under a declared order each term is complete before it joins the sum.
  ERRBOUND_INLINE static bool try_to_accumulate(Target target, Order order, Ball& total,
                                                Ball term) {
    const Order::Kind kind = order.kind();
    Ball result;
    if (kind == Order::Kind::source || (kind != Order::Kind::any && term.count() >= 2) ||
        !ball::try_to_gather(target, total, term, ball_setting->foreign | ball::huge_counts,
                             result)) {
      return false;
    }
    total = result;
    return true;
  }
};

#undef ERRBOUND_ON_HOST
#undef ERRBOUND_FALLBACK

}  // namespace errbound::detail
