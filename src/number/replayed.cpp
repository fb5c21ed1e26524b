// Replayed numbers: real arithmetic, to about 100 bits, with one fault planted in it.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <functional>
#include <mutex>

#include <errbound/number/replay.hpp>

#include "arithmetic/saturating_sum.hpp"
#include "number/forward.hpp"
#include "rules/pair_functions.hpp"

namespace errbound::detail {
namespace {

using Kind = Fault::Kind;
using Maker = ValueStage::Maker;

// Beyond these a kernel repeats a step, and no fault would be in one round alone.
constexpr std::uint32_t most_layers = 4;
constexpr std::uint16_t most_depth = 40;

constexpr std::size_t most_named_lengths = 3;

/// What any thread of the kernel may note.
struct Counters {
  std::atomic<std::uint64_t> operations;
  std::atomic<std::uint64_t> sums;
  std::atomic<std::uint64_t> zero_terms;
  std::atomic<std::uint64_t> longest_sum;
  std::array<std::atomic<std::uint64_t>, most_layers + 1> loops;  ///< The longest of each layer.
  std::array<std::atomic<unsigned>, most_depth + 1> makers;       ///< At each depth, as bits.
  std::atomic<double> largest_partial_sum;
  std::atomic<int> input_bits;
  std::atomic<bool> products;
  std::atomic<bool> functions;
  std::atomic<bool> subnormals;
};

}  // namespace

struct ReplayState {
  Fault fault;
  std::optional<Counters> met{std::in_place};
  std::mutex mutex;
  Encounters rest;
};

namespace {

/// A thread that has yet to find its analysis plants no fault.
ReplayState& replay() {
  static ReplayState none;
  ReplayState* own = running().replay;
  return own != nullptr ? *own : none;
}

/// The lengths of the calls of `sum` and `dot` that this thread is inside.
thread_local std::vector<std::uint64_t> named_sums;

int significant_bits(double x) {
  constexpr std::uint64_t leading_bit = std::uint64_t{1} << 52;
  return 53 - std::countr_zero(std::bit_cast<std::uint64_t>(x) | leading_bit);
}

std::uint16_t deeper(ValueStage stage) {
  return std::min<std::uint16_t>(stage.depth + 1, most_depth);
}

/// The later of two sums, or the longer.
const SourceSum& main_source(const SourceSum& a, const SourceSum& b) {
  return std::pair(b.layer, b.count) > std::pair(a.layer, a.count) ? b : a;
}

SourceSum scaled(SourceSum source, double factor) {
  source.gain *= factor;
  return source;
}

}  // namespace

template <>
class Calculator<Replayed> : public PointCalculator<Replayed, &Replayed::value> {
 public:
  explicit Calculator(Target target) : context_(target) {
    if (fault_.kind == Kind::none) ++met_.operations;
  }

  Replayed constant(Nearest written) const {
    const double value = round_to(context_.format(), written, Rounding::nearest);
    Replayed x = result({value});
    if (value == 0) x.sum.count = 0;
    x.is_scalar = true;
    return x;
  }
  Replayed input(double stored) const {
    const bool flushes = fault_.kind == Kind::flush && is_subnormal(stored, context_.storage);
    if (is_subnormal(stored, context_.storage)) raise_to(met_.subnormals, true);
    raise_to(met_.input_bits, significant_bits(stored));
    return result(cut_if(Kind::inputs, {flushes ? 0 : stored}));
  }
  Replayed convert(const Calculator&, const Replayed& x) const {
    return stored(x, context_.format());
  }

  Replayed apply(Unary operation, Replayed x) const {
    if (is_store(operation)) return stored(x, context_.memory(operation));
    if (operation != Unary::negate)
      return made(Maker::other, apply_to_point(operation, used(x)), x, x);
    x.positive -= x.value.high;
    x.value = -x.value;
    x.last = -x.last;
    x.sum.source.gain *= -1;
    return x;
  }

  Replayed apply(Operation operation, const Replayed& x) const {
    raise_to(met_.functions, true);
    return made(Maker::function, libm_function(operation, used(x)), x, x);
  }

  Replayed apply(Binary operation, const Replayed& a, const Replayed& b) const {
    if (operation == Binary::subtract) return apply(Binary::add, a, apply(Unary::negate, b));
    if (operation == Binary::add) {
      if (b.sum.count == 0 && !b.is_loop) return a;
      return a.sum.count >= b.sum.count || a.sum.count == 0 ? added(a, b, 1, b.sum.count, false)
                                                            : added(b, a, 1, a.sum.count, false);
    }
    if (operation == Binary::multiply) return product(a, b);
    if (operation == Binary::divide) return quotient(a, b);
    if (operation >= Binary::pow && function_of(operation).limit) {
      raise_to(met_.functions, true);
      return made(Maker::function, {function_of(operation).host(used(a).high, used(b).high)}, a, b);
    }
    // A maximum of many values is one operation.
    Replayed chosen = made(Maker::other, apply_to_points(operation, used(a), used(b)), a, b);
    chosen.stage.depth = std::max(a.stage.depth, b.stage.depth);
    return chosen;
  }

  Replayed fma(const Replayed& a, const Replayed& b, const Replayed& c) const {
    return apply(Binary::add, c, apply(Binary::multiply, a, b));
  }

  Bound bound(const Replayed& x) const { return bound_of(nearest(finished(x))); }

  /// Adds a term `times` times, which makes `places` more terms. `is_named` if they are those of a
  /// `sum` or a `dot`, in their order.
  Replayed added(Replayed total, const Replayed& term, std::uint64_t times, std::uint64_t places,
                 bool is_named) const {
    const std::uint64_t place = total.sum.count;
    if (total.sum.key == 0) total.value = used(total);
    DoubleDouble addend = as_term(term, place == 0 || total.is_loop);
    follow(total, term, places);
    if (fault_.kind == Kind::trace && places > 0) record(total, place, addend.high, times);
    const bool miscounts = fault_.kind == Kind::lost || fault_.kind == Kind::doubled;
    const bool is_faulty = is_in_scope(term.layer, is_on_host(total), total.is_loop);
    if (miscounts && is_faulty && (is_named || named_sums.empty())) {
      const std::uint64_t hit = std::min(
          times, fault_.terms.members_among(total.sum.count) - fault_.terms.members_among(place));
      times = fault_.kind == Kind::lost ? times - hit : times + hit;
      // No addition brought the first term, if the sum began with it.
      if (place == 1 && !total.is_loop && fault_.terms.members_among(1) == 1)
        total.value = total.value * DoubleDouble{fault_.kind == Kind::lost ? 0.0 : 2.0};
    }
    // 0 plus a term may be no sum at all. If it is one, the next addition rounds it.
    const bool is_narrow =
        fault_.kind == Kind::accumulator && is_faulty && (place > 0 || !named_sums.empty());
    if (is_narrow) {
      total.value = cut(total.value);
      addend = computed(addend);
    }
    const bool rounds = is_narrow || fault_.kind == Kind::operations;
    if (rounds && times > 1) total.value = added_again(total.value, addend, times - 1);
    if (rounds) times = 1;
    const auto repeats = static_cast<double>(times);
    if (times > 0) {
      const DoubleDouble exact =
          total.value + (times == 1 ? addend : addend * DoubleDouble{repeats});
      total.value = settled(is_narrow ? cut(exact) : exact);
      total.positive += repeats * term.positive;
    }
    if (places > 0) total.last = addend;
    if (fault_.kind == Kind::none) {
      if (places == 1 && addend.high == 0) ++met_.zero_terms;
      if (total.is_loop || !is_on_host(total)) raise_to(met_.longest_sum, total.sum.count);
      if (total.is_loop)
        raise_to(met_.loops[std::min(total.layer - 1, most_layers)], total.sum.count);
      raise_to(met_.largest_partial_sum, total.positive - std::min(total.value.high, 0.0));
    }
    return total;
  }

 private:
  static bool is_subnormal(double x, Format format) {
    return x != 0 && std::fabs(x) < info(format).smallest_normal;
  }

  /// Notes where a sum stands in the kernel, once it has more terms.
  void follow(Replayed& total, const Replayed& term, std::uint64_t places) const {
    SumTag& sum = total.sum;
    if (sum.key == 0) {
      sum.key = ++met_.sums;
      total.is_loop = sum.count == 0;
      total.stage = {deeper(total.stage), Maker::sum};
    } else if (term.layer >= total.layer && named_sums.empty()) {
      total.is_loop = false;  // The term comes from loops like this one, which is thus over.
    }
    sum.count = saturating_sum(sum.count, places);
    total.stage.depth = std::max(total.stage.depth, deeper(term.stage));
    total.layer = std::max(total.layer, term.layer + (total.is_loop ? 1 : 0));
    total.is_scalar = total.is_scalar && term.is_scalar;
    SourceSum source = main_source(sum.source, term.sum.source);
    if (sum.source.key == term.sum.source.key) source.gain += term.sum.source.gain;
    // A short sum after a long one only adds something to it.
    const bool is_source = total.is_loop || sum.count > source.count;
    sum.source = is_source ? SourceSum{sum.count, sum.key, total.layer, 1} : source;
  }

  /// A kernel without arrays has only scalars to work on.
  bool is_on_host(const Replayed& x) const { return x.is_scalar && met_.input_bits > 0; }

  /// Whether the fault reaches an operation on terms of this layer.
  bool is_in_scope(std::uint32_t layer, bool on_host, bool is_loop) const {
    const Scope& scope = fault_.scope;
    if (scope.layer != 0 && layer + 1 != scope.layer) return false;
    if (scope.length != 0) return !named_sums.empty() && named_sums.back() == scope.length;
    return !named_sums.empty() || (!on_host && (is_loop || !scope.loops_only));
  }

  Replayed product(const Replayed& a, const Replayed& b) const {
    raise_to(met_.products, true);
    const DoubleDouble x = used(a);
    const DoubleDouble y = used(b);
    Replayed xy = made(Maker::product, x * y, a, b);
    if (fault_.kind == Kind::operands) {
      // Kept for a `sum` or a `dot` that takes this product later.
      xy.last = cut(x) * cut(y);
      if (is_in_scope(xy.layer, is_on_host(xy), false)) xy.value = xy.last;
    }
    if (a.sum.source.key == 0) xy.sum.source = scaled(b.sum.source, x.high);
    if (b.sum.source.key == 0) xy.sum.source = scaled(a.sum.source, y.high);
    return xy;
  }

  Replayed quotient(const Replayed& a, const Replayed& b) const {
    raise_to(met_.functions, true);
    DoubleDouble divisor = used(b);
    if (fault_.kind == Kind::short_divisor && b.is_scalar &&
        divisor.high == static_cast<double>(fault_.scope.length)) {
      divisor.high -= 1;
    }
    Replayed x = made(Maker::quotient, apply_to_points(Binary::divide, used(a), divisor), a, b);
    if (b.sum.source.key == 0) x.sum.source = scaled(a.sum.source, 1 / divisor.high);
    return x;
  }

  /// The value, now that no more terms can join it.
  DoubleDouble finished(const Replayed& x) const {
    const bool loses = fault_.kind == Kind::lost_last && x.sum.key != 0 && !is_on_host(x) &&
                       (x.is_loop || !fault_.scope.loops_only);
    return loses ? x.value + -x.last : x.value;
  }

  /// The value as another operation reads it.
  DoubleDouble used(const Replayed& x) const {
    if (x.stage.maker == Maker::other || is_on_host(x)) return finished(x);
    if (fault_.kind == Kind::none) {
      std::atomic<unsigned>& makers = met_.makers[x.stage.depth];
      const unsigned bit = 1U << static_cast<unsigned>(x.stage.maker);
      if ((makers.load(std::memory_order_relaxed) & bit) == 0) makers |= bit;
    }
    if (fault_.kind != Kind::intermediates) return finished(x);
    const auto& stages = fault_.stages;
    const bool is_narrow = stages[0] == ValueStage{} ||
                           std::find(stages.begin(), stages.end(), x.stage) != stages.end();
    return is_narrow ? cut(x.value) : x.value;
  }

  DoubleDouble as_term(const Replayed& x, bool of_loop) const {
    if (x.stage.maker != Maker::product) return used(x);
    if (fault_.kind == Kind::operands && is_in_scope(x.layer, is_on_host(x), false)) return x.last;
    // Operations on whole arrays store all that they give, but not the products in a loop.
    const bool is_fused = fault_.kind == Kind::intermediates && fault_.stages[0] == ValueStage{};
    return is_fused && of_loop ? x.value : used(x);
  }

  /// A device has a value in the operations' format first, which makes ties of many near ties.
  DoubleDouble computed(DoubleDouble x) const {
    if (holds(fault_.format, context_.format())) return x;
    return {round_to(context_.format(), nearest(x), Rounding::nearest)};
  }

  DoubleDouble cut(DoubleDouble x) const {
    x = computed(x);
    const double rounded = round_to(fault_.format, nearest(x), fault_.rounding);
    if (fault_.grid == 1 || rounded == x.high) return {rounded};
    return {round_to(fault_.format, {x.high / fault_.grid}, fault_.rounding) * fault_.grid};
  }

  DoubleDouble cut_if(Kind kind, DoubleDouble x) const { return fault_.kind == kind ? cut(x) : x; }

  /// Rounds after each addition. Within a binade, a step that is as long as the last one repeats
  /// until the binade ends, since only the parity of a tie could change it.
  DoubleDouble added_again(DoubleDouble total, DoubleDouble term, std::uint64_t times) const {
    double last_step = 0;
    for (; times > 0; --times) {
      const DoubleDouble next = cut(total + term);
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

  DoubleDouble settled(DoubleDouble value) const {
    if (is_subnormal(value.high, context_.format())) {
      raise_to(met_.subnormals, true);
      if (fault_.kind == Kind::flush) value = {};
    }
    return cut_if(Kind::operations, value);
  }

  Replayed result(DoubleDouble value) const {
    value = settled(value);
    return {value, {1, 0}, std::max(value.high, 0.0)};
  }

  Replayed made(Maker maker, DoubleDouble value, const Replayed& a, const Replayed& b) const {
    Replayed x = result(value);
    x.sum.source = scaled(main_source(a.sum.source, b.sum.source), not_a_number);
    x.stage = {std::max(deeper(a.stage), deeper(b.stage)), maker};
    x.layer = std::max(a.layer, b.layer);
    x.is_scalar = a.is_scalar && b.is_scalar;
    return x;
  }

  /// A store ends a sum.
  Replayed stored(const Replayed& x, Format format) const {
    const bool rounds = fault_.kind == Kind::operations ||
                        (fault_.stores_round && !holds(format, context_.setting.declared.compute));
    const DoubleDouble value = used(x);
    Replayed kept = made(
        Maker::other,
        rounds ? DoubleDouble{round_to(format, nearest(value), Rounding::nearest)} : value, x, x);
    kept.sum.source = x.sum.source;
    return kept;
  }

  /// `total` has its new count, but its old value.
  void record(const Replayed& total, std::uint64_t place, double term, std::uint64_t times) const {
    for (std::size_t i = 0; i < most_traced; ++i) {
      if (fault_.traced[i] != total.sum.key) continue;
      const std::lock_guard lock(replay_.mutex);
      std::vector<double>& terms = replay_.rest.terms[i];
      if (terms.empty() && place == 1) terms.push_back(total.value.high);
      if (place == terms.size() && (times == 1 || place == 0)) terms.push_back(term);
    }
  }

  Context context_;
  ReplayState& replay_ = replay();
  const Fault& fault_ = replay_.fault;
  Counters& met_ = *replay_.met;
};

template struct Rules<Replayed>;

ReplaySession::ReplaySession(const Arithmetic& arithmetic, Formats declared, const Fault& fault)
    : Session(arithmetic, declared) {
  const auto state = std::make_shared<ReplayState>();
  state->fault = fault;
  running().before_repeat = [state] {  // This keeps it as long as the analysis.
    state->met.emplace();
    state->rest = {};
  };
  running().replay = state.get();
  named_sums.clear();
}

Encounters ReplaySession::encounters() {
  Encounters met = std::move(replay().rest);
  const Counters& counted = *replay().met;
  met.operations = counted.operations;
  met.zero_terms = counted.zero_terms;
  met.longest_sum = counted.longest_sum;
  for (const std::uint64_t longest : counted.loops) {
    met.longest_loop = std::max(met.longest_loop, longest);
    if (longest > 0 && counted.loops.back() == 0) met.layers.push_back(longest);
  }
  for (std::uint16_t depth = 1; depth < most_depth && counted.makers.back() == 0; ++depth) {
    for (const Maker maker : {Maker::sum, Maker::product, Maker::quotient, Maker::function}) {
      if ((counted.makers[depth] >> static_cast<unsigned>(maker) & 1U) != 0)
        met.stages.push_back({depth, maker});
    }
  }
  met.largest_partial_sum = counted.largest_partial_sum;
  met.input_bits = counted.input_bits;
  met.products = counted.products;
  met.functions = counted.functions;
  met.subnormals = counted.subnormals;
  return met;
}

bool ReplayRules::follows_order(bool all_alike) {
  constexpr std::uint64_t very_many = 1 << 16;
  const Kind kind = replay().fault.kind;
  if (kind != Kind::operations && kind != Kind::accumulator) return false;
  return !all_alike || named_sums.back() < very_many ||
         holds(replay().fault.format, running().setting.declared.compute);
}

Order ReplayRules::begin_sum(Order order, std::uint64_t terms) {
  const Visit visit;
  named_sums.push_back(terms);
  if (replay().fault.kind == Kind::none) {
    const std::lock_guard lock(replay().mutex);
    std::vector<std::uint64_t>& lengths = replay().rest.named_lengths;
    const auto place = std::lower_bound(lengths.begin(), lengths.end(), terms, std::greater());
    if (place == lengths.end() || *place != terms) lengths.insert(place, terms);
    if (lengths.size() > most_named_lengths) lengths.pop_back();
  }
  return replay().fault.order.value_or(order);
}

void ReplayRules::end_sum() { named_sums.pop_back(); }

void ReplayRules::accumulate(Target target, S& total, const S& term, std::uint64_t times) {
  total = calculate<Replayed>(target, [&](const auto& with) {
    return with.added(*Operand(with, total), *Operand(with, term),
                      std::max<std::uint64_t>(times, 1), times, true);
  });
}

std::uint64_t ReplayRules::steps(std::uint64_t given) {
  replay().rest.steps = given;
  const int extra = replay().fault.kind == Kind::steps ? replay().fault.extra_steps : 0;
  return given == 0 && extra < 0 ? 0 : given + static_cast<std::uint64_t>(extra);
}

}  // namespace errbound::detail
