#include "property/generate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <utility>

#include "property/execution.hpp"

namespace property {
namespace {

class Builder {
 public:
  Builder(Palette palette, Random& random, std::optional<Style> style = {})
      : random_(random),
        palette_(palette),
        favourite_(any_format()),
        program_{palette.compute, other_format(), other_format(), Order::any(), {},
                 operand_format()},
        numbers_(format_of_numbers(), random, style),
        literals_(random.pick({0.0, 0.0, 0.2, 1.0})) {
    if (random.chance(0.15)) program_.order = Order::source();
  }

  Numbers& numbers() { return numbers_; }
  Program take() && { return std::move(program_); }

  std::size_t append(Node node) {
    program_.nodes.push_back(std::move(node));
    return program_.nodes.size() - 1;
  }

  std::size_t leaf(double value) {
    if (random_.chance(literals_)) return append({.step = Step::literal, .value = value});
    const errbound::FormatInfo& storage = info(program_.storage);
    const double stored = grid_of(storage.format).round(value).to_double();
    const bool is_held = storage.has_infinity || !std::isinf(stored);
    return append({.value = is_held ? stored : std::copysign(storage.largest, stored)});
  }
  std::size_t leaf() { return leaf(numbers_.next()); }

  /// A leaf that nearly equals the last node, for close comparisons and for cancellation.
  std::size_t twin() {
    static const errbound::Profile unused;
    return leaf(
        numbers_.beside(execute(program_, unused, Habits::real(), random_).output.to_double()));
  }

  /// Leaves little of the last node but its error, which then shows in full even in doubles.
  void cancel() {
    const std::size_t last = program_.nodes.size() - 1;
    append({Step::subtract, {last, twin()}});
  }

  void any_step() {
    using enum Step;
    const Step step =
        random_.chance(0.5)
            ? random_.pick({add, add, subtract, multiply, divide, function, select})
            : static_cast<Step>(random_.between(static_cast<int>(negate), static_cast<int>(dot)));
    if (step >= sum) return reduction(random_order_kind(random_), random_.below(6), 0.3);
    Node node{.step = step,
              .function = static_cast<Operation>(random_.between(
                  static_cast<int>(Operation::sqrt),
                  static_cast<int>(random_.coin() ? Operation::erf : Operation::normcdf))),
              .comparison = static_cast<Comparison>(random_.below(6)),
              .via = via(),
              .pair = static_cast<Pair>(random_.below(5))};
    const std::size_t arity = step <= function ? 1 : step <= detour ? 2 : step == fma ? 3 : 4;
    if (arity > 1 && !program_.nodes.empty() && random_.chance(step == select ? 0.6 : 0.15)) {
      node.operands = {program_.nodes.size() - 1, twin()};
    }
    while (node.operands.size() < arity) node.operands.push_back(operand(0.65));
    results_.push_back(append(std::move(node)));
  }

  /// Takes the last node through a step that often changes nothing but its format.
  void pass_on() {
    using enum Step;
    const std::size_t last = program_.nodes.size() - 1;
    const Step step = random_.pick({cast, cast, cast, cast, stored, negate, add, multiply, detour});
    Node node{.step = step, .operands = {last}, .via = via()};
    if (step >= add)
      node.operands.push_back(random_.chance(0.3) ? leaf() : leaf(step == add ? 0 : 1));
    append(std::move(node));
  }

  void reduction(Order::Kind kind, std::size_t size, double reuse) {
    Node node{.step = random_.pick({Step::sum, Step::dot})};
    if (size > 0 && random_.chance(0.1)) node.repeats = std::exchange(size, 1);
    // Zeros leave sums of one or two terms, which have rules of their own.
    const double zeros = random_.chance(0.1) ? 0.7 : 0;
    for (std::size_t i = 0; i < size; ++i) {
      node.operands.push_back(random_.chance(zeros) ? leaf(0) : operand(reuse));
    }
    if (node.step == Step::dot) {
      const bool keeps_sizes = random_.coin();
      for (std::size_t i = 0; i < size; ++i) {
        node.operands.push_back(keeps_sizes ? leaf(numbers_.sized(0, 0)) : operand(reuse));
      }
      if (random_.coin()) node.start = operand(reuse);
    }
    node.order = order(kind, std::max(size, node.repeats) + (node.start ? 1 : 0));
    results_.push_back(append(std::move(node)));
  }

 private:
  Format any_format() {
    if (!palette_.has_narrow) return random_.pick({Format::f32, Format::f64});
    // In the smallest formats most results saturate, which tests little.
    const std::size_t usual = static_cast<std::size_t>(Format::e5m2) + 1;
    return errbound::formats[random_.below(random_.chance(0.75) ? usual : errbound::formats.size())]
        .format;
  }

  /// One format recurs, so that values return to a format that they have been in.
  Format via() { return random_.coin() ? favourite_ : any_format(); }

  Format other_format() {
    const double chance = !palette_.has_narrow ? 0.1 : is_narrow(palette_.compute) ? 0.3 : 0.7;
    return random_.chance(chance) ? via() : palette_.compute;
  }

  std::optional<Format> operand_format() {
    if (!palette_.has_narrow || !random_.chance(0.3)) return std::nullopt;
    return via();
  }

  /// The one whose limits the inputs aim at.
  Format format_of_numbers() {
    if (palette_.has_narrow && random_.coin()) return random_.pick({favourite_, program_.output});
    return random_.coin() ? program_.compute : program_.storage;
  }

  std::size_t operand(double reuse) {
    if (program_.nodes.empty() || !random_.chance(reuse)) return leaf();
    if (results_.empty() || random_.chance(0.2)) return random_.below(program_.nodes.size());
    return random_.coin() ? results_.back() : random_.among(results_);
  }

  Order order(Order::Kind kind, std::size_t terms) {
    const std::size_t count = 1 + random_.below(5);
    const std::size_t shallowest = std::bit_width(std::max<std::size_t>(terms, 1) - 1);
    if (kind == Order::Kind::depth) return Order::depth(shallowest + count - 1);
    if (kind == Order::Kind::lanes) return Order::lanes(count);
    if (kind == Order::Kind::grid) return Order::grid(count, 1 + random_.below(4));
    if (kind == Order::Kind::compensated) return Order::compensated();
    return kind == Order::Kind::source ? Order::source() : Order::any();
  }

  Random& random_;
  Palette palette_;
  Format favourite_;
  Program program_;
  Numbers numbers_;
  double literals_;  ///< The share of the leaves that are literals.
  std::vector<std::size_t> results_;
};

}  // namespace

Program random_expression(Palette palette, Random& random) {
  Builder builder(palette, random);
  for (int steps = random.between(1, 7); steps > 0; --steps) builder.any_step();
  if (random.chance(0.3)) builder.cancel();
  return std::move(builder).take();
}

Program random_sum(Palette palette, Order::Kind kind, Random& random, std::optional<Style> style) {
  Builder builder(palette, random, style);
  builder.reduction(kind, 1 + random.below(random.pick({4, 4, 12, 48})), 0);
  if (random.chance(0.3)) builder.cancel();
  return std::move(builder).take();
}

Program random_conversions(Palette palette, Random& random) {
  Builder builder(palette, random);
  const std::size_t first = builder.leaf();
  // A product gives the rules a range.
  if (random.chance(0.4))
    builder.append({Step::multiply, {first, builder.leaf(builder.numbers().sized(0, 0))}});
  for (int steps = random.between(0, 4); steps > 0; --steps) builder.pass_on();
  return std::move(builder).take();
}

Program random_call(Palette palette, Operation operation, const errbound::Accuracy& accuracy,
                    Random& random) {
  Builder builder(palette, random);
  const auto argument = [&] {
    double value = builder.numbers().next();
    if (!accuracy.limits.empty() && random.coin()) {
      const errbound::Limit& limit = random.among(accuracy.limits);
      const double end = random.coin() ? limit.from : limit.to;
      const int sign = random.sign();
      if (end > 0 && std::isfinite(end)) value = sign * end * builder.numbers().sized(-2, 1);
    }
    const std::size_t leaf = builder.leaf(value);
    // A product gives the rules a range of arguments.
    if (random.chance(0.8)) return leaf;
    return builder.append({Step::multiply, {leaf, builder.leaf(builder.numbers().beside(1))}});
  };
  if (operation == Operation::reciprocal) {
    builder.append({Step::divide, {builder.leaf(1), argument()}});
  } else if (operation == Operation::divide || operation == Operation::pow) {
    const Step step = operation == Operation::pow ? Step::pow : Step::divide;
    const std::size_t first = argument();
    // Compilers expand a power with a short exponent.
    const bool is_short = step == Step::pow && random.chance(0.4);
    const double exponent = std::ldexp(random.between(-70, 70), -random.between(0, 5));
    builder.append({step, {first, is_short ? builder.leaf(exponent) : argument()}});
  } else if (operation > Operation::pow) {
    const Pair pair = operation == Operation::atan2   ? Pair::atan2
                      : operation == Operation::hypot ? Pair::hypot
                                                      : random.pick({Pair::fmod, Pair::remainder});
    builder.append({.step = Step::pair, .operands = {argument(), argument()}, .pair = pair});
  } else {
    builder.append({.step = Step::function, .operands = {argument()}, .function = operation});
  }
  if (random.coin()) builder.cancel();
  return std::move(builder).take();
}

}  // namespace property
