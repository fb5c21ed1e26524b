#pragma once

// Opt-in: makes `std::sqrt`, `std::max` and the like work on errbound's number types, for code that
// cannot be edited. Include it before that code. The standard does not promise that additions to
// namespace std work; they do with libstdc++ under GCC and Clang.

#include <algorithm>
#include <cmath>

#include <errbound/number/c_spellings.hpp>
#include <errbound/number/functions.hpp>

namespace std {

// NOLINTBEGIN(misc-unused-using-decls): they are the interface
using errbound::number::abs;
using errbound::number::ceil;
using errbound::number::clamp;
using errbound::number::cos;
using errbound::number::erf;
using errbound::number::exp;
using errbound::number::exp2;
using errbound::number::expm1;
using errbound::number::fabs;
using errbound::number::floor;
using errbound::number::fma;
using errbound::number::fmax;
using errbound::number::fmin;
using errbound::number::isfinite;
using errbound::number::isinf;
using errbound::number::isnan;
using errbound::number::log;
using errbound::number::log1p;
using errbound::number::log2;
using errbound::number::max;
using errbound::number::min;
using errbound::number::pow;
using errbound::number::round;
using errbound::number::sin;
using errbound::number::sqrt;
using errbound::number::tanh;
using errbound::number::trunc;
// NOLINTEND(misc-unused-using-decls)

}  // namespace std
