#pragma once

// Opt-in: makes `std::sqrt`, `std::max` and the like work on errbound's number types, for code that
// cannot be edited. Include it before that code. The standard does not promise that additions to
// namespace std work; they do with libstdc++ under GCC and Clang.

#include <errbound/number/c_spellings.hpp>
#include <errbound/number/functions.hpp>

namespace std {

// NOLINTBEGIN(misc-unused-using-decls): they are the interface
#define ERRBOUND_ROW(name, if_standard) if_standard(using errbound::number::name;)
ERRBOUND_FUNCTIONS(ERRBOUND_ROW)
ERRBOUND_INTEGRAL_FUNCTIONS(ERRBOUND_ROW)
ERRBOUND_PAIR_FUNCTIONS(ERRBOUND_ROW)
ERRBOUND_OTHER_FUNCTIONS(ERRBOUND_ROW)
#undef ERRBOUND_ROW
using errbound::number::abs;
using errbound::number::clamp;
using errbound::number::isfinite;
using errbound::number::isinf;
using errbound::number::isnan;
using errbound::number::max;
using errbound::number::min;
using errbound::number::signbit;
// These only say that they have no rule.
using errbound::number::fpclassify, errbound::number::isnormal;
using errbound::number::ilogb, errbound::number::logb, errbound::number::scalbln;
using errbound::number::nextafter, errbound::number::nexttoward, errbound::number::remquo;
// NOLINTEND(misc-unused-using-decls)

}  // namespace std
