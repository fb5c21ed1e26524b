// The bounds for a range, against what the precise engine proves for single inputs in it.

#include "analysis/range/deviation.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <errbound/errbound.hpp>
#include <errbound/kernels/scan.hpp>
#include <errbound/kernels/stencil.hpp>

#include "property/random.hpp"
#include "rules/directed.hpp"

namespace errbound::range_test {
namespace {

using detail::Deviation;
using detail::deviation_in_range;
using detail::InputRange;
using detail::RangeForm;

enum class Fill : std::uint8_t {
  highest,
  lowest,
  next_to_the_end,
  near_the_end,
  uniform,
  small,
  mixed
};

constexpr std::array fills{Fill::highest,      Fill::lowest,  Fill::next_to_the_end,
                           Fill::near_the_end, Fill::uniform, Fill::small,
                           Fill::mixed};

struct Question {
  RangeForm kernel = RangeForm::dot;
  Arithmetic arithmetic;
  detail::Formats declared;
  InputRange a;
  InputRange b;
  std::size_t size = 1;
  std::vector<double> weights{0.25, 0.5, 0.25};

  Deviation answer() const {
    return deviation_in_range(arithmetic, declared, {kernel, size, a, b, weights});
  }

  std::vector<double> draw(InputRange range, Fill fill, property::Random& random) const {
    const double far = -range.lo > range.hi ? range.lo : range.hi;
    std::vector<double> values(kernel == RangeForm::stencil ? 2 * size + 1 : size);
    for (double& value : values) {
      const Fill own = fill == Fill::mixed ? fills[random.below(fills.size() - 1)] : fill;
      const double share = random.fraction();
      value = own == Fill::highest ? range.hi : range.lo;
      if (own == Fill::next_to_the_end) value = far * (1 - info(declared.storage).epsilon / 2);
      if (own == Fill::near_the_end) value = far * (1 - share / 64);
      if (own == Fill::uniform) value += share * (range.hi - range.lo);
      if (own == Fill::small) value = share * info(declared.storage).smallest_normal;
      value = detail::round_to(declared.storage, {std::clamp(value, range.lo, range.hi)},
                               Rounding::nearest);
    }
    return values;
  }

  std::vector<Bound> bounds_on(Fill fill, property::Random& random) const {
    const auto run = [this]<Real T>(std::span<const T> x, std::span<const T> y) -> std::vector<T> {
      if (kernel == RangeForm::sum) return {sum(x)};
      if (kernel == RangeForm::scan) return kernels::scan(x);
      if (kernel == RangeForm::dot) return {dot(x, y)};
      return kernels::stencil(x, {1, 1, x.size()}, y, {1, 1, y.size()}, size);
    };
    const std::vector<double> x = draw(a, fill, random);
    const Fill other = fill == Fill::small && random.below(2) == 0 ? Fill::highest : fill;
    const std::vector<double> y = kernel == RangeForm::stencil ? weights : draw(b, other, random);
    return detail::prove_in<detail::Declared, Precise>(arithmetic, declared, run, x, y)
        .outputs[0]
        .bounds;
  }
};

InputRange random_range(property::Random& random, Format format) {
  const FormatInfo& own = info(format);
  const std::array scales{1.0,
                          1.0,
                          0.1,
                          7.0,
                          std::sqrt(own.largest) / 4,
                          std::sqrt(own.smallest_normal),
                          3 * own.smallest_normal};
  const double top = scales[random.below(scales.size())];
  const std::array<InputRange, 6> shapes{
      {{-top, top}, {0, top}, {top / 2, top}, {-top, -top / 8}, {-top, top / 3}, {top, top}}};
  return shapes[random.below(shapes.size())];
}

Question random_question(property::Random& random) {
  const auto any_format = [&random] { return formats[random.below(formats.size())].format; };
  Question question;
  question.kernel = static_cast<RangeForm>(random.below(4));
  if (random.below(3) == 0) question.kernel = RangeForm::dot;
  Arithmetic& arithmetic = question.arithmetic;
  arithmetic.profile = profiles()[random.below(profiles().size())];
  if (random.below(4) == 0) arithmetic.profile.rounding = Rounding::any;
  const Format storage = question.declared.storage = any_format();
  question.declared.compute = holds(storage, Format::f32) ? storage : Format::f32;
  if (random.below(3) == 0) question.declared.compute = any_format();
  arithmetic.output = random.below(2) == 0 ? question.declared.compute : any_format();
  if (random.below(4) == 0) arithmetic.operand = any_format();
  const std::array orders{Order::any(),         Order::source(), Order::depth(6),
                          Order::compensated(), Order::lanes(4), Order::grid(2, 4)};
  arithmetic.order = orders[random.below(question.kernel == RangeForm::scan ? 4 : orders.size())];
  question.size =
      1 + random.below(question.kernel == RangeForm::stencil || random.below(2) == 0 ? 4 : 40);
  question.a = random_range(random, storage);
  question.b = random_range(random, storage);
  for (double& weight : question.weights) {
    const double value = random.below(5) == 0 ? 0 : random.fraction() - 0.2;
    weight = detail::round_to(storage, {value}, Rounding::nearest);
  }
  return question;
}

std::string spelled(const Question& question) {
  const Arithmetic& arithmetic = question.arithmetic;
  std::string text = "kernel " + std::to_string(static_cast<int>(question.kernel)) + " of size " +
                     std::to_string(question.size) + ", " + arithmetic.profile.name + ", " +
                     to_string(arithmetic.order) + ", " +
                     std::string(name(arithmetic.profile.rounding));
  for (const Format format : {question.declared.storage, question.declared.compute,
                              *arithmetic.output, arithmetic.operand.value_or(Format::f64)}) {
    text += " " + std::string(name(format));
  }
  for (const double end : {question.a.lo, question.a.hi, question.b.lo, question.b.hi}) {
    text += " " + detail::number_text(end, 3);
  }
  return text;
}

TEST_CASE("range: the bound holds that of every input in the range" * doctest::test_suite("long")) {
  property::Random random(600);
  std::size_t elements = 0;
  for (std::size_t round = 0; round < 2500 * property::scale(); ++round) {
    const Question question = random_question(random);
    const Deviation answer = question.answer();
    if (!answer.is_bounded()) continue;
    for (const Fill fill : fills) {
      for (const Bound& bound : question.bounds_on(fill, random)) {
        ++elements;
        // The reference and the ends were each rounded to a double.
        const double size = std::fabs(bound.reference);
        const double error = half_width(bound) - 0x1p-51 * size - 0x1p-1073;
        const double by_size = answer.relative * size + answer.absolute;
        if (!bound.may_be_nan && size <= answer.most &&
            error <= std::min(answer.largest, by_size) * (1 + 0x1p-40)) {
          continue;
        }
        FAIL_CHECK(spelled(question) << ", fill " << static_cast<int>(fill) << ": " << error
                                     << " over " << answer.largest << " or " << by_size);
      }
    }
  }
  MESSAGE("range: " << elements << " elements");
  CHECK(elements > 10'000);
}

/// The bound for the range, over the widest that any fill gives.
double looseness(const Question& question) {
  property::Random random(601);
  double widest = 0;
  for (const Fill fill : {Fill::highest, Fill::next_to_the_end, Fill::near_the_end}) {
    for (const Bound& bound : question.bounds_on(fill, random)) {
      widest = std::max(widest, half_width(bound));
    }
  }
  return question.answer().largest / widest;
}

TEST_CASE("range: some input in the range needs nearly all of the bound" *
          doctest::test_suite("long")) {
  struct Setup {
    const char* profile;
    Format storage;
    Format output;
  };
  double worst = 0;
  double worst_by_depth = 0;
  for (const Setup& setup :
       {Setup{"portable", Format::f32, Format::f32}, Setup{"cuda", Format::bf16, Format::f32},
        Setup{"cuda", Format::f16, Format::f16}, Setup{"tensor-core", Format::f32, Format::f32},
        Setup{"tensor-core", Format::bf16, Format::bf16}}) {
    for (const RangeForm kernel :
         {RangeForm::sum, RangeForm::scan, RangeForm::dot, RangeForm::stencil}) {
      for (const Order order :
           {Order::any(), Order::source(), Order::depth(10), Order::compensated()}) {
        // Sums of narrow numbers of one size are exact, so the range's bound is not needed there.
        if (setup.storage != Format::f32 && kernel != RangeForm::dot) continue;
        Question question{kernel,
                          {profile(setup.profile), order},
                          {Format::f32, setup.storage},
                          {-1, 1},
                          {-1, 1},
                          kernel == RangeForm::stencil ? 10U : 1000U};
        question.arithmetic.output = setup.output;
        const double ratio = looseness(question);
        CAPTURE(spelled(question));
        // A running bound follows the gaps of the format, which a closed form cannot.
        const bool by_depth = kernel != RangeForm::stencil && order != Order::source();
        CHECK(ratio < (by_depth ? 1.02 : 6));
        if (by_depth) worst_by_depth = std::max(worst_by_depth, ratio);
        worst = std::max(worst, ratio);
      }
    }
  }
  MESSAGE("range: at most " << worst << " times the bound of the worst input tried, and "
                            << worst_by_depth << " without stencils and source order");
}

TEST_CASE("range: on tensor cores, a subnormal factor sets the scale of the cuts") {
  Question question{RangeForm::dot,
                    profile("tensor-core"),
                    {Format::f32, Format::f16},
                    {0x1p-24, 0x1p-23},
                    {0, 0.7},
                    40};
  question.arithmetic.profile[Format::f16].may_flush = false;
  question.arithmetic.output = Format::f32;
  property::Random random(602);
  CHECK(half_width(question.bounds_on(Fill::uniform, random).front()) <= question.answer().largest);
}

TEST_CASE("range: the textbook's figures") {
  // Higham, Accuracy and Stability of Numerical Algorithms, 3.1 and 4.2.
  constexpr double u = 0x1p-24;
  const auto near = [](double value) { return doctest::Approx(value).epsilon(0.003).scale(0); };
  const Arithmetic any(profile("ieee"));
  const Arithmetic tree(profile("ieee"), Order::depth(20));
  CHECK(deviation_in_range(any, {}, {RangeForm::dot, 1000, {-2, 1}, {-3, 3}}).largest ==
        near(1000 * u * 6000));
  CHECK(deviation_in_range(tree, {}, {RangeForm::sum, 1 << 20, {-1, 1}}).largest ==
        near(20 * u * 0x1p20));
  const Deviation positive =
      deviation_in_range(tree, {}, {RangeForm::dot, 1 << 20, {0, 1}, {-1, 0}});
  CHECK(positive.relative == near(21 * u));
  CHECK(positive.absolute < 1e-37);
}

TEST_CASE("range: where a run may overflow there is no bound") {
  Arithmetic to_half(profile("ieee"));
  to_half.output = Format::f16;
  CHECK(deviation_in_range(to_half, {}, {RangeForm::sum, 60'000, {-1, 1}}).is_bounded());
  CHECK_FALSE(deviation_in_range(to_half, {}, {RangeForm::sum, 66'000, {-1, 1}}).is_bounded());
  CHECK_FALSE(deviation_in_range({}, {}, {RangeForm::dot, 1, {0, 2e19}, {0, 2e19}}).is_bounded());
  CHECK_FALSE(
      deviation_in_range({}, {}, {RangeForm::sum, std::uint64_t{1} << 53, {0, 1}}).is_bounded());
  CHECK_FALSE(
      deviation_in_range({}, {}, {RangeForm::stencil, 99, {0, 1}, {}, {1, 1, 1}}).is_bounded());
}

}  // namespace
}  // namespace errbound::range_test
