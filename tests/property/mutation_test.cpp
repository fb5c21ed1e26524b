// The property tests can fail: weaken any one term of any one rule, and they find an escape.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "number/setting.hpp"
#include "property/generate.hpp"
#include "property/trial.hpp"

namespace property {
namespace {

using errbound::Arithmetic;
using errbound::Rounding;
using errbound::detail::Model;

/// An arithmetic whose models no other test uses.
Arithmetic private_copy(errbound::Profile profile, Rounding rounding = Rounding::nearest) {
  profile.name = "mutant of " + profile.name;
  profile.rounding = rounding;
  return profile;
}

Model& model_of(const Arithmetic& arithmetic, Format format) {
  return errbound::detail::platform_of(arithmetic.profile)
      .operations[static_cast<std::size_t>(format)];
}

Model& conversions_of(const Arithmetic& arithmetic, Format format) {
  return errbound::detail::platform_of(arithmetic.profile)
      .conversions[static_cast<std::size_t>(format)];
}

/// Whether some execution escapes when the term is `weaker`, but not when it is whole.
template <std::copyable Term, std::invocable<Random&> Generate>
bool is_caught_as(Arithmetic& arithmetic, Term& term, Term weaker, const Generate& generate) {
  const Term whole = term;
  Random random(0);
  for (int programs = 0; programs < 100'000; ++programs) {
    const Program program = generate(random);
    term = weaker;
    const Trial weakened(program, arithmetic);
    term = whole;
    for (int i = 0; i < 8; ++i) {
      const Execution execution = weakened.run(Habits::draw(random), random);
      if (weakened.escape(execution)) {
        return !Trial(program, arithmetic).escape(execution);
      }
    }
  }
  return false;
}

template <std::invocable<Random&> Generate>
bool is_caught(Arithmetic& arithmetic, double& term, double divisor, const Generate& generate) {
  return is_caught_as(arithmetic, term, term / divisor, generate);
}

constexpr std::array wide_formats{info(Format::f64), info(Format::f32)};
/// All formats share the rules of operations, so one narrow format stands for the others.
constexpr std::array sampled_formats{info(Format::f64), info(Format::f32), info(Format::bf16)};

auto expressions(Format format) {
  return [format](Random& random) { return random_expression(format, random); };
}

/// Keeping to the style of input that strains a term only shortens the search.
auto sums(Format format, Order::Kind kind, Style style) {
  return [=](Random& random) { return random_sum(format, kind, random, style); };
}

TEST_CASE("halving the relative error of a rounding is caught") {
  using enum Order::Kind;
  for (const errbound::FormatInfo& format : sampled_formats) {
    for (const Rounding rounding : {Rounding::nearest, Rounding::any}) {
      INFO(fmt::format("{}, rounding {}", format.name, name(rounding)));
      Arithmetic arithmetic = private_copy(errbound::profile("ieee"), rounding);
      Model& model = model_of(arithmetic, format.format);
      // A directed operation has no such term: it may reach either neighbour.
      if (rounding == Rounding::nearest) {
        CHECK(is_caught(arithmetic, model.operation.unit, 2, expressions(format.format)));
      }
      for (const Order::Kind kind : {any, depth, lanes, grid}) {
        INFO("order kind ", static_cast<int>(kind));
        CHECK(is_caught(arithmetic, model.addition.unit, 2,
                        sums(format.format, kind, Style::crumbs)));
      }
      CHECK(is_caught(arithmetic, model.compensated.unit, 2,
                      sums(format.format, compensated, Style::crumbs)));
    }
  }
}

TEST_CASE("halving the error of an underflow is caught") {
  for (const errbound::FormatInfo& format : sampled_formats) {
    // There the term is the smallest double, which has no half.
    if (format.format == Format::f64) continue;
    INFO(std::string(format.name));
    Arithmetic arithmetic = private_copy(errbound::profile("ieee"));
    Model& model = model_of(arithmetic, format.format);
    CHECK(is_caught(arithmetic, model.operation.tiny, 2, expressions(format.format)));
    CHECK(is_caught(arithmetic, model.addition.tiny, 2,
                    sums(format.format, Order::Kind::any, Style::dust)));
  }
}

TEST_CASE("halving the error of a flush is caught") {
  for (const errbound::FormatInfo& format : sampled_formats) {
    INFO(std::string(format.name));
    Arithmetic arithmetic = private_copy(errbound::profile("simd"));
    Model& model = model_of(arithmetic, format.format);
    CHECK(is_caught(arithmetic, model.flush_below, 2, expressions(format.format)));
    CHECK(is_caught(arithmetic, model.sum_flush, 2,
                    sums(format.format, Order::Kind::any, Style::barely_normal)));
  }
}

// Kahan's rule charges every operation of every step for its underflow and its flushes, though a
// step suffers about one of them. So these terms are loose, by about the factors here.
TEST_CASE("a far smaller absolute error in Kahan summation is caught") {
  for (const errbound::FormatInfo& format : sampled_formats) {
    INFO(std::string(format.name));
    const auto kahan = [&](Style style) {
      return sums(format.format, Order::Kind::compensated, style);
    };
    Arithmetic flushing = private_copy(errbound::profile("simd"));
    CHECK(is_caught(flushing, model_of(flushing, format.format).compensated.tiny, 32,
                    kahan(Style::barely_normal)));
    if (format.format == Format::f64) continue;  // Its term cannot be divided.
    Arithmetic gradual = private_copy(errbound::profile("ieee"));
    CHECK(is_caught(gradual, model_of(gradual, format.format).compensated.tiny, 8,
                    kahan(Style::dust)));
  }
}

/// A quotient's bound is the hull of two rules, and of every limit that lies between its operands'
/// magnitudes. Each would hide a fault in another, so this leaves only the one limit.
errbound::Profile isolating(errbound::Profile profile, Format format, Operation operation,
                            std::size_t limit) {
  profile.rewrites_formulas = false;  // A rewritten power would hide the limit of pow.
  if (operation == Operation::tan) profile[format][operation].may_be_derived = false;  // Likewise.
  if (operation > Operation::reciprocal) return profile;
  const Operation other =
      operation == Operation::divide ? Operation::reciprocal : Operation::divide;
  profile[format][other] = errbound::profile("ieee")[format][other];
  std::vector<errbound::Limit>& limits = profile[format][operation].limits;
  limits = {limits[limit]};
  return profile;
}

/// Returns the number of terms.
int halve_limit(const errbound::Profile& profile, Format format, Operation operation,
                std::size_t index) {
  Arithmetic arithmetic = private_copy(isolating(profile, format, operation, index));
  const auto calls = [&](Random& random) {
    return random_call(format, operation, arithmetic.profile[format][operation], random);
  };
  std::vector<errbound::Limit>& limits = model_of(arithmetic, format).functions[operation].limits;
  errbound::Limit& limit = limits[limits.size() == 1 ? 0 : index];
  int terms = 0;
  for (double* term : {&limit.ulps, &limit.ulps_per_unit, &limit.absolute}) {
    if (*term == 0) continue;
    ++terms;
    INFO(fmt::format("{} {} {}: the term {:a} of the limit from {:a} to {:a}", profile.name,
                     name(format), name(operation), *term, limit.from, limit.to));
    CHECK(is_caught(arithmetic, *term, 2, calls));
  }
  return terms;
}

TEST_CASE("halving any term of any function's limit is caught") {
  int terms = 0;
  const auto halve_limits = [&terms](const errbound::Profile& profile, Format format) {
    for (const Operation operation : errbound::operations) {
      for (std::size_t i = 0; i < profile[format][operation].limits.size(); ++i) {
        terms += halve_limit(profile, format, operation, i);
      }
    }
  };
  for (const errbound::Profile& profile : errbound::profiles()) {
    if (profile.name.starts_with("tensor-core")) continue;  // Its limits are those of cuda.
    for (const errbound::FormatInfo& format : wide_formats) halve_limits(profile, format.format);
  }
  // The other narrow limits follow from those of f32, and the soundness tests check that they do.
  halve_limits(errbound::profile("opencl"), Format::f16);
  fmt::print("# {} terms\n", terms);
  CHECK(terms > 200);
}

/// Conversions among all formats, from f32 operations.
Program conversions(Random& random) { return random_conversions({Format::f32, true}, random); }

TEST_CASE("halving either error of a narrow conversion is caught") {
  Arithmetic arithmetic = private_copy(errbound::profile("ieee"));
  for (const errbound::FormatInfo& format : errbound::formats) {
    if (!is_narrow(format.format)) continue;
    INFO(std::string(format.name));
    Model& model = conversions_of(arithmetic, format.format);
    CHECK(is_caught(arithmetic, model.operation.unit, 2, conversions));
    CHECK(is_caught(arithmetic, model.operation.tiny, 2, conversions));
  }
}

TEST_CASE("leaving out a liberty of a narrow conversion is caught") {
  using errbound::Overflow;
  Arithmetic arithmetic = private_copy(errbound::profile("portable"));
  const auto to = [&](Format format) -> Model& { return conversions_of(arithmetic, format); };
  CHECK(is_caught_as(arithmetic, to(Format::tf32).may_truncate, false, conversions));
  // In f32 the same subnormals may be flushed, which would hide the fault.
  const auto from_f64 = [](Random& random) {
    return random_conversions({Format::f64, true}, random);
  };
  CHECK(is_caught(arithmetic, to(Format::bf16).flush_below, 2, from_f64));
  CHECK(is_caught_as(arithmetic, to(Format::e4m3).overflow, Overflow::infinite, conversions));
  CHECK(is_caught_as(arithmetic, to(Format::e4m3).overflow, Overflow::saturate, conversions));
  CHECK(is_caught_as(arithmetic, to(Format::e5m2).overflow, Overflow::infinite, conversions));
  CHECK(is_caught_as(arithmetic, to(Format::e5m2).overflow, Overflow::saturate, conversions));
  CHECK(is_caught_as(arithmetic, to(Format::e4m3).format.has_infinity, true, conversions));
}

TEST_CASE("leaving out a liberty of a narrow operation is caught") {
  using errbound::Overflow;
  Arithmetic arithmetic = private_copy(errbound::profile("portable"));
  for (const Format format : {Format::f16, Format::tf32}) {
    CHECK(is_caught_as(arithmetic, model_of(arithmetic, format).directed, false,
                       expressions(format)));
  }
  CHECK(is_caught(arithmetic, model_of(arithmetic, Format::f16).flush_below, 2,
                  expressions(Format::f16)));
  CHECK(is_caught_as(arithmetic, model_of(arithmetic, Format::e5m2).overflow, Overflow::infinite,
                     expressions(Format::e5m2)));
}

TEST_CASE("leaving out a liberty of a dot or of a power is caught") {
  Arithmetic arithmetic = private_copy(errbound::profile("fast-math"));
  const auto dots = [](Random& random) {
    Program program = random_sum(Format::f32, Order::Kind::any, random, Style::crumbs);
    program.operand = Format::bf16;
    return program;
  };
  Model& odd = errbound::detail::platform_of(arithmetic.profile).odd_additions;
  CHECK(is_caught_as(arithmetic, odd, model_of(arithmetic, Format::f32), dots));
  for (const errbound::FormatInfo& format : wide_formats) {
    const auto powers = [&](Random& random) {
      return random_call(format.format, Operation::pow, {}, random);
    };
    CHECK(is_caught_as(arithmetic, model_of(arithmetic, format.format).rewrites_powers, false,
                       powers));
  }
}

TEST_CASE("halving the error of a cut factor is caught") {
  Arithmetic arithmetic = private_copy(errbound::profile("ieee"));
  // All else is f32 or f64, so only a cut meets the term.
  const auto products = [](Format operand) {
    return [operand](Random& random) {
      Program program = random_expression(Format::f32, random);
      program.operand = operand;
      return program;
    };
  };
  CHECK(is_caught(arithmetic, conversions_of(arithmetic, Format::bf16).operation.unit, 2,
                  products(Format::bf16)));
  CHECK(is_caught_as(arithmetic, conversions_of(arithmetic, Format::tf32).may_truncate, false,
                     products(Format::tf32)));
}

}  // namespace
}  // namespace property
