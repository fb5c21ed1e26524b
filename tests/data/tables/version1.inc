// Written by errbound 0.1.0. It holds only for the inputs that were analysed.
// Kernel: "my\012kernel\\"
// Input "a": 2 by 2 elements in f16, CRC-32 ffffffff
// Input "steps": one number in f64, CRC-32 00000001
// Note: "a note on a"

#pragma once

#include <cstdint>
#include <cstring>
#include <string>

#include <errbound/verify/check.hpp>

static inline errbound::Tolerance version1_tolerance() {
  // Numbers are given as bits, which no compiler flag or rounding mode changes.
  [[maybe_unused]] const auto set = [](double& number, std::uint64_t bits) {
    std::memcpy(&number, &bits, sizeof number);
  };
  errbound::Tolerance tolerance;
  tolerance.arithmetic = std::string("f32, profile \"\303\251\" */ \\ \?\?/\012#error\0001", 35);
  tolerance.undecided_branch = true;
  tolerance.unordered_sum.terms = 18446744073709551615U;
  set(tolerance.unordered_sum.tolerances_as_tree.emplace_back(), 0x3fd0000000000000);
  set(tolerance.unordered_sum.tolerances_as_tree.emplace_back(), 0x7ff0000000000000);
  set(tolerance.unordered_sum.tolerances_as_tree.emplace_back(), 0x0000000000000000);
  set(tolerance.unordered_sum.tolerances_as_tree.emplace_back(), 0x0000000000000000);
  tolerance.caveats.emplace_back("a caveat");
  tolerance.advice.emplace_back("first advice");
  tolerance.advice.emplace_back("</script>\011");
  {
    errbound::Output& output = tolerance.outputs.emplace_back();
    output.name = "y";
    output.shape = errbound::Shape{2, 3};
    output.format = errbound::Format::bf16;
    output.notes.emplace_back("an allowed execution may overflow");
    output.notes.emplace_back("second");
    static constexpr std::uint64_t proven[][4] = {
        {0x3fb999999999999a, 0x3fb8000000000000, 0x3fbc000000000000, 0},
        {0x8000000000000000, 0x0000000000000000, 0x0000000000000000, 0},
        {0x7ff8000000000000, 0x7ff0000000000000, 0xfff0000000000000, 1},
        {0x7e37e43c8800759c, 0x3ff0000000000000, 0x7ff0000000000000, 0},
        {0x0000000000000001, 0xfff0000000000000, 0x7ff0000000000000, 1},
        {0xc008000000000000, 0xc00c000000000000, 0xc004000000000000, 0},
    };
    for (const auto& row : proven) {
      errbound::Bound& bound = output.bounds.emplace_back();
      set(bound.reference, row[0]);
      set(bound.lo, row[1]);
      set(bound.hi, row[2]);
      bound.may_be_nan = row[3] != 0;
    }
    static constexpr std::uint64_t typical[][2] = {
        {0x3f1a36e2eb1c432d, 0x3f60624dd2f1a9fc},
        {0x0000000000000000, 0x0000000000000000},
        {0x7ff0000000000000, 0x0000000000000000},
        {0x7ff0000000000000, 0x0000000000000000},
        {0x7ff0000000000000, 0x0000000000000000},
        {0x3f847ae147ae147b, 0x3f947ae147ae147b},
    };
    for (const auto& row : typical) {
      errbound::Band& band = output.typical.elements.emplace_back();
      set(band.spread, row[0]);
      set(band.slack, row[1]);
    }
    set(output.typical.element_limit, 0x4016000000000000);
    set(output.typical.whole_limit, 0x4002000000000000);
  }
  {
    errbound::Output& output = tolerance.outputs.emplace_back();
    output.name = "y.lo";
    output.shape = errbound::Shape{1000};
    output.format = errbound::Format::f32;
    static constexpr std::uint64_t proven[][4] = {
        {0x4000000000000000, 0x3ff8000000000000, 0x4004000000000000, 0},
    };
    for (const auto& row : proven) {
      errbound::Bound& bound = output.bounds.emplace_back();
      set(bound.reference, row[0]);
      set(bound.lo, row[1]);
      set(bound.hi, row[2]);
      bound.may_be_nan = row[3] != 0;
    }
    static constexpr std::uint64_t typical[][2] = {
        {0x3fc0000000000000, 0x3fb0000000000000},
    };
    for (const auto& row : typical) {
      errbound::Band& band = output.typical.elements.emplace_back();
      set(band.spread, row[0]);
      set(band.slack, row[1]);
    }
    set(output.typical.element_limit, 0x4018000000000000);
    set(output.typical.whole_limit, 0x4008000000000000);
  }
  {
    errbound::Output& output = tolerance.outputs.emplace_back();
    output.name = "total";
    output.shape = errbound::Shape{};
    output.format = errbound::Format::f64;
    static constexpr std::uint64_t proven[][4] = {
        {0x401c000000000000, 0x401c000000000000, 0x401c000000000000, 0},
    };
    for (const auto& row : proven) {
      errbound::Bound& bound = output.bounds.emplace_back();
      set(bound.reference, row[0]);
      set(bound.lo, row[1]);
      set(bound.hi, row[2]);
      bound.may_be_nan = row[3] != 0;
    }
  }
  {
    errbound::Output& output = tolerance.outputs.emplace_back();
    output.name = "none";
    output.shape = errbound::Shape{0, 4};
    output.format = errbound::Format::e4m3;
  }
  return tolerance;
}
