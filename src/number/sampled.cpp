// Sampled numbers: the real-number result, and the errors of sixteen simulated runs.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include <errbound/number/ball_arithmetic.hpp>
#include <errbound/number/simulated_sum.hpp>

#include "number/forward.hpp"
#include "number/sample_chains.hpp"
#include "number/sample_choices.hpp"
#include "number/sample_functions.hpp"

namespace errbound::detail {

template <>
struct OnHost<Sample> {
  /// Reading the modes would cost as much as an operation does.
  template <std::invocable Work>
  static auto run(const Work& work) {
    const bool has_modes = (this_place.owner & by_guest) == 0 &&
                           this_place.analysis->setting.declared.keeps_default_modes;
    if (has_modes) return in_widest_vectors(work);
    return in_default_modes([&] { return in_widest_vectors(work); });
  }
};

template <>
class Calculator<Sample> : public PointCalculator<Sample, &Sample::centre> {
 public:
  explicit Calculator(Target target) : context_(target), model_(context_.model) {}

  /// A loop meets the same literals again and again.
  const Sample& constant(Nearest written) const {
    struct Known {
      const Model* model = nullptr;
      std::uint64_t bits = 0;
      int side = 0;
      Sample value{};
    };
    thread_local constinit std::array<Known, 16> known{};
    Known& own = known[mixed(0, hash_of(written.value)) % known.size()];
    if (own.model != &model_ || own.bits != hash_of(written.value) || own.side != written.side) {
      own = {&model_, hash_of(written.value), written.side, runs_of(written)};
    }
    return own.value;
  }

  /// Every other run takes the written value, or in f64 one that is a gap away.
  ERRBOUND_LEAN Sample runs_of(Nearest written) const {
    const double rounded = round_to(context_.format(), written, Rounding::nearest);
    Sample x = known({rounded}, context_.format());
    if (std::isfinite(rounded) && (rounded != written.value || written.side != 0)) {
      const double other = (written.side > 0 ? above(written) : below(written)) - rounded;
      for (std::size_t k = 0; k < sample_runs; k += 2) x.errors[k] = other;
      x.exact = false;
      if (model_.directed) round_runs(model_, x);
    }
    flush_runs(model_, x);
    return x;
  }

  Sample input(double stored) const {
    const bool is_stored =
        !std::isfinite(stored) || format_up(info(context_.storage), stored) == stored;
    Sample x = known({stored}, is_stored ? context_.storage : Format::f64);
    if (is_stored && context_.storage != context_.format()) {
      flush_runs(context_.setting.conversion(context_.storage), x);
    }
    convert_to(context_.format(), x);
    flush_runs(model_, x);
    return x;
  }

  /// Whether it differs from the input 1 in nothing but its value.
  bool is_plain_input(double stored) const {
    const FormatInfo& storage = info(context_.storage);
    const double size = std::fabs(stored);
    return holds(context_.format(), context_.storage) && size <= storage.largest &&
           (size == 0 || size >= storage.smallest_normal) &&
           (size == 0 || format_up(storage, stored) == stored);
  }

  Sample convert(const Calculator& from, const Sample& x) const {
    return narrow(from.closed(x), context_.format());
  }

  Sample narrow(const Sample& x, Format format) const {
    Sample result = closed(x);
    convert_to(format, result);
    return result;
  }

  Sample apply(Unary operation, const Sample& x) const {
    if (operation == Unary::negate) return opposite(x);
    if (is_store(operation)) return narrow(x, context_.memory(operation));
    const Sample own = closed(x);
    if (operation == Unary::rint && model_.directed) {
      const Sample down = whole_of(Unary::floor, own);
      const Sample up = whole_of(Unary::ceil, own);
      return after(
          whole_of(operation, own).centre == up.centre ? one_of(up, down) : one_of(down, up), x, x);
    }
    return after(operation == Unary::abs ? larger_of(own, opposite(own)) : whole_of(operation, own),
                 x, x);
  }

  Sample apply(Operation operation, const Sample& x) const {
    std::optional<Sample> room;
    Sample result = sampled_function(model_, operation, complete(x, room));
    result.generation = x.generation + 1;
    return result;
  }

  Sample apply(Binary operation, const Sample& a, const Sample& b) const {
    if (operation == Binary::multiply) return multiplied(a, b, context_.operand());
    if (operation == Binary::add) return sum_of(a, b);
    if (operation == Binary::subtract) return sum_of(a, opposite(b));
    return combined(operation, a, b);
  }

  void add_to(Sample& total, const Sample& term) const {
    add(total, term, 1);
    if (context_.setting.order == Order::source()) close(total);
  }

  Sample fma(const Sample& a, const Sample& b, const Sample& c) const {
    return apply(Binary::add, c, apply(Binary::multiply, a, b));
  }

  Sample select(Condition condition, const Sample& a, const Sample& b) const {
    const Sample& taken = condition.reference() ? a : b;
    return after(one_of(closed(taken), closed(condition.reference() ? b : a)), a, b);
  }

  Condition compare(Relation relation, const Sample& a, const Sample& b) const {
    const bool reference = relates(relation, a.centre, b.centre);
    if (&a == &b || (a.exact && b.exact)) return reference;
    return are_near(closed(a), closed(b)) ? Condition(true, true, reference) : Condition(reference);
  }

  static Question question(const Sample& a, const Sample& b) {
    return {.first = identity(a), .second = identity(b), .possible = Question::any ^ Question::unordered};
  }

  static std::uint64_t to_integer(const Sample& x, IntegerRange range) {
    const double reference = integral(Unary::trunc, x.centre.high);
    const double lower = std::trunc(x.centre.high - plausible_error(x));
    const double upper = std::trunc(x.centre.high + plausible_error(x));
    if (running().route.plan().is_explored && truncated(lower, range) && truncated(upper, range)) {
      const auto whole = take_whole(identity(x), Unary::trunc, lower, upper, reference);
      if (whole && whole != reference) return *truncated(*whole, range);
    }
    return PointCalculator::to_integer(x, range);
  }

  /// Under a declared order each term is complete before it joins the sum.
  void accumulate(Order order, Sample& total, const Sample& term, std::uint64_t times) const {
    if (order == Order::source() && times == 1) {
      add(total, term, 1);
      close(total);
    } else if (order == Order::compensated()) {
      // Kahan's loop rounds each corrected term, and the total once.
      Sample corrected = closed(term);
      corrected.exact = false;
      round_runs(model_, corrected);
      add_values(total, centre_of_sum(total, corrected, times), corrected, times);
    } else if (term.chain.count > 0 && (order != Order::any() || times > 1)) {
      add(total, closed(term), times, order);
    } else {
      add(total, term, times, order);
    }
  }

  Sample finish_sum(Order order, Sample total, std::uint64_t terms, bool with_start) const {
    if (order == Order::compensated()) {
      round_runs(model_, total);
    } else if (order != Order::any()) {
      close_chain(model_, cores(), total, depth_of(order, terms, with_start));
    }
    return total;
  }

  bool uses_tensor_cores() const { return !context_.cores().empty(); }

  /// Tensor cores take no f32: such a factor becomes TF32, or takes its partner's format.
  Sample product_in_dot(const Sample& a, const Sample& b) const {
    Format operand = context_.operand();
    const DotUnits units = context_.units(a.held, b.held);
    if (context_.cores(units).empty()) {
      Sample product = multiplied(a, b, operand);
      product.on_cores = units.rounds_to_odd;
      return product;
    }
    if (operand == Format::f32) {
      operand = Format::tf32;
      const Format narrower = info(a.held).precision < info(b.held).precision ? a.held : b.held;
      if (!holds(narrower, Format::tf32)) operand = narrower;
    }
    Sample product = multiplied(a, b, operand);
    const double least = std::max(context_.core_flush(a.held), context_.core_flush(b.held));
    if (product.centre.high != 0 &&
        std::min(std::fabs(a.centre.high), std::fabs(b.centre.high)) < least) {
      for (std::size_t k = 0; k < sample_runs; k += 2) product.errors[k] = -product.centre.high;
      product.exact = false;
    }
    product.on_cores = true;
    return product;
  }

  Sample loosen(const Sample& x, std::uint64_t roundings) const {
    if (roundings == 0 && x.chain.count == 0) return x;
    if (!std::isfinite(x.centre.high)) return closed(x);
    return disturb(x, x.centre.high * rounding_noise(model_, roundings), std::fabs(x.centre.high));
  }

  Sample disturb(const Sample& x, double deviation, double seed) const {
    Sample result = closed(x);
    add_noise(result, deviation, hash_of(seed));
    return result;
  }

  Sample either(const Sample& first, const Sample& second) const {
    if (first.exact && second.exact && first.chain.count + second.chain.count == 0 &&
        first.centre == second.centre) {
      return first;
    }
    Sample result = one_of(closed(first), closed(second));
    result.generation = std::max(first.generation, second.generation);
    return result;
  }

  Sample rescale(Sample drift, double step) const {
    Sample factor = known({std::exp(step)}, Format::f64);
    if (!(factor.centre.high > model_.format.smallest_normal)) return drift;
    factor.exact = false;
    round_runs(model_, factor);
    const double limit = limit_at(model_, Operation::exp, step, factor.centre.high);
    add_noise(factor, limit * limit_share, mixed(hash_of(step), hash_of(drift.errors[0])));
    add_noise(factor, model_.format.epsilon * rescaling_bias * factor.centre.high, hash_of(1));
    for (std::size_t k = 0; k < sample_runs; ++k) {
      drift.errors[k] += factor.errors[k] / factor.centre.high;
    }
    drift.exact = false;
    return drift;
  }

  Band store(Format output, const Sample& x, PerRun& squares) const {
    const Sample own = closed(x);
    const double size = std::fabs(own.centre.high);
    const double unit = std::max(mean_size(own.errors), std::numeric_limits<double>::min());
    const Model& memory = context_.setting.conversion(output);
    const double farthest = size + plausible_error(own);
    if (!(farthest <= memory.format.largest)) return {infinity, 0};
    const double mean = std::accumulate(own.errors.begin(), own.errors.end(), 0.0) / sample_runs;
    PerRun scatter{};
    for (std::size_t k = 0; k < sample_runs; ++k) {
      scatter[k] = (own.errors[k] - mean) / unit * ((own.errors[k] - mean) / unit);
    }
    const double variance =
        std::accumulate(scatter.begin(), scatter.end(), 0.0) / (sample_runs - 1);
    for (std::size_t k = 0; variance > 0 && k < sample_runs; ++k)
      squares[k] += scatter[k] / variance;
    return {std::sqrt(variance) * unit,
            2 * std::fabs(mean) + band::rounding_in(memory, size, farthest)};
  }

 private:
  /// A template may narrow its factors by itself, and then meet cores that its inputs would not.
  std::span<const TensorCore> cores() const {
    return uses_tensor_cores() ? context_.cores() : context_.setting.platform->tensor_cores;
  }

  static Identity identity(const Sample& x) {
    if (x.exact) return {hash_of(x.centre.high + 0.0), Identity::Kind::constant};
    return {mixed(hash_of(x.centre.high), hash_of(x.errors.front())), Identity::Kind::likely};
  }

  Sample sum_of(const Sample& a, const Sample& b) const {
    Sample total = a;
    add_to(total, b);
    return total;
  }

  Sample combined(Binary operation, const Sample& a, const Sample& b) const {
    std::optional<Sample> first;
    std::optional<Sample> second;
    Sample result = combine(operation, complete(a, first), complete(b, second));
    // The maximum of a long row is no deep formula.
    const bool chooses = operation == Binary::max || operation == Binary::min;
    result.generation = std::max(a.generation, b.generation) + (chooses ? 0 : 1);
    return result;
  }

  static Sample known(DoubleDouble centre, Format held) {
    Sample x;
    x.centre = centre;
    x.held = held;
    x.exact = true;
    return x;
  }

  static Sample after(Sample result, const Sample& a, const Sample& b) {
    result.generation = std::max(a.generation, b.generation) + 1;
    return result;
  }

  /// The result where it or an operand is not finite. What is unknown stays so: 1 / x may be 0.
  ERRBOUND_LEAN Sample at_infinity(DoubleDouble centre, const Sample& a, const Sample& b) const {
    Sample result = after(known(centre, context_.format()), a, b);
    if (has_unknown_errors(a) || has_unknown_errors(b)) forget_errors(result);
    return result;
  }

  static void note_use(const Sample& x) {
    if (x.chain.rises >= 2) TermLog::note_use(x.chain.entry);
  }

  void close(Sample& x) const {
    note_use(x);
    close_chain(model_, cores(), x);
  }
  Sample closed(Sample x) const {
    close(x);
    return x;
  }

  /// It is copied to `room` only if it changes.
  const Sample& complete(const Sample& x, std::optional<Sample>& room) const {
    if (x.chain.count == 0) return x;
    close(room.emplace(x));
    return *room;
  }

  void convert_to(Format format, Sample& x) const {
    if (!holds(format, x.held)) round_runs(context_.setting.conversion(format), x);
  }

  /// To about 2^-104 of the operands, and without the branches of an exact sum.
  static DoubleDouble quick_sum(DoubleDouble a, DoubleDouble b) {
    const DoubleDouble highs = ball::two_sum(a.high, b.high);
    const DoubleDouble sum = ball::two_sum(highs.high, highs.low + (a.low + b.low));
    return std::isfinite(sum.low) ? sum : a + b;
  }

  static DoubleDouble centre_of_sum(const Sample& total, const Sample& term, std::uint64_t times) {
    const DoubleDouble repeats{static_cast<double>(times)};
    return quick_sum(total.centre, times == 1 ? term.centre : term.centre * repeats);
  }

  static void add_values(Sample& total, DoubleDouble centre, const Sample& term,
                         std::uint64_t times) {
    total.centre = centre;
    total.generation = std::max(total.generation, term.generation);
    if (term.exact) return;
    const auto repeats = static_cast<double>(times);
#pragma omp simd
    for (std::size_t k = 0; k < sample_runs; ++k) total.errors[k] += repeats * term.errors[k];
    total.exact = false;
  }

  static bool is_nothing(const Sample& x) {
    return x.exact && x.centre.high == 0 && x.chain.count == 0;
  }

  /// Where a chain is read, and term after term is of a later generation, as in x += dt v(x), each
  /// depends on the chain so far and cannot be regrouped with it. One or two may only be longer
  /// formulas. An element of an LU factorisation gets such terms too, but nothing reads it.
  static bool comes_before(const Sample& a, const Sample& b) {
    return a.chain.rises >= 2 && a.generation < b.generation && TermLog::was_used(a.chain.entry);
  }

  void add(Sample& total, const Sample& term, std::uint64_t times,
           Order order = Order::any()) const {
    const bool may_stride = order != one_accumulator();
    if (is_nothing(term)) {
      // A zero keeps its place in the strides.
      if (!is_long(total.chain)) return;
      total.chain.count += std::min(times, ~total.chain.count);
      if (may_stride) log_term(total.chain, model_, total.centre.high, 0);
      return;
    }
    if (is_nothing(total) && times == 1) {
      total = term;
      return;
    }
    if (comes_before(term, total) || comes_before(total, term)) [[unlikely]]
      return add_in_turn(total, term, times, order);
    note_use(total);
    note_use(term);
    const DoubleDouble centre = centre_of_sum(total, term, times);
    if (!std::isfinite(centre.high)) {
      total = at_infinity(centre, total, term);
      return;
    }
    if (total.generation < term.generation ||
        (term.chain.count > 0 && term.generation < total.generation)) {
      ++total.chain.rises;
    }
    if (total.chain.count == 0) keep_term(total.chain, total.centre.high);
    join(total, term, times, centre.high, model_, may_stride);
    add_values(total, centre, term, times);
    total.fusable = total.fusable || term.fusable;
    total.on_cores = total.on_cores || term.on_cores;
    const bool is_step = order == Order::any() && is_iterated(total);
    if (total.chain.count <= (is_step ? short_step : short_chain)) round_runs(model_, total);
  }

  ERRBOUND_LEAN void add_in_turn(Sample& total, const Sample& term, std::uint64_t times,
                                 Order order) const {
    if (comes_before(term, total)) return add(total, closed(term), times, order);
    close(total);
    add(total, term, times, order);
  }

  /// Not yet rounded.
  Sample product(const Sample& a, const Sample& b) const {
    const double x = a.centre.high;
    const double y = b.centre.high;
    const double high = x * y;
    const double low = std::fma(x, y, -high) + (x * b.centre.low + a.centre.low * y);
    const double sum = high + low;
    Sample result = known({sum, low - (sum - high)}, context_.format());
    if (!std::isfinite(sum) || high == 0) [[unlikely]]
      result.centre = {high};
    if (!std::isfinite(high)) {
      result = at_infinity(result.centre, a, b);
    } else if (!(a.exact && (b.exact || x == 0)) && !(b.exact && y == 0)) {
#pragma omp simd
      for (std::size_t k = 0; k < sample_runs; ++k) {
        result.errors[k] = x * b.errors[k] + a.errors[k] * (y + b.errors[k]);
      }
      result.exact = false;
    }
    return result;
  }

  /// It is copied to `room` only if it changes.
  const Sample& as_factor(const Sample& x, Format operand, std::optional<Sample>& room) const {
    if (x.chain.count == 0 && holds(operand, x.held)) return x;
    close(room.emplace(x));
    convert_to(operand, *room);
    return *room;
  }

  Sample multiplied(const Sample& a, const Sample& b, Format operand) const {
    std::optional<Sample> first;
    std::optional<Sample> second;
    Sample result = product(as_factor(a, operand, first), as_factor(b, operand, second));
    result.generation = std::max(a.generation, b.generation) + 1;
    if (!is_iterated(result)) {
      round_runs(model_, result);
    } else {
      const PerRun wide = result.errors;
      round_runs(model_, result);
      // A fused step stagnates elsewhere. So half the quiet runs round only the sum that follows.
      for (std::size_t k = 1; !result.exact && k < sample_runs; k += 4) result.errors[k] = wide[k];
      if (!result.exact) result.held = Format::f64;
    }
    result.fusable = !result.exact;
    return result;
  }

  Sample combine(Binary operation, const Sample& a, const Sample& b) const {
    if (operation == Binary::max) return larger_of(a, b);
    if (operation == Binary::min) return opposite(larger_of(opposite(a), opposite(b)));
    if (operation >= Binary::pow) return sampled_function(model_, operation, a, b);
    const double dividend = a.centre.high;
    const double divisor = b.centre.high;
    if (!std::isfinite(dividend) || !std::isfinite(divisor) || (divisor == 0 && b.exact)) {
      return at_infinity({dividend / divisor}, a, b);
    }
    return quotient_of(a, b);
  }

  Sample quotient_of(const Sample& a, const Sample& b) const {
    const double dividend = a.centre.high;
    const double divisor = b.centre.high;
    Sample quotient = product(a, sampled_reciprocal(model_, dividend, b));
    round_runs(model_, quotient);
    quotient.centre = a.centre / b.centre;
    // The reciprocal has the share of the limit that all calls have in common.
    const double limit = limit_at(model_, Operation::divide, divisor, quotient.centre.high);
    add_noise(quotient, limit * limit_share, mixed(hash_of(dividend), hash_of(divisor)));
    return quotient;
  }

  Context context_;
  const Model& model_;
};

template struct Rules<Sample>;

namespace {

/// Before a total changes in place.
void take_over(const Calculator<Sample>& with, State<Sample>& total) {
  if (total.computed && total.owner == this_place.owner) return;
  total = State<Sample>(*Operand(with, total));
}

}  // namespace

template <class Value, std::floating_point Stored>
void ArrayRules<Value, Stored>::input(Target target, std::span<const Stored> stored,
                                      State<Value>* inputs) {
  calculate<Sample>(target, [&](const auto& with) {
    const State<Sample> plain(with.input(1));
    for (const Stored& x : stored) {
      count_operation<Sample>();
      const double value = widen(x);
      State<Sample>& own = *new (inputs++) State<Sample>(plain);
      if (with.is_plain_input(value)) {
        own.value.centre.high = value;
      } else {
        own.value = with.input(value);
      }
    }
  });
}
template struct ArrayRules<Sample, float>;
template struct ArrayRules<Sample, double>;

void SampleRules::add_to(Target target, S& total, const S& term) {
  calculate<Sample>(target, [&](const auto& with) {
    take_over(with, total);
    if (&total == &term) return with.add_to(total.value, Sample(total.value));
    with.add_to(total.value, *Operand(with, term));
    total.owner = this_place.owner;
  });
}

void SampleRules::accumulate(Target target, Order order, S& total, const S& term,
                             std::uint64_t times) {
  calculate<Sample>(target, [&](const auto& with) {
    take_over(with, total);
    with.accumulate(order, total.value, *Operand(with, term), times);
    total.owner = this_place.owner;
  });
}

State<Sample> SampleRules::finish_sum(Target target, Order order, const S& total,
                                      std::uint64_t terms, bool with_start) {
  return calculate_by<Sample, &Calculator<Sample>::finish_sum>(target, order, total, terms,
                                                               with_start);
}

State<Sample> SampleRules::product_in_dot(Target target, const S& a, const S& b) {
  return calculate_by<Sample, &Calculator<Sample>::product_in_dot>(target, a, b);
}

bool SampleRules::uses_tensor_cores(Target target) {
  return Calculator<Sample>(target).uses_tensor_cores();
}

State<Sample> SampleRules::loosen(Target target, const S& x, std::uint64_t roundings) {
  return calculate_by<Sample, &Calculator<Sample>::loosen>(target, x, roundings);
}

State<Sample> SampleRules::either(Target target, const S& first, const S& second) {
  return calculate_by<Sample, &Calculator<Sample>::either>(target, first, second);
}

State<Sample> SampleRules::narrow(Target target, const S& x, Format format) {
  return calculate<Sample>(target, [&](const auto& with) {
    // At another scale, even a value that the format holds is rounded.
    Sample own = *Operand(with, x);
    own.exact = own.exact && own.centre.high == 0;
    return with.narrow(own, format);
  });
}

State<Sample> SampleRules::disturb(Target target, const S& x, double deviation, double seed) {
  return calculate_by<Sample, &Calculator<Sample>::disturb>(target, x, deviation, seed);
}

State<Sample> SampleRules::rescale(Target target, const S& drift, double step) {
  return calculate_by<Sample, &Calculator<Sample>::rescale>(target, drift, step);
}

Band SampleRules::store(Target target, Format output, const S& x, PerRun& squares) {
  return calculate_by<Sample, &Calculator<Sample>::store>(target, output, x, squares);
}

}  // namespace errbound::detail
