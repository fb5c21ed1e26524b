#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

/// The math functions of one argument, as X(name, if_standard). `if_standard(code)` is that code
/// if <cmath> has the function, and nothing otherwise. Each also has a row in
/// src/rules/functions.cpp, and one of limits in src/arithmetic/profile.cpp.
#define ERRBOUND_FUNCTIONS(X)     \
  X(sqrt, ERRBOUND_STANDARD)      \
  X(rsqrt, ERRBOUND_NOT_STANDARD) \
  X(exp, ERRBOUND_STANDARD)       \
  X(exp2, ERRBOUND_STANDARD)      \
  X(expm1, ERRBOUND_STANDARD)     \
  X(log, ERRBOUND_STANDARD)       \
  X(log2, ERRBOUND_STANDARD)      \
  X(log1p, ERRBOUND_STANDARD)     \
  X(sin, ERRBOUND_STANDARD)       \
  X(cos, ERRBOUND_STANDARD)       \
  X(tanh, ERRBOUND_STANDARD)      \
  X(erf, ERRBOUND_STANDARD)       \
  X(erfc, ERRBOUND_STANDARD)      \
  X(log10, ERRBOUND_STANDARD)     \
  X(tan, ERRBOUND_STANDARD)       \
  X(asin, ERRBOUND_STANDARD)      \
  X(acos, ERRBOUND_STANDARD)      \
  X(atan, ERRBOUND_STANDARD)      \
  X(sinh, ERRBOUND_STANDARD)      \
  X(cosh, ERRBOUND_STANDARD)      \
  X(asinh, ERRBOUND_STANDARD)     \
  X(acosh, ERRBOUND_STANDARD)     \
  X(atanh, ERRBOUND_STANDARD)     \
  X(cbrt, ERRBOUND_STANDARD)      \
  X(lgamma, ERRBOUND_STANDARD)    \
  X(tgamma, ERRBOUND_STANDARD)    \
  ERRBOUND_EXTRA_FUNCTIONS(X)

/// Those of OpenCL and CUDA that plain_extras.hpp has for the host.
#define ERRBOUND_EXTRA_FUNCTIONS(X) \
  X(exp10, ERRBOUND_NOT_STANDARD)   \
  X(sinpi, ERRBOUND_NOT_STANDARD)   \
  X(cospi, ERRBOUND_NOT_STANDARD)   \
  X(erfinv, ERRBOUND_NOT_STANDARD)  \
  X(erfcinv, ERRBOUND_NOT_STANDARD) \
  X(erfcx, ERRBOUND_NOT_STANDARD)   \
  X(normcdf, ERRBOUND_NOT_STANDARD)

/// Those of two numbers. Each has a row in src/rules/pair_functions.cpp.
#define ERRBOUND_PAIR_FUNCTIONS(X) \
  X(pow, ERRBOUND_STANDARD)        \
  X(atan2, ERRBOUND_STANDARD)      \
  X(hypot, ERRBOUND_STANDARD)      \
  X(fmod, ERRBOUND_STANDARD)       \
  X(remainder, ERRBOUND_STANDARD)  \
  X(copysign, ERRBOUND_STANDARD)

/// Those that round to a whole number, and so need no limit.
#define ERRBOUND_INTEGRAL_FUNCTIONS(X) \
  X(floor, ERRBOUND_STANDARD)          \
  X(ceil, ERRBOUND_STANDARD)           \
  X(trunc, ERRBOUND_STANDARD)          \
  X(rint, ERRBOUND_STANDARD)           \
  X(round, ERRBOUND_STANDARD)

/// The other names of <cmath> that have a spelling with an f.
#define ERRBOUND_OTHER_FUNCTIONS(X) \
  X(fabs, ERRBOUND_STANDARD)        \
  X(fma, ERRBOUND_STANDARD)         \
  X(fmax, ERRBOUND_STANDARD)        \
  X(fmin, ERRBOUND_STANDARD)        \
  X(fdim, ERRBOUND_STANDARD)        \
  X(nearbyint, ERRBOUND_STANDARD)   \
  X(ldexp, ERRBOUND_STANDARD)       \
  X(scalbn, ERRBOUND_STANDARD)      \
  X(frexp, ERRBOUND_STANDARD)       \
  X(modf, ERRBOUND_STANDARD)        \
  X(lround, ERRBOUND_STANDARD)      \
  X(llround, ERRBOUND_STANDARD)     \
  X(lrint, ERRBOUND_STANDARD)       \
  X(llrint, ERRBOUND_STANDARD)

#define ERRBOUND_STANDARD(...) __VA_ARGS__
#define ERRBOUND_NOT_STANDARD(...)

namespace errbound {

/// The operations whose accuracy depends on the platform.
/// Addition, subtraction and multiplication are correctly rounded on all of them.
#define ERRBOUND_ROW(name, ...) name,
enum class Operation : std::uint8_t {
  divide,
  reciprocal,
  ERRBOUND_FUNCTIONS(ERRBOUND_ROW) pow,
  atan2,
  hypot,
  fmod
};
#undef ERRBOUND_ROW

namespace detail {
#define ERRBOUND_ROW(name, ...) Operation::name,
inline constexpr std::array math_functions{ERRBOUND_FUNCTIONS(ERRBOUND_ROW)};
#undef ERRBOUND_ROW

#define ERRBOUND_ROW(name, ...) #name,
inline constexpr std::array<std::string_view, math_functions.size() + 6> operation_names{
    "divide", "reciprocal", ERRBOUND_FUNCTIONS(ERRBOUND_ROW) "pow", "atan2", "hypot", "fmod"};
#undef ERRBOUND_ROW
}  // namespace detail

/// Every operation, in the order of the enumeration.
inline constexpr auto operations = [] {
  std::array<Operation, detail::operation_names.size()> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Operation>(i);
  return all;
}();

constexpr std::string_view name(Operation operation) {
  return detail::operation_names[static_cast<std::size_t>(operation)];
}

}  // namespace errbound
