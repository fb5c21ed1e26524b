// Sampled numbers: the real-number result, and the errors of sixteen simulated runs.

#include <algorithm>
#include <cmath>
#include <tuple>

#include <errbound/number/ball_arithmetic.hpp>
#include <errbound/number/simulated_sum.hpp>

#include "arithmetic/saturating_sum.hpp"
#include "number/forward.hpp"
#include "number/per_thread.hpp"
#include "number/sample_choices.hpp"
#include "number/sample_functions.hpp"
#include "number/sample_sums.hpp"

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
  const Simulated& constant(Nearest written) const {
    struct Known {
      const Model* model = nullptr;
      std::uint64_t bits = 0;
      int side = 0;
      Simulated value{};
    };
    auto& known = per_thread<std::array<Known, 128>>();
    Known& own = known[hash_of(written.value) * golden_ratio >> 57];
    if (own.model != &model_ || own.bits != hash_of(written.value) || own.side != written.side) {
      own = {&model_, hash_of(written.value), written.side, runs_of(written)};
    }
    return own.value;
  }

  /// Every other run takes the written value, or in f64 one that is a gap away.
  ERRBOUND_LEAN Simulated runs_of(Nearest written) const {
    const double rounded = round_to(context_.format(), written, Rounding::nearest);
    Simulated x = known({rounded}, context_.format());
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
           (size == 0 || size >= storage.smallest_normal) && has_digits_of(storage, size);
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
    if (operation == Unary::negate) return opposite_sum(x);
    if (is_store(operation)) return narrow(x, context_.memory(operation));
    const Simulated own = closed(x);
    if (operation == Unary::rint && model_.directed) {
      const Simulated down = whole_of(Unary::floor, own);
      const Simulated up = whole_of(Unary::ceil, own);
      return after(
          whole_of(operation, own).centre == up.centre ? one_of(up, down) : one_of(down, up), x, x);
    }
    return after(operation == Unary::abs ? larger_of(own, opposite(own)) : whole_of(operation, own),
                 x, x);
  }

  Sample apply(Operation operation, const Sample& x) const {
    Simulated room;
    Sample result = sampled_function(model_, operation, complete(x, room));
    result.generation = x.generation + 1;
    return result;
  }

  Sample apply(Binary operation, const Sample& a, const Sample& b) const {
    if (operation == Binary::multiply) return multiplied(a, b, context_.operand());
    if (operation <= Binary::subtract) return sum_of(a, b, operation == Binary::add ? 1 : -1);
    if (operation == Binary::divide) return quotient_of(a, b);
    return combined(operation, a, b);
  }

  void add_to(Sample& total, const Sample& term) const {
    add(total, term, 1);
    if (context_.setting.order.kind() == Order::Kind::source) close(total);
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
    Simulated first;
    Simulated second;
    return are_near(complete(a, first), complete(b, second)) ? Condition(true, true, reference)
                                                             : Condition(reference);
  }

  /// Under a declared order each term is complete before it joins the sum.
  void accumulate(Order order, Sample& total, const Sample& term, std::uint64_t times) const {
    if (order == Order::source() && times == 1) {
      add(total, term, 1);
      close(total);
    } else if (order == Order::compensated()) {
      // Kahan's loop rounds each corrected term, and the total once.
      Simulated corrected = closed(term);
      corrected.exact = false;
      round_runs(model_, corrected);
      const auto repeats = static_cast<double>(times);
      add_values(total, total, corrected, repeats, centre_of_sum(total, corrected, repeats));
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
      return closed(total, declared_depth(order, terms, with_start));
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
    Simulated factor = known({std::exp(step)}, Format::f64);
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
    Simulated room;
    const Simulated& own = complete(x, room);
    const double size = std::fabs(own.centre.high);
    const double unit = std::max(mean_size(own.errors), std::numeric_limits<double>::min());
    const Model& memory = context_.setting.conversion(output);
    const double farthest = size + plausible_error(own);
    if (!(farthest <= memory.format.largest)) return {infinity, 0};
    const double mean = mean_over_runs([&](std::size_t k) { return own.errors[k]; });
    const auto scatter = [&own, mean, per_unit = 1 / unit](std::size_t k) {
      return (own.errors[k] - mean) * per_unit * ((own.errors[k] - mean) * per_unit);
    };
    const double variance = mean_over_runs(scatter) * sample_runs / (sample_runs - 1);
    const double weight = variance > 0 ? 1 / variance : 0;
#pragma omp simd
    for (std::size_t k = 0; k < sample_runs; ++k) squares[k] += scatter(k) * weight;
    return {std::sqrt(variance) * unit,
            2 * std::fabs(mean) + band::rounding_in(memory, size, farthest)};
  }

 private:
  /// A template may narrow its factors by itself, and then meet cores that its inputs would not.
  std::span<const TensorCore> cores() const {
    return uses_tensor_cores() ? context_.cores() : context_.setting.platform->tensor_cores;
  }

  Sample combined(Binary operation, const Sample& a, const Sample& b) const {
    Simulated first;
    Simulated second;
    const Simulated& x = complete(a, first);
    const Simulated& y = complete(b, second);
    if (operation >= Binary::pow) return after(sampled_function(model_, operation, x, y), a, b);
    Sample result =
        operation == Binary::max ? larger_of(x, y) : opposite(larger_of(opposite(x), opposite(y)));
    // The maximum of a long row is no deep formula.
    result.generation = std::max(a.generation, b.generation);
    return result;
  }

  static Simulated known(DoubleDouble centre, Format held) {
    return {.errors = {}, .centre = centre, .held = held, .exact = true};
  }

  static Simulated after(Simulated result, const Simulated& a, const Simulated& b) {
    result.generation = std::max(a.generation, b.generation) + 1;
    return result;
  }

  /// The result where it or an operand is not finite. What is unknown stays so: 1 / x may be 0.
  ERRBOUND_LEAN Simulated at_infinity(double centre, const Simulated& a, const Simulated& b) const {
    Simulated result = after(known({centre}, context_.format()), a, b);
    if (has_unknown_errors(a) || has_unknown_errors(b)) forget_errors(result);
    return result;
  }

  static void note_use(const Sample& x) {
    if (x.chain.rises >= 2) TermLog::note_use(x.chain.entry);
  }

  void close_into(Simulated& result, const Sample& x, std::uint64_t depth = ~0ULL) const {
    note_use(x);
    result = x;
    close_chain(
        model_, [this] { return cores(); }, x, result, depth);
  }
  ERRBOUND_LEAN Simulated closed(const Sample& x, std::uint64_t depth = ~0ULL) const {
    Simulated result;
    close_into(result, x, depth);
    return result;
  }
  void close(Sample& x) const { x = closed(x); }

  /// It is copied to `room` only if its runs change.
  const Simulated& complete(const Sample& x, Simulated& room) const {
    if (is_complete(model_, x)) return x;
    close_into(room, x);
    return room;
  }

  void convert_to(Format format, Simulated& x) const {
    if (!holds(format, x.held)) round_runs(context_.setting.conversion(format), x);
  }

  /// To about 2^-104 of the operands, and without the branches of an exact sum.
  static DoubleDouble centre_of_sum(const Simulated& total, const Simulated& term, double times) {
    const DoubleDouble a = total.centre;
    const DoubleDouble b = std::fabs(times) == 1
                               ? DoubleDouble{times * term.centre.high, times * term.centre.low}
                               : term.centre * DoubleDouble{times};
    const DoubleDouble highs = ball::two_sum(a.high, b.high);
    const double low = highs.low + (a.low + b.low);
    const double high = highs.high + low;
    if (std::isfinite(high)) [[likely]]
      return {high, low - (high - highs.high)};
    return a + b;
  }

  /// `sum` may be `total`.
  static void add_values(Simulated& sum, const Simulated& total, const Simulated& term,
                         double times, DoubleDouble centre) {
#pragma omp simd
    for (std::size_t k = 0; k < sample_runs; ++k) {
      sum.errors[k] = total.errors[k] + times * term.errors[k];
    }
    sum.centre = centre;
    sum.generation = std::max(total.generation, term.generation);
    sum.exact = total.exact && term.exact;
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

  Sample sum_of(const Sample& a, const Sample& b, double sign) const {
    Sample sum;
    const bool is_plain = stay_short(a, b) && std::max(a.chain.rises, b.chain.rises) < 2 &&
                          !is_nothing(a) && !is_nothing(b);
    if (is_plain) {
      add_short(sum, a, b, sign);
    } else {
      add_to_copy(sum, a, b, sign);
    }
    if (context_.setting.order.kind() == Order::Kind::source) close(sum);
    return sum;
  }

  ERRBOUND_LEAN void add_to_copy(Sample& sum, const Sample& a, const Sample& b, double sign) const {
    in_widest_vectors([&] {
      sum = a;
      add(sum, sign < 0 ? opposite_sum(b) : b, 1);
    });
  }

  /// `sum` may be `a`.
  void add_short(Sample& sum, const Sample& a, const Sample& b, double sign) const {
    const DoubleDouble centre = centre_of_sum(a, b, sign);
    if (!std::isfinite(centre.high)) [[unlikely]] {
      sum = at_infinity(centre.high, a, b);
      return;
    }
    join_short(sum.chain, a, b, sign, centre.high);
    add_values(sum, a, b, sign, centre);
    sum.fusable = a.fusable || b.fusable;
    sum.on_cores = a.on_cores || b.on_cores;
    round_runs(model_, sum);
  }

  void add(Sample& total, const Sample& term, std::uint64_t times,
           Order order = Order::any()) const {
    const bool may_stride = order != one_accumulator();
    if (is_nothing(term)) {
      // A zero keeps its place in the strides.
      if (!is_long(total.chain)) return;
      total.chain.count = saturating_sum(total.chain.count, times);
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
    if (stay_short(total, term) && times <= short_chain - terms_in(total)) {
      for (std::uint64_t i = 0; i < times; ++i) add_short(total, total, term, 1);
      return;
    }
    const auto repeats = static_cast<double>(times);
    const DoubleDouble centre = centre_of_sum(total, term, repeats);
    if (!std::isfinite(centre.high)) {
      total = at_infinity(centre.high, total, term);
      return;
    }
    join_long(total, term, times, centre.high, model_, may_stride);
    add_values(total, total, term, repeats, centre);
    total.fusable = total.fusable || term.fusable;
    total.on_cores = total.on_cores || term.on_cores;
    if (total.chain.count <= short_step && is_iterated(total) && order == Order::any()) {
      round_runs(model_, total);
    }
  }

  ERRBOUND_LEAN void add_in_turn(Sample& total, const Sample& term, std::uint64_t times,
                                 Order order) const {
    if (comes_before(term, total)) return add(total, closed(term), times, order);
    close(total);
    add(total, term, times, order);
  }

  /// Not yet rounded.
  void multiply(Simulated& result, const Simulated& a, const Simulated& b) const {
    const double x = a.centre.high;
    const double y = b.centre.high;
    const double high = x * y;
    if (!(high != 0 && std::fabs(high) < 0x1p1023)) [[unlikely]] {
      const bool is_zero = (a.exact && x == 0) || (b.exact && y == 0);
      if (is_zero || !std::isfinite(high)) {
        result = std::isfinite(high) ? known({high}, context_.format()) : at_infinity(high, a, b);
        return;
      }
      result.centre = {high};
    } else {
      const double low = std::fma(x, y, -high) + (x * b.centre.low + a.centre.low * y);
      result.centre = {high + low, low - (high + low - high)};
    }
#pragma omp simd
    for (std::size_t k = 0; k < sample_runs; ++k) {
      result.errors[k] = x * b.errors[k] + a.errors[k] * (y + b.errors[k]);
    }
    result.exact = a.exact && b.exact;
  }

  /// It is copied to `room` only if its runs change.
  const Simulated& as_factor(const Sample& x, Format operand, Simulated& room) const {
    if (is_complete(model_, x) && (x.held == operand || holds(operand, x.held))) return x;
    close_into(room, x);
    convert_to(operand, room);
    return room;
  }

  Sample multiplied(const Sample& a, const Sample& b, Format operand) const {
    Simulated first;
    Simulated second;
    Sample result;
    multiply(result, as_factor(a, operand, first), as_factor(b, operand, second));
    result.generation = std::max(a.generation, b.generation) + 1;
    const bool is_step = is_iterated(result);
    PerRun& wide = first.errors;
    if (is_step) wide = result.errors;
    round_runs(model_, result);
    if (is_step && !result.exact) {
      // A fused step stagnates elsewhere. So half the quiet runs round only the sum that follows.
      static constexpr PerRun fuses{0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0};
#pragma omp simd
      for (std::size_t k = 0; k < sample_runs; ++k) {
        result.errors[k] += fuses[k] * (wide[k] - result.errors[k]);
      }
      result.held = Format::f64;
    }
    result.fusable = !result.exact;
    return result;
  }

  /// A loop divides by the same number again and again.
  const Simulated& reciprocal_of(const Sample& x) const {
    using Key = std::tuple<double, double, double, double, std::uint64_t, std::uint32_t, Owner,
                           const Model*>;
    struct Known {
      Key key;
      Simulated value{};
    };
    auto& known = per_thread<Known>();
    const Key key{x.centre.high, x.centre.low,   x.errors.front(), x.errors.back(),
                  x.chain.count, x.chain.serial, this_place.owner, &model_};
    if (known.key != key) {
      Simulated room;
      known = {key, sampled_reciprocal(model_, complete(x, room))};
    }
    return known.value;
  }

  Sample quotient_of(const Sample& a, const Sample& b) const {
    const double dividend = a.centre.high;
    const double divisor = b.centre.high;
    Sample quotient;
    if (!std::isfinite(dividend) || !std::isfinite(divisor) || (divisor == 0 && b.exact)) {
      quotient = at_infinity(dividend / divisor, closed(a), closed(b));
      return quotient;
    }
    Simulated room;
    multiply(quotient, complete(a, room), reciprocal_of(b));
    if (!std::isfinite(quotient.centre.high)) forget_errors(quotient);
    round_runs(model_, quotient);
    quotient.centre = a.centre / b.centre;
    quotient.generation = std::max(a.generation, b.generation) + 1;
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
    const Simulated plain = with.input(1);
    for (const Stored& x : stored) {
      count_operation<Sample>();
      const double value = widen(x);
      State<Sample>& own =
          *new (inputs++) State<Sample>(this_place.owner, [&] { return Sample(plain); });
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
