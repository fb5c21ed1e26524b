// Replayed numbers: real arithmetic, to about 100 bits, with one fault planted in it.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>

#include <errbound/number/replay.hpp>
#include <errbound/verify/text.hpp>

#include "number/forward.hpp"
#include "number/libm.hpp"

namespace errbound::detail {
namespace {

using Kind = Fault::Kind;

/// A Session's turn protects it, but any thread of the kernel may write what it met.
struct ReplayState {
  Fault fault;
  std::atomic<std::uint64_t> sums;
  std::atomic<std::uint64_t> zero_terms;
  std::atomic<std::uint64_t> longest_sum;
  std::atomic<std::uint64_t> longest_named_sum;
  std::atomic<double> largest_partial_sum;
  std::atomic<bool> products;
  std::atomic<bool> functions;
  std::atomic<bool> subnormals;
  std::mutex mutex;
  Encounters rest;
} replay;

/// The calls of `sum` and `dot` that this thread is inside.
thread_local int named_sums = 0;

template <std::totally_ordered V>
void raise_to(std::atomic<V>& most, V value) {
  V known = most.load(std::memory_order_relaxed);
  while (value > known && !most.compare_exchange_weak(known, value)) {
  }
}

}  // namespace

class ReplayCalculator {
 public:
  using Value = Replayed;

  explicit ReplayCalculator(Target target) : context_(target) {}

  Replayed constant(Nearest written) const {
    const double value = round_to(context_.format(), written, Rounding::nearest);
    Replayed x = result({value});
    if (value == 0) x.sum.count = 0;
    return x;
  }
  Replayed input(double stored) const {
    const bool flushes = fault_.kind == Kind::flush && is_subnormal(stored, context_.storage);
    if (is_subnormal(stored, context_.storage)) raise_to(replay.subnormals, true);
    return result(cut_if(Kind::inputs, {flushes ? 0 : stored}));
  }
  Replayed convert(const ReplayCalculator&, const Replayed& x) const {
    return stored(x, context_.format());
  }

  Replayed apply(Unary operation, const Replayed& x) const {
    if (is_store(operation)) return stored(x, context_.memory(operation));
    if (operation != Unary::negate) return result(apply_to_point(operation, x.value));
    return {-x.value, x.sum, x.positive - x.value.high};
  }

  Replayed apply(Operation operation, const Replayed& x) const {
    raise_to(replay.functions, true);
    return result(libm_function(operation, x.value));
  }

  Replayed apply(Binary operation, const Replayed& a, const Replayed& b) const {
    if (operation == Binary::subtract) return apply(Binary::add, a, apply(Unary::negate, b));
    if (operation == Binary::add) {
      return a.sum.count >= b.sum.count || a.sum.count == 0 ? added(a, b, 1, b.sum.count)
                                                            : added(b, a, 1, a.sum.count);
    }
    if (operation == Binary::multiply) {
      raise_to(replay.products, true);
      return result(cut_if(Kind::operands, a.value) * cut_if(Kind::operands, b.value));
    }
    if (operation == Binary::divide || operation == Binary::pow) raise_to(replay.functions, true);
    if (operation == Binary::pow) return result({std::pow(a.value.high, b.value.high)});
    return result(apply_to_points(operation, a.value, b.value));
  }

  Replayed fma(const Replayed& a, const Replayed& b, const Replayed& c) const {
    return apply(Binary::add, c, apply(Binary::multiply, a, b));
  }

  static Replayed select(Condition condition, const Replayed& a, const Replayed& b) {
    return condition.reference() ? a : b;
  }
  static Condition compare(Relation relation, const Replayed& a, const Replayed& b) {
    return relates(relation, a.value, b.value);
  }
  static std::uint64_t to_integer(const Replayed& x, IntegerRange range) {
    return truncated(x.value, range).value_or(0);
  }
  static Bound bound(const Replayed& x) { return bound_of(nearest(x.value)); }
  static std::string text(const Replayed& x) { return number_text(x.value.high); }

  /// Adds a term `times` times, which makes `places` more terms.
  Replayed added(Replayed total, const Replayed& term, std::uint64_t times,
                 std::uint64_t places) const {
    const std::uint64_t place = total.sum.count;
    total.sum.count += std::min(places, ~place);
    if (total.sum.key == 0) total.sum.key = ++replay.sums;
    if (fault_.kind == Kind::trace && places > 0) record(total, place, term.value.high, times);
    const bool is_faulty = !fault_.named_sums_only || named_sums > 0;
    const bool is_narrow = is_faulty && fault_.kind == Kind::accumulator;
    if (is_faulty && (fault_.kind == Kind::lost || fault_.kind == Kind::doubled)) {
      const std::uint64_t hit = std::min(
          times, fault_.terms.members_among(total.sum.count) - fault_.terms.members_among(place));
      times = fault_.kind == Kind::lost ? times - hit : times + hit;
    }
    const bool rounds = is_narrow || fault_.kind == Kind::operations;
    if (rounds && times > 1) total.value = added_again(total.value, term.value, times - 1);
    if (rounds) times = 1;
    const auto repeats = static_cast<double>(times);
    if (times > 0) {
      const DoubleDouble batch = times == 1 ? term.value : term.value * DoubleDouble{repeats};
      const DoubleDouble exact = total.value + batch;
      total.value = result(is_narrow ? cut_if(Kind::accumulator, exact) : exact).value;
      total.positive += repeats * term.positive;
    }
    if (fault_.kind == Kind::none) {
      if (places == 1 && term.value.high == 0) ++replay.zero_terms;
      raise_to(replay.longest_sum, total.sum.count);
      raise_to(replay.largest_partial_sum, total.positive - std::min(total.value.high, 0.0));
    }
    return total;
  }

 private:
  static bool is_subnormal(double x, Format format) {
    return x != 0 && std::fabs(x) < info(format).smallest_normal;
  }

  DoubleDouble cut_if(Kind kind, DoubleDouble x) const {
    return fault_.kind == kind ? DoubleDouble{round_to(fault_.format, nearest(x), fault_.rounding)}
                               : x;
  }

  /// Rounds after each addition. Within a binade, a step that is as long as the last one repeats
  /// until the binade ends, since only the parity of a tie could change it.
  DoubleDouble added_again(DoubleDouble total, DoubleDouble term, std::uint64_t times) const {
    double last_step = 0;
    for (; times > 0; --times) {
      const DoubleDouble next = cut_if(fault_.kind, total + term);
      if (next == total || std::isnan(next.high)) break;
      const double step = next.high - total.high;
      const double earlier = total.high - last_step;
      total = next;
      if (step == last_step && std::isfinite(step) && earlier / step > 0 &&
          std::ilogb(earlier) == std::ilogb(next.high)) {
        const double room = std::ldexp(1.0, std::ilogb(earlier)) * 2 - std::fabs(next.high);
        const auto most = static_cast<double>(times >> 1);
        const double steps = std::clamp(std::floor(room / std::fabs(step)) - 1, 0.0, most);
        total.high += steps * step;
        times -= static_cast<std::uint64_t>(steps);
      }
      last_step = step;
    }
    return total;
  }

  Replayed result(DoubleDouble value) const {
    if (is_subnormal(value.high, context_.format())) {
      raise_to(replay.subnormals, true);
      if (fault_.kind == Kind::flush) value = {};
    }
    value = cut_if(Kind::operations, value);
    return {value, {1, 0}, std::max(value.high, 0.0)};
  }

  /// A store ends a sum. It rounds only where the other operations do.
  Replayed stored(const Replayed& x, Format format) const {
    if (fault_.kind != Kind::operations) return result(x.value);
    return result({round_to(format, nearest(x.value), Rounding::nearest)});
  }

  /// `total` has its new count, but its old value.
  void record(const Replayed& total, std::uint64_t place, double term, std::uint64_t times) const {
    for (std::size_t i = 0; i < most_traced; ++i) {
      if (fault_.traced[i] != total.sum.key) continue;
      const std::lock_guard lock(replay.mutex);
      std::vector<double>& terms = replay.rest.terms[i];
      if (terms.empty() && place == 1) terms.push_back(total.value.high);
      if (place == terms.size() && (times == 1 || place == 0)) terms.push_back(term);
    }
  }

  Context context_;
  const Fault& fault_ = replay.fault;
};

template <>
struct CalculatorOf<Replayed> {
  using type = ReplayCalculator;
};
template struct Rules<Replayed>;

ReplaySession::ReplaySession(const Arithmetic& arithmetic, Formats declared, const Fault& fault)
    : Session(arithmetic, declared) {
  replay.fault = fault;
  replay.sums = replay.zero_terms = replay.longest_sum = replay.longest_named_sum = 0;
  named_sums = 0;
  replay.largest_partial_sum = 0;
  replay.products = replay.functions = replay.subnormals = false;
}

ReplaySession::~ReplaySession() {
  replay.fault = {};
  replay.rest = {};
}

Encounters ReplaySession::encounters() {
  Encounters met = std::move(replay.rest);
  met.zero_terms = replay.zero_terms;
  met.longest_named_sum = replay.longest_named_sum;
  met.longest_sum = replay.longest_sum;
  met.largest_partial_sum = replay.largest_partial_sum;
  met.products = replay.products;
  met.functions = replay.functions;
  met.subnormals = replay.subnormals;
  return met;
}

bool ReplayRules::follows_order(bool all_alike) {
  const Kind kind = replay.fault.kind;
  if (kind != Kind::operations && kind != Kind::accumulator) return false;
  return !all_alike || holds(replay.fault.format, running_setting.load()->declared.compute);
}

Order ReplayRules::begin_sum(Order order, std::uint64_t terms) {
  ++named_sums;
  raise_to(replay.longest_named_sum, terms);
  return replay.fault.lanes > 0 ? Order::lanes(replay.fault.lanes) : order;
}

void ReplayRules::end_sum() { --named_sums; }

void ReplayRules::accumulate(Target target, S& total, const S& term, std::uint64_t times) {
  total = calculate<Replayed>(target, [&](const ReplayCalculator& with) {
    return S(with.added(*Operand(with, total), *Operand(with, term),
                        std::max<std::uint64_t>(times, 1), times));
  });
}

std::uint64_t ReplayRules::steps(std::uint64_t given) {
  replay.rest.steps = given;
  const int extra = replay.fault.kind == Kind::steps ? replay.fault.extra_steps : 0;
  return given == 0 && extra < 0 ? 0 : given + static_cast<std::uint64_t>(extra);
}

}  // namespace errbound::detail
