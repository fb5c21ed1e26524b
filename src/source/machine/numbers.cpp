// Carries the machine's arithmetic out by the rules of one engine.

#include "source/machine/numbers.hpp"

#include <deque>
#include <map>

#include "number/exact.hpp"
#include "number/setting.hpp"
#include "rules/as_written.hpp"
#include "source/encoding.hpp"
#include "source/machine/stop.hpp"

namespace errbound::source {
namespace {

using namespace detail;

template <class V>
concept Proving = std::same_as<V, Ball> || std::same_as<V, FastEnclosure> ||
    std::same_as<V, PreciseEnclosure> || std::same_as<V, Recorded>;

template <class V>
concept Unrounded = std::same_as<V, Exact<double>> || std::same_as<V, Exact<Wide>>;

/// What a recent addition gave: first + second, or else `first` again, as what is left of the sum
/// `second` without its other term.
struct Addition {
  struct Term {
    Value value;
    bool is_negated = false;
  };

  Term first;
  Term second;
  bool is_rest = false;
};

template <class V>
requires std::is_trivially_destructible_v<State<V>>
class EngineNumbers final : public Numbers {
 public:
  explicit EngineNumbers(const Reading& reading) : reading_(reading) {}

  Value literal(Format format, std::uint64_t bits) override {
    if constexpr (Unrounded<V>) {
      const double value = decoded(format, bits);
      if (const double radius = literal_radius(format, value); radius > 0) {
        // Equal literals are one value, so that a sentinel equals itself.
        Value& own = literals_[{format, bits}];
        if (own.is_plain())
          own = made(format, either(format, sum_down(value, -radius), sum_up(value, radius)));
        own.as<Number>().is_literal = true;
        own.bits = bits;
        return own;
      }
    }
    return {bits};
  }

  Value input(Format format, const Box& box, std::size_t element, std::uint64_t sample) override {
    if constexpr (!std::same_as<V, Recorded>) {
      return {sample};
    } else {
      return made(format, RangeRules::input(target(format), box, element));
    }
  }

  Value apply(const Instruction& instruction, const Value& a, const Value& b,
              const Value& c) override {
    const Format format = instruction.format;
    switch (instruction.op) {
      case Op::binary:
        return limited(instruction, combined(instruction, a, b));
      case Op::fma:
        return fused(format, a, b, c);
      case Op::unary:
        if (a.is_plain() && Unary{instruction.kind} <= Unary::abs)
          return {on_host(instruction, a.bits, 0, 0)};
        return result(format, [&] {
          return R::apply(target(format), Unary{instruction.kind}, *operand(format, a));
        });
      case Op::function:
        return limited(instruction, result(format, [&] {
                         return R::apply(target(format, instruction.grade),
                                         Operation{instruction.kind}, *operand(format, a));
                       }));
      case Op::convert:
        return converted(format, Format{instruction.kind}, a);
      case Op::from_integer:
        return from_integer(instruction, a.bits);
      default:
        return widened(format, a, b, std::bit_cast<double>(instruction.immediate));
    }
  }

  Condition compare(Format format, Relation relation, const Value& a, const Value& b) override {
    const Operand first = operand(format, a);
    return R::compare(target(format), relation, *first,
                      are_one(a, b) ? *first : *operand(format, b));
  }

  Value select(Format format, Condition condition, const Value& a, const Value& b) override {
    return made(format,
                R::select(target(format), condition, *operand(format, a), *operand(format, b)));
  }

  Value accumulate(Format format, const Value& total, const Value& term) override {
    if constexpr (Proving<V> || std::same_as<V, Sample>) {
      S sum = *operand(format, total);
      std::conditional_t<Proving<V>, BoundRules<V>, SampleRules>::accumulate(
          target(format), Order::any(), sum, *operand(format, term), 1);
      return made(format, sum);
    } else {
      return applied(target(format), format, Binary::add, total, term);
    }
  }

  Bound bound(Format format, const Value& x) override {
    if (x.is_plain()) return bound_of({decoded(format, x.bits)});
    const S& state = *operand(format, x);
    Bound own = R::bound(target(format), state);
    if constexpr (std::same_as<V, Sample>) {
      if (!state.computed || state.value.exact) return own;
      const auto [least, most] =
          std::minmax_element(state.value.errors.begin(), state.value.errors.end());
      own.lo += std::min(0.0, *least);
      own.hi += std::max(0.0, *most);
    }
    return own;
  }

  void gather(Format format, Format stored, const Value& x, Gathered& into) override {
    const Operand own = operand(format, x);
    const Target where = target(format);
    if constexpr (Proving<V>) {
      into.output.bounds.push_back(BoundRules<V>::store(where, stored, *own, into.flags));
      return;
    } else if constexpr (std::same_as<V, Sample>) {
      into.output.typical.elements.push_back(SampleRules::store(where, stored, *own, into.squares));
    } else if constexpr (std::same_as<V, Replayed>) {
      into.sums.push_back((*own).computed ? (*own).value.sum : SumTag{});
    }
    into.output.bounds.push_back(R::bound(where, *own));
  }

  std::optional<std::uint64_t> branch_to_integer(Format format, const Value& x,
                                                 IntegerRange range) override {
    if (!has_ranges()) return std::nullopt;
    return R::to_integer(target(format), *operand(format, x), range.digits, range.is_signed);
  }

  bool has_ranges() const override { return std::same_as<V, Recorded>; }
  bool has_bands() const override { return std::same_as<V, Sample>; }
  bool has_sums() const override { return std::same_as<V, Replayed>; }

 private:
  using R = Rules<V>;
  using S = State<V>;

  struct Held : Number {
    union {
      S state;
    };
    Held() : Number{} {}
  };

  /// The state of a value, which is not copied if a node holds it.
  class Operand {
   public:
    ERRBOUND_INLINE Operand(Target target, Format format, const Value& x) {
      if (!x.is_plain()) {
        if (x.mark.node()->format != format) refuse_bits();
        state_ = &x.as<Held>().state;
        return;
      }
      const double value = decoded(format, x.bits);
      const bool is_held =
          target.format == format || format_up(info(target.format), value) == value;
      state_ = new (&own_) S(is_held || Unrounded<V> ? R::input(target, value) : S(Literal{value}));
    }
    Operand(const Operand&) = delete;
    Operand& operator=(const Operand&) = delete;

    const S& operator*() const { return *state_; }

   private:
    const S* state_;
    union {
      S own_;
    };
  };

  Target target(Format format, Grade grade = Grade::full) const {
    const Format own = reading_(format);
    const bool is_fast = reading_.has_fast_forms && own == Format::f32;
    return {own, false, reading_.direction, is_fast ? grade : Grade::full};
  }
  ERRBOUND_INLINE Operand operand(Format format, const Value& x) const {
    return {target(format), format, x};
  }

  static bool are_one(const Value& a, const Value& b) { return !a.is_plain() && are_same(a, b); }

  /// Some states are large, so this builds one in place.
  template <std::invocable Make>
  Value result(Format format, const Make& make) {
    if (free_ == nullptr) {
      free_ = &nodes_.emplace_back();
      free_->free_list = &free_;
    }
    Held& node = static_cast<Held&>(*free_);
    new (&node.state) S(make());
    free_ = node.next_free;
    node.size = static_cast<std::uint8_t>(info(format).stored_bits / 8);
    node.format = format;
    node.identity = ++count_;
    node.addition = node.is_literal = 0;
    return {0, Mark(&node)};
  }
  Value made(Format format, const S& state) {
    return result(format, [&] { return state; });
  }

  S either(Format format, double lo, double hi) const {
    return R::select(target(format), Condition(true, true, true), S(Literal{lo}), S(Literal{hi}));
  }

  /// Any number of at most this size. Its reference is 0.
  S anything_within(Format format, double size) const {
    S all;
    for (const double other : {-size, size, size < infinity ? 0 : not_a_number}) {
      all = R::select(target(format), Condition(true, true, true), all, S(Literal{other}));
    }
    return all;
  }

  double size_of(Format format, const Value& x) {
    const Bound own = bound(format, x);
    if (own.may_be_nan) return infinity;
    return std::max(std::fabs(own.lo), std::fabs(own.hi));
  }

  Value applied(Target where, Format format, Binary operation, const Value& a, const Value& b) {
    return result(format, [&] {
      const Operand first = operand(format, a);
      return R::apply(where, operation, *first, are_one(a, b) ? *first : *operand(format, b));
    });
  }

  Value combined(const Instruction& instruction, const Value& a, const Value& b) {
    const Binary operation{instruction.kind};
    const Format format = instruction.format;
    if constexpr (Proving<V> || Unrounded<V> || std::same_as<V, Sample>) {
      // Simulated runs that add as written do keep track.
      const bool is_tracked = std::same_as<V, Sample> && running().setting.order == Order::source();
      if (operation <= Binary::subtract && !is_tracked)
        return sum(format, {a}, {b, operation == Binary::subtract});
    }
    return applied(target(format, instruction.grade), format, operation, a, b);
  }

  Value fused(Format format, const Value& a, const Value& b, const Value& c) {
    return result(format, [&] {
      const Operand first = operand(format, a);
      return R::fma(target(format), *first, are_one(a, b) ? *first : *operand(format, b),
                    *operand(format, c));
    });
  }

  const Addition* addition_of(const Value& x) const {
    if (x.is_plain()) return nullptr;
    const std::uint64_t number = x.as<Number>().addition;
    return number != 0 && additions_ - number < recent_.size() ? &recent_[number % recent_.size()]
                                                               : nullptr;
  }

  /// Sets lose track of a term that is taken away again, and in Kahan's loop their widths would
  /// treble with each step. So ((a + b) - a) - b is bounded as the rounding error that it is.
  Value sum(Format format, const Addition::Term& x, const Addition::Term& y) {
    Addition own{x, y};
    for (const auto& [whole, other] : {std::pair(&x, &y), std::pair(&y, &x)}) {
      const Addition* known = addition_of(whole->value);
      if (known == nullptr) continue;
      const auto cancels = [whole = whole, other = other](const Addition::Term& term) {
        return (term.is_negated != whole->is_negated) != other->is_negated &&
               are_same(term.value, other->value) &&
               !(term.value.is_plain() && term.value.bits == 0);
      };
      if (known->is_rest) {
        if (!cancels(known->first)) continue;
        if (std::optional<Value> error = correction(format, *known, whole->value)) return *error;
      } else if (cancels(known->first) || cancels(known->second)) {
        const Addition::Term& left = cancels(known->first) ? known->second : known->first;
        own = {{left.value, left.is_negated != whole->is_negated}, {whole->value}, true};
        if (Unrounded<V> && size_of(format, whole->value) < infinity)
          return signed_value(format, own.first);
      }
    }
    Value total = applied(target(format), format, y.is_negated ? Binary::subtract : Binary::add,
                          x.value, y.value);
    constexpr std::uint64_t field = mask_of(63);
    total.as<Number>().addition = ++additions_ & field;
    recent_[additions_ % recent_.size()] = std::move(own);
    return total;
  }

  Value signed_value(Format format, const Addition::Term& term) {
    return term.is_negated ? apply(instruction_for(Unary::negate, format), term.value, {}, {})
                           : term.value;
  }

  /// Nothing where the plain rule is as good.
  std::optional<Value> correction(Format format, const Addition& rest, const Value& difference) {
    const double largest =
        largest_correction(Context(target(format)).model, size_of(format, rest.second.value),
                           size_of(format, rest.first.value));
    if (!(largest < infinity)) return std::nullopt;
    if constexpr (std::same_as<V, Sample>) {
      const S& state = *operand(format, difference);
      if (state.computed && state.value.exact) return std::nullopt;
      return made(format, SampleRules::disturb(target(format), S(), largest / 8, largest));
    } else {
      const Bound own = bound(format, difference);
      if (own.lo == own.hi || Unrounded<V>) return std::nullopt;
      return made(format, anything_within(format, largest));
    }
  }

  Value widened(Format format, const Value& x, const Value& size, double factor) {
    if constexpr (!Proving<V>) return x;
    has_unlimited_ = has_unlimited_ || factor == infinity;
    const double least = info(reading_(format)).smallest_normal;
    const double reach = sum_up(product_up(factor, std::max(size_of(format, size), least)), least);
    return made(format, R::apply(target(format), Binary::add, *operand(format, x),
                                 anything_within(format, reach)));
  }

  Value limited(const Instruction& instruction, Value x) {
    if (instruction.grade != Grade::opencl_relaxed || reading_.limits_native) [[likely]]
      return x;
    return widened(instruction.format, x, x, infinity);
  }

  /// Whether it needs no rounding, and is not flushed.
  bool is_kept(Format format, double value) const {
    return value == 0 || (std::fabs(value) >= info(reading_(format)).smallest_normal &&
                          format_up(info(reading_(format)), value) == value &&
                          format_up(info(format), value) == value);
  }

  Value converted(Format to, Format from, const Value& x) {
    if (const double value = decoded(from, x.bits);
        x.is_plain() && is_kept(from, value) && is_kept(to, value)) {
      return {encoded(to, value)};
    }
    if (reading_(to) != reading_(from) && !Unrounded<V>) {
      return result(to, [&] { return R::convert(target(to), target(from), *operand(from, x)); });
    }
    Value same = made(to, *operand(from, x));
    if (!x.is_plain()) same.as<Number>().identity = x.as<Number>().identity;
    return same;
  }

  Value from_integer(const Instruction& instruction, std::uint64_t bits) {
    const Format format = instruction.format;
    const Literal whole = literal_of(bits, instruction.bits, instruction.is_signed);
    const Nearest value = nearest(whole);
    if (value.side == 0 && is_kept(format, value.value)) return {encoded(format, value.value)};
    // The reference is the integer itself.
    if (value.side == 0 && !Unrounded<V>) {
      const Target exact{Format::f64, false, Rounding::nearest};
      return made(format, R::convert(target(format), exact, R::input(exact, value.value)));
    }
    return made(format, S(whole));
  }

  Reading reading_;
  std::deque<Held> nodes_;
  Number* free_ = nullptr;
  // These hold nodes, so they end first.
  std::array<Addition, 64> recent_;
  std::uint64_t additions_ = 0;
  std::map<std::pair<Format, std::uint64_t>, Value> literals_;
};

}  // namespace

void refuse_bits() {
  refuse(
      "this use of a computed number's bits is not modelled, since they differ from one "
      "allowed execution to the next");
}

std::unique_ptr<Numbers> make_numbers(NumberKind kind, const Reading& reading) {
  switch (kind) {
    case NumberKind::balls:
      return std::make_unique<EngineNumbers<Ball>>(reading);
    case NumberKind::sets:
      return std::make_unique<EngineNumbers<FastEnclosure>>(reading);
    case NumberKind::precise_sets:
      return std::make_unique<EngineNumbers<PreciseEnclosure>>(reading);
    case NumberKind::sampled:
      return std::make_unique<EngineNumbers<Sample>>(reading);
    case NumberKind::replayed:
      return std::make_unique<EngineNumbers<Replayed>>(reading);
    case NumberKind::rounded:
      return std::make_unique<EngineNumbers<double>>(reading);
    case NumberKind::multiprecision:
      return std::make_unique<EngineNumbers<Wide>>(reading);
    case NumberKind::intervals:
      return std::make_unique<EngineNumbers<Ends>>(reading);
    case NumberKind::ranged:
      return std::make_unique<EngineNumbers<Recorded>>(reading);
    case NumberKind::exact:
      return std::make_unique<EngineNumbers<Exact<double>>>(reading);
    default:
      return std::make_unique<EngineNumbers<Exact<Wide>>>(reading);
  }
}

}  // namespace errbound::source
