// The C library, LLVM's intrinsics, and what CUDA's prelude leaves undefined.

#include "io/scan.hpp"
#include "source/compiler/builtins.hpp"

namespace errbound::source {
namespace {

using detail::is_among;
using detail::take_prefix;

Terms zeros(const ExternalCall& call) {
  Terms all;
  for (const Type type : call.results) all.push_back(call.emitter->constant(type, 0));
  return all;
}

Term allocated(Term size) {
  return size.emitter->value({.op = Op::allocate, .a = size.slot}, uint64);
}

void fill(Term address, Term byte, Term size) {
  address.emitter->effect({.op = Op::fill, .a = address.slot, .b = byte.slot, .c = size.slot});
}

Lowered memory_function(const ExternalCall& call) {
  const std::string_view name = call.name;
  const std::size_t count = call.arguments.size();
  if (count == 0) return std::nullopt;
  const Term first = call.argument(0);
  if (count >= 3 && is_among(name, {"memcpy", "memmove", "memset"})) {
    if (name == "memset") {
      fill(first, call.argument(1), call.argument(2));
    } else {
      copy(first, call.argument(1), call.argument(2), call.alignment);
    }
    return Terms(call.results.size(), first);
  }
  if (is_among(name, {"malloc", "operator new", "operator new[]"})) return Terms{allocated(first)};
  if (is_among(name, {"free", "operator delete", "operator delete[]"})) {
    call.emitter->effect({.op = Op::free, .a = first.slot});
    return Terms{};
  }
  if (count == 2 && is_among(name, {"aligned_alloc", "memalign"})) {
    return Terms{allocated(call.argument(1))};
  }
  if (count == 2 && name == "calloc") {
    const Term size = first * call.argument(1);
    const Term block = allocated(size);
    fill(block, first.like(0), size);
    return Terms{block};
  }
  if (count == 2 && name == "realloc") {
    return Terms{call.emitter->value(
        {.op = Op::reallocate, .a = first.slot, .b = call.argument(1).slot}, uint64)};
  }
  if (count == 3 && name == "posix_memalign") {
    store(first, allocated(call.argument(2)));
    return zeros(call);
  }
  return std::nullopt;
}

/// Sums of neighbours, from each operand in turn, in each half of a wide register.
Terms horizontal_sums(const Terms& a, const Terms& b) {
  const std::size_t part = 16 / a.front().type.size();
  Terms sums;
  for (std::size_t first = 0; first < a.size(); first += part) {
    for (const Terms* own : {&a, &b}) {
      for (std::size_t i = first; i < first + part; i += 2)
        sums.push_back((*own)[i] + (*own)[i + 1]);
    }
  }
  return sums;
}

/// For what the prelude writes as __errbound_f16_exp and the like, on the bits of a half type.
Lowered in_narrow_format(ExternalCall call, Format format, std::string_view name) {
  const Type narrow = type_of(format);
  for (Terms& argument : call.arguments) {
    if (argument.front().type.bits == narrow.bits) argument = {argument.front().as(narrow)};
  }
  if (name == "from") return Terms{converted(call.argument(0), narrow)};
  if (name == "to") return Terms{converted(call.argument(0), call.results.front())};
  if (name == "negate") return Terms{-call.argument(0)};
  if (name == "atomic_add") {
    return Terms{atomic(Atomic::add_number, call.argument(0), call.argument(1), call.is_used)};
  }
  return math_function(call, name);
}

Lowered cuda_atomic(const ExternalCall& call, std::string_view name) {
  constexpr std::array<std::pair<std::string_view, Atomic>, 9> kinds{{{"Add", Atomic::add},
                                                                      {"Min", Atomic::min},
                                                                      {"Max", Atomic::max},
                                                                      {"And", Atomic::bit_and},
                                                                      {"Or", Atomic::bit_or},
                                                                      {"Xor", Atomic::bit_xor},
                                                                      {"Inc", Atomic::increment},
                                                                      {"Dec", Atomic::decrement},
                                                                      {"Exch", Atomic::exchange}}};
  if (call.arguments.size() < 2) return std::nullopt;
  const Term address = call.argument(0);
  const Term operand = call.arguments.back().front();
  name = name.substr(0, name.find('_'));
  if (name == "CAS") {
    return Terms{
        atomic(Atomic::compare_exchange, address, operand, call.is_used, call.argument(1).slot)};
  }
  if (name == "Sub") return Terms{atomic(Atomic::add, address, -operand, call.is_used)};
  for (auto [own, kind] : kinds) {
    if (kind == Atomic::add && operand.type.format) kind = Atomic::add_number;
    if (name == own) return Terms{atomic(kind, address, operand, call.is_used)};
  }
  return std::nullopt;
}

}  // namespace

Lowered llvm_intrinsic(const ExternalCall& call) {
  const std::string_view name = call.name;
  Emitter& emitter = *call.emitter;
  if (is_among(name, {"dbg", "lifetime", "invariant", "assume", "prefetch", "donothing"}))
    return zeros(call);
  if (name == "is") return zeros(call);  // llvm.is.constant
  if (is_among(name, {"expect", "launder", "strip"})) return call.arguments.front();
  if (name == "objectsize") return Terms{emitter.constant(uint64, ~std::uint64_t{0})};
  if (name == "stacksave") return Terms{emitter.value({.op = Op::count_locals}, uint64)};
  if (name == "stackrestore") {
    emitter.effect({.op = Op::free_locals, .a = call.argument(0).slot});
    return Terms{};
  }
  if (is_among(name, {"fpext", "fptrunc", "sitofp", "uitofp", "fptosi", "fptoui"})) {
    Type to = call.results.front();
    to.is_signed = name == "fptosi";
    return call.each_lane(
        [&](const Terms& x) { return converted(x[0].with_sign(name == "sitofp"), to); });
  }
  if (is_among(name, {"ctpop", "ctlz", "cttz"})) {
    return call.each_lane([&](const Terms& x) {
      if (name == "ctlz") return integer(Op::leading_zeros, x[0], x[0]);
      const Term ones = name == "cttz" ? ~x[0] & (x[0] - x[0].like(1)) : x[0];
      return integer(Op::count_ones, ones, ones);
    });
  }
  if (is_among(name, {"abs", "smin", "smax", "umin", "umax"})) {
    return call.each_lane([&](const Terms& x) {
      const Term a = x[0].with_sign(name[0] != 'u');
      return name == "abs"           ? magnitude(a)
             : name.ends_with("min") ? smaller(a, x[1])
                                     : larger(a, x[1]);
    });
  }
  if (name == "umul") {  // llvm.umul.with.overflow
    const Term high = integer(Op::high_product, call.argument(0), call.argument(1));
    return Terms{call.argument(0) * call.argument(1), ~equal(high, high.like(0))};
  }
  if (name == "hadd" && call.argument(0).type.format) {
    return horizontal_sums(call.arguments[0], call.arguments[1]);
  }
  if (Lowered own = memory_function(call)) return own;
  return math_function(call, name);
}

Lowered library_function(const ExternalCall& call) {
  std::string_view name = call.name;
  if (is_among(name, {"printf", "fprintf", "puts", "fputs", "putchar", "fflush", "__cxa_atexit",
                      "omp_get_thread_num", "omp_set_num_threads", "_ZNSt8ios_base4InitC1Ev"})) {
    return zeros(call);
  }
  // OpenMP's directives are ignored, so there is one thread.
  if (is_among(name, {"omp_get_num_threads", "omp_get_max_threads"})) {
    return Terms{call.emitter->constant(int32, 1)};
  }
  if (is_among(name, {"abs", "labs", "llabs"}) && call.arguments.size() == 1) {
    return Terms{magnitude(call.argument(0).with_sign(true))};
  }
  if (Lowered own = memory_function(call)) return own;
  Terms parts;
  for (const Terms& own : call.arguments) parts.insert(parts.end(), own.begin(), own.end());
  if (parts.size() == 2 && parts[0].type.format) {
    if (is_among(name, {"creal", "crealf"})) return Terms{parts[0]};
    if (is_among(name, {"cimag", "cimagf"})) return Terms{parts[1]};
    if (is_among(name, {"conj", "conjf"})) return Terms{parts[0], -parts[1]};
    if (is_among(name, {"cabs", "cabsf"})) return Terms{apply(Binary::hypot, parts[0], parts[1])};
  }
  // math_function also knows names of LLVM, OpenCL and the prelude. In C those are the user's own.
  if (is_among(name.substr(0, 3), {"add", "sub", "mul", "div", "min", "max", "rec", "fad"}) ||
      is_among(name.substr(0, 4), {"fsub", "fmul", "fdiv", "frac", "powr"})) {
    return std::nullopt;
  }
  if (Lowered own = math_function(call, name)) return own;
  if (!name.ends_with('f') && !name.ends_with('l')) return std::nullopt;
  return math_function(call, name.substr(0, name.size() - 1));
}

Lowered cuda_function(const ExternalCall& call) {
  std::string_view name = call.name;
  Emitter& emitter = *call.emitter;
  if (take_prefix(name, "__errbound_f16_")) return in_narrow_format(call, Format::f16, name);
  if (take_prefix(name, "__errbound_bf16_")) return in_narrow_format(call, Format::bf16, name);
  if (take_prefix(name, "atomic")) return cuda_atomic(call, name);
  if (name == "__errbound_barrier") {
    return Terms{emitter.value({.op = Op::barrier, .a = call.argument(0).slot}, int32)};
  }
  if (name == "__errbound_ballot") {
    return Terms{emitter.value(
        {.op = Op::ballot, .a = call.argument(0).slot, .b = call.argument(1).slot}, uint32)};
  }
  if (name == "__errbound_shuffle" && call.arguments.size() == 3) {
    return call.each_lane([&](const Terms& x) {
      return emitter.value({.op = Op::shuffle, .a = x[0].slot, .b = x[1].slot, .c = x[2].slot},
                           x[2].type);
    });
  }
  if (!take_prefix(name, "__") || !name.ends_with('f')) return std::nullopt;
  return math_function(call, name.substr(0, name.size() - 1), Grade::cuda_intrinsic);
}

}  // namespace errbound::source
