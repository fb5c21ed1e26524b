// The built-in functions of OpenCL C 1.2. Those that have no rule of their own are their formulas,
// widened by the specification's limit: docs/proofs/source.md lists them.

#include <numbers>

#include "io/scan.hpp"
#include "source/compiler/builtins.hpp"

namespace errbound::source {
namespace {

using detail::contains;
using detail::is_among;
using detail::take_prefix;

Term widened(Term x, Term size, double factor) {
  return x.emitter->value({.op = Op::widen,
                           .format = *x.type.format,
                           .a = x.slot,
                           .b = size.slot,
                           .immediate = std::bit_cast<std::int64_t>(factor)},
                          x.type);
}

double epsilon_of(Term x) { return info(*x.type.format).epsilon; }

Term within_ulps(Term x, double ulps) { return widened(x, x, ulps * epsilon_of(x)); }

/// The specification has a limit in f32 alone.
Term within(Term x, double in_f32) {
  return widened(x, x.like(1), x.type.format == Format::f32 ? in_f32 : HUGE_VAL);
}

Term largest_size(const Terms& a, const Terms& b) {
  Term most = magnitude(a.front());
  for (const Terms* own : {&a, &b}) {
    for (const Term& x : *own) most = larger(most, magnitude(x));
  }
  return most;
}

Term sum_of_products(const Terms& a, const Terms& b) {
  Term sum = a[0] * b[0];
  for (std::size_t i = 1; i < a.size(); ++i) sum = sum + a[i] * b[i];
  return sum;
}

Lowered geometric_function(const ExternalCall& call) {
  std::string_view name = call.name;
  const double base = take_prefix(name, "fast_") ? 8192 : 5.5;
  if (!is_among(name, {"dot", "cross", "length", "distance", "normalize"})) return std::nullopt;
  Terms a = call.arguments.front();
  const Terms& b = call.arguments.back();
  const auto lanes = static_cast<double>(a.size());
  if (is_among(name, {"dot", "cross"})) {
    const Term most = largest_size(a, b);
    const Term square = most * most;
    const double epsilon = epsilon_of(most);
    if (name == "dot")
      return Terms{widened(sum_of_products(a, b), square, (2 * lanes - 1) * epsilon)};
    Terms cross(a.size(), most.like(0));
    for (std::size_t i = 0; i < 3; ++i) {
      const std::size_t j = (i + 1) % 3;
      const std::size_t k = (i + 2) % 3;
      cross[i] = widened(a[j] * b[k] - a[k] * b[j], square, 3 * epsilon);
    }
    return cross;
  }
  for (std::size_t i = 0; name == "distance" && i < a.size(); ++i) a[i] = a[i] - b[i];
  const Term length = apply(Operation::sqrt, sum_of_products(a, a));
  if (name != "normalize") {
    return Terms{within_ulps(length, base + (name == "distance" ? 2 : 1) * lanes)};
  }
  const Term is_zero = equal(largest_size(a, a), length.like(0));
  for (Term& x : a) x = select(is_zero, x, within_ulps(x / length, base + lanes));
  return a;
}

Term clamped(Term x, Term lo, Term hi) { return smaller(larger(x, lo), hi); }

std::optional<Term> common_function(std::string_view name, const Terms& x) {
  const Term a = x[0];
  constexpr double pi = std::numbers::pi;
  if (name == "mad") {
    const Term sum = a * x[1] + x[2];
    return a.type.format == Format::f32 ? sum : widened(sum, a.like(1), HUGE_VAL);
  }
  if (name == "mix") return within(a + (x[1] - a) * x[2], 1e-3);
  if (name == "step") return select(less(x[1], a), a.like(0), a.like(1));
  if (name == "smoothstep") {
    const Term t = clamped((x[2] - a) / (x[1] - a), a.like(0), a.like(1));
    return within(t * t * (a.like(3) - a.like(2) * t), 1e-5);
  }
  if (name == "sign") {
    const Term zero = select(equal(a, a), a * a.like(0), a.like(0));
    return select(less(a.like(0), a), a.like(1), select(less(a, a.like(0)), a.like(-1), zero));
  }
  // One more ulp covers the rounding of the constant.
  if (name == "degrees") return within_ulps(a * a.like(180 / pi), 3);
  if (name == "radians") return within_ulps(a * a.like(pi / 180), 3);
  if (name == "asinpi") return within_ulps(apply(Operation::asin, a) / a.like(pi), 6);
  if (name == "acospi") return within_ulps(apply(Operation::acos, a) / a.like(pi), 6);
  if (name == "atanpi") return within_ulps(apply(Operation::atan, a) / a.like(pi), 6);
  if (name == "atan2pi") return within_ulps(apply(Binary::atan2, a, x[1]) / a.like(pi), 7);
  if (name == "pown") return apply(Binary::pow, a, converted(x[1], a.type));
  return std::nullopt;
}

std::optional<Term> relation(std::string_view name, const Terms& x) {
  if (x.size() != 2) return std::nullopt;
  if (name == "isequal") return equal(x[0], x[1]);
  if (name == "isnotequal") return ~equal(x[0], x[1]);
  if (name == "isless") return less(x[0], x[1]);
  if (name == "islessequal") return at_most(x[0], x[1]);
  if (name == "isgreater") return less(x[1], x[0]);
  if (name == "isgreaterequal") return at_most(x[1], x[0]);
  if (name == "islessgreater") return less(x[0], x[1]) | less(x[1], x[0]);
  if (name == "isordered") return equal(x[0], x[0]) & equal(x[1], x[1]);
  if (name == "isunordered") return ~(equal(x[0], x[0]) & equal(x[1], x[1]));
  return std::nullopt;
}

std::optional<Term> integer_function(std::string_view name, const Terms& x, Type result) {
  const Term a = x[0];
  if (name == "abs") return magnitude(a);
  if (name == "abs_diff") return larger(a, x[1]) - smaller(a, x[1]);
  if (name == "min") return smaller(a, x[1]);
  if (name == "max") return larger(a, x[1]);
  if (name == "mul24") return a * x[1];
  if (name == "mad24") return a * x[1] + x[2];
  if (name == "mul_hi") return integer(Op::high_product, a, x[1]);
  if (name == "mad_hi") return integer(Op::high_product, a, x[1]) + x[2];
  if (name == "clz") return integer(Op::leading_zeros, a, a);
  if (name == "popcount") return integer(Op::count_ones, a, a);
  if (name == "hadd") return (a & x[1]) + ((a ^ x[1]) >> a.like(1));
  if (name == "rhadd") return (a | x[1]) - ((a ^ x[1]) >> a.like(1));
  if (name == "upsample") {
    const Term high = converted(a, result);
    return high << high.like(a.type.bits) | converted(x[1], result);
  }
  if (name != "rotate") return std::nullopt;
  const Term bits = a.with_sign(false);
  const Term last = a.like(a.type.bits - 1);
  return bits << (x[1] & last) | bits >> (-x[1] & last);
}

/// convert_int4_sat_rte and its kin.
std::optional<Term> conversion(std::string_view name, Term x, Type to) {
  to.is_signed = !name.starts_with('u');
  if (to.format) {
    const bool is_directed = contains(name, "_rt") && !name.ends_with("_rte");
    return is_directed ? std::nullopt : std::optional(converted(x, to));
  }
  if (x.type.format && name.ends_with("_rte")) x = apply(Unary::rint, x);
  if (x.type.format && name.ends_with("_rtn")) x = apply(Unary::floor, x);
  if (x.type.format && name.ends_with("_rtp")) x = apply(Unary::ceil, x);
  if (!contains(name, "_sat")) return converted(x, to);
  const int digits = to.bits - (to.is_signed ? 1 : 0);
  const Term most = x.emitter->constant(to, mask_of(digits));
  const Term least = to.is_signed ? ~most : most.like(0);
  const double beyond = std::ldexp(1.0, digits);
  if (x.type.format) {
    const Term is_inside = less(x, x.like(beyond));
    const Term inside = larger(select(is_inside, x, x.like(0)), x.like(to.is_signed ? -beyond : 0));
    return select(at_most(x.like(beyond), x), most, converted(inside, to));
  }
  if (digits < x.type.bits - (x.type.is_signed ? 1 : 0)) x = smaller(x, converted(most, x.type));
  if (x.type.is_signed && (!to.is_signed || to.bits < x.type.bits)) {
    x = larger(x, converted(least, x.type));
  }
  return converted(x, to);
}

Lowered lane_function(const ExternalCall& call) {
  const bool is_vector = call.results.size() > 1;
  bool is_known = !call.results.empty() && !call.arguments.empty();
  if (!is_known) return std::nullopt;
  const Type type = call.results.front();
  const auto one = [&](const Terms& x) -> std::optional<Term> {
    std::string_view name = call.name;
    if (take_prefix(name, "convert_")) return conversion(name, x[0], type);
    if (name == "clamp") return clamped(x[0], x[1], x[2]);
    if (name == "select") {
      return is_vector ? select(is_negative(x[2]), x[1], x[0])
                       : select(equal(x[2], x[2].like(0)), x[0], x[1]);
    }
    if (name == "bitselect") {
      const Type bits{type.bits};
      return (x[0].as(bits) & ~x[2].as(bits)) | (x[1].as(bits) & x[2].as(bits));
    }
    if (!x[0].type.format) return integer_function(name, x, type);
    if (const auto holds = relation(name, x)) return converted(holds->with_sign(is_vector), type);
    return common_function(name, x);
  };
  const Terms results = call.each_lane([&](const Terms& x) {
    const std::optional<Term> own = one(x);
    is_known = is_known && own;
    return own.value_or(x[0]);
  });
  return is_known ? Lowered(results) : std::nullopt;
}

/// vloadn, vstoren, and their forms for halves.
Lowered vector_access(const ExternalCall& call) {
  std::string_view name = call.name;
  const bool loads = take_prefix(name, "vload");
  if (!loads && !take_prefix(name, "vstore")) return std::nullopt;
  if (contains(name, "_rt") && !name.ends_with("_rte")) return std::nullopt;
  const std::size_t lanes = loads ? call.results.size() : call.arguments.front().size();
  const Type own = loads ? call.results.front() : call.argument(0).type;
  const Type stored = contains(name, "half") ? type_of(Format::f16) : own;
  const std::size_t stride = (name.starts_with('a') && lanes == 3 ? 4 : lanes) * stored.size();
  const std::size_t index = loads ? 0 : 1;
  const Term first =
      advanced(call.argument(index + 1), call.argument(index), static_cast<std::int64_t>(stride));
  Terms results;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const Term address = advanced(first, lane * stored.size());
    if (loads) {
      results.push_back(converted(load(address, stored), own));
    } else {
      store(address, converted(call.arguments[0][lane], stored));
    }
  }
  return results;
}

Lowered work_item_function(const ExternalCall& call) {
  std::string_view name = call.name;
  Emitter& emitter = *call.emitter;
  if (!take_prefix(name, "get_")) return std::nullopt;
  if (name == "work_dim") {
    return Terms{load(emitter.constant(uint64, address_of(Geometry::axes)), uint32)};
  }
  if (name == "global_offset") return Terms{emitter.constant(uint64, 0)};
  const auto figure = [&](Geometry which) {
    const Term axis = call.argument(0);
    const Term first = emitter.constant(uint64, address_of(which));
    const Term exists = less(axis, axis.like(3));
    const Term own = load(advanced(first, select(exists, axis, axis.like(0)), 4), uint32);
    return converted(select(exists, own, own.like(which >= Geometry::local_size ? 1 : 0)), uint64);
  };
  using enum Geometry;
  if (name == "local_id") return Terms{figure(local_id)};
  if (name == "group_id") return Terms{figure(group_id)};
  if (name == "local_size") return Terms{figure(local_size)};
  if (name == "num_groups") return Terms{figure(groups)};
  if (name == "global_size") return Terms{figure(groups) * figure(local_size)};
  if (name == "global_id") return Terms{figure(group_id) * figure(local_size) + figure(local_id)};
  return std::nullopt;
}

Lowered opencl_atomic(const ExternalCall& call) {
  std::string_view name = call.name;
  if (!take_prefix(name, "atomic_") && !take_prefix(name, "atom_")) return std::nullopt;
  const Term address = call.argument(0);
  const bool counts = is_among(name, {"inc", "dec"});
  Term operand =
      counts ? call.emitter->constant(call.results.front(), 1) : call.arguments.back().front();
  if (is_among(name, {"sub", "dec"})) operand = -operand;
  if (name == "cmpxchg") {
    return Terms{
        atomic(Atomic::compare_exchange, address, operand, call.is_used, call.argument(1).slot)};
  }
  const Atomic kind = name == "min"    ? Atomic::min
                      : name == "max"  ? Atomic::max
                      : name == "and"  ? Atomic::bit_and
                      : name == "or"   ? Atomic::bit_or
                      : name == "xor"  ? Atomic::bit_xor
                      : name == "xchg" ? Atomic::exchange
                                       : Atomic::add;
  return Terms{atomic(kind, address, operand, call.is_used)};
}

Lowered group_function(const ExternalCall& call) {
  const std::string_view name = call.name;
  Emitter& emitter = *call.emitter;
  if (is_among(name, {"mem_fence", "read_mem_fence", "write_mem_fence", "prefetch"}))
    return Terms{};
  if (is_among(name, {"barrier", "wait_group_events"})) {
    emitter.value({.op = Op::barrier}, int32);
    return Terms{};
  }
  if (name != "async_work_group_copy") return std::nullopt;
  // The first work-item copies it all.
  const Term ids = emitter.constant(uint64, address_of(Geometry::local_id));
  const Term any = load(ids, uint64) | converted(load(advanced(ids, 8), uint32), uint64);
  const std::size_t skip = emitter.effect({.op = Op::branch, .a = equal(any, any.like(0)).slot});
  copy(call.argument(0), call.argument(1),
       call.argument(2) * emitter.constant(uint64, call.pointee));
  emitter.land(skip);
  return call.arguments.back();
}

Lowered across_lanes(const ExternalCall& call) {
  const std::string_view name = call.name;
  if (is_among(name, {"any", "all"})) {
    Term found = is_negative(call.argument(0));
    for (const Term& x : call.arguments.front()) {
      found = name == "any" ? found | is_negative(x) : found & is_negative(x);
    }
    return Terms{converted(found, int32)};
  }
  if (!is_among(name, {"shuffle", "shuffle2"})) return std::nullopt;
  Terms all = call.arguments[0];
  if (name == "shuffle2") all.insert(all.end(), call.arguments[1].begin(), call.arguments[1].end());
  Terms results;
  for (const Term& mask : call.arguments.back()) {
    const Term index = mask & mask.like(static_cast<double>(all.size() - 1));
    Term chosen = all.front();
    for (std::size_t i = 1; i < all.size(); ++i) {
      chosen = select(equal(index, index.like(static_cast<double>(i))), all[i], chosen);
    }
    results.push_back(chosen);
  }
  return results;
}

}  // namespace

Lowered opencl_function(const ExternalCall& call) {
  std::string_view name = call.name;
  if (take_prefix(name, "half_")) return math_function(call, name, Grade::opencl_half);
  if (take_prefix(name, "native_")) return math_function(call, name, Grade::opencl_relaxed);
  for (const auto family : {work_item_function, group_function, opencl_atomic, vector_access,
                            geometric_function, across_lanes, lane_function}) {
    if (Lowered own = family(call)) return own;
  }
  return math_function(call, name);
}

}  // namespace errbound::source
