#pragma once

// What data/tables/version1.safetensors holds. Neither may ever change.

#include <limits>
#include <string>

#include <errbound/io/saved_tolerance.hpp>

namespace errbound::io_test {

inline Tolerance tolerance_with_every_field() {
  constexpr double inf = std::numeric_limits<double>::infinity();
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  Tolerance tolerance;
  tolerance.outputs = {
      {"y",
       {2, 3},
       Format::bf16,
       {{0.1, 0.09375, 0.109375},
        {-0.0, 0, 0},
        {nan, inf, -inf, true},
        {1e300, 1, inf},
        {0x1p-1074, -inf, inf, true},
        {-3, -3.5, -2.5}},
       {"an allowed execution may overflow", "second"},
       {{{1e-4, 2e-3}, {0, 0}, {inf, 0}, {inf, 0}, {inf, 0}, {0.01, 0.02}}, 5.5, 2.25}},
      {"y.lo", {1000}, Format::f32, {{2, 1.5, 2.5}}, {}, {{{0.125, 0.0625}}, 6, 3}},
      {"total", {}, Format::f64, {{7, 7, 7}}, {}},
      {"none", {0, 4}, Format::e4m3, {}, {}},
  };
  tolerance.arithmetic = "f32, profile \"é\" */ \\ ?\?/\n#error" + std::string(1, '\0') + "1";
  tolerance.undecided_branch = true;
  tolerance.caveats = {"a caveat"};
  tolerance.advice = {"first advice", "</script>\t"};
  tolerance.unordered_sum = {18446744073709551615U, {0.25, inf, 0, 0}};
  return tolerance;
}

inline Provenance provenance_with_every_field() {
  return {"my\nkernel\\",
          {{"a", {2, 2}, Format::f16, 0xffffffff}, {"steps", {}, Format::f64, 1}},
          {"a note on a"}};
}

}  // namespace errbound::io_test
