#include "rules/wide.hpp"

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdlib>

#include "rules/mpfr_scope.hpp"
#include "rules/pair_functions.hpp"

namespace errbound::detail {
namespace {

static_assert(std::same_as<mp_limb_t, std::uint64_t>, "errbound needs GMP's 64-bit limbs");

/// MPFR's kinds, in the order of Wide::Kind.
constexpr std::array<int, 4> kinds{MPFR_ZERO_KIND, MPFR_REGULAR_KIND, MPFR_INF_KIND, MPFR_NAN_KIND};

/// A Wide in the form that MPFR takes. At a lower precision it uses only the leading limbs.
class Mpfr {
 public:
  explicit Mpfr(const Wide& value, Precision precision = Precision::full) : wide_(value) {
    const auto bits = static_cast<std::size_t>(precision);
    const int kind = kinds[static_cast<std::size_t>(value.kind)];
    mpfr_custom_init_set(&number_, value.negative ? -kind : kind, value.exponent,
                         static_cast<mpfr_prec_t>(bits),
                         &wide_.limbs[wide_.limbs.size() - bits / GMP_NUMB_BITS]);
  }
  Mpfr(const Mpfr&) = delete;
  Mpfr& operator=(const Mpfr&) = delete;

  operator mpfr_ptr() { return &number_; }

  Wide value() const {
    Wide result = wide_;
    const int kind = mpfr_custom_get_kind(&number_);
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      if (kinds[i] == std::abs(kind)) result.kind = static_cast<Wide::Kind>(i);
    }
    result.negative = kind < 0;
    result.exponent = result.kind == Wide::Kind::regular ? mpfr_custom_get_exp(&number_) : 0;
    return result;
  }

 private:
  Wide wide_;
  __mpfr_struct number_{};
};

mpfr_rnd_t mode_of(Rounding rounding) {
  constexpr std::array modes{MPFR_RNDN, MPFR_RNDZ, MPFR_RNDU, MPFR_RNDD};
  return modes.at(static_cast<std::size_t>(rounding));
}

template <std::invocable<mpfr_ptr> Compute>
Wide computed(Compute compute) {
  const MpfrScope scope;
  Mpfr result{Wide{}};
  compute(result);
  return result.value();
}

/// `round_down` returns MPFR's ternary value.
template <std::invocable<mpfr_ptr> Compute>
Bracket bracketed(Precision precision, Compute round_down) {
  const MpfrScope scope;
  Mpfr result(Wide{}, precision);
  const bool exact = round_down(result) == 0;
  const Wide down = result.value();
  if (!exact) mpfr_nextabove(result);
  return {down, result.value()};
}

bool is_odd(const Wide& x) {
  for (const std::uint64_t limb : x.limbs) {
    if (limb != 0) return limb % 2 == 1;
  }
  return false;
}

}  // namespace

Wide::Wide(double value) {
  negative = std::signbit(value);
  if (value == 0) return;
  if (!std::isfinite(value)) {
    kind = std::isnan(value) ? Kind::nan : Kind::infinite;
    return;
  }
  int power = 0;
  limbs.back() = static_cast<std::uint64_t>(std::frexp(std::fabs(value), &power) * 0x1p64);
  exponent = power;
  kind = Kind::regular;
}

std::partial_ordering operator<=>(const Wide& a, const Wide& b) {
  if (a.kind == Wide::Kind::nan || b.kind == Wide::Kind::nan) {
    return std::partial_ordering::unordered;
  }
  return mpfr_cmp(Mpfr(a), Mpfr(b)) <=> 0;
}

Wide wide_sum(const Wide& a, const Wide& b, Rounding rounding) {
  return computed([&](mpfr_ptr result) { mpfr_add(result, Mpfr(a), Mpfr(b), mode_of(rounding)); });
}

Wide wide_product(const Wide& a, const Wide& b, Rounding rounding) {
  return computed([&](mpfr_ptr result) { mpfr_mul(result, Mpfr(a), Mpfr(b), mode_of(rounding)); });
}

Wide wide_quotient(const Wide& a, const Wide& b, Rounding rounding) {
  return computed([&](mpfr_ptr result) { mpfr_div(result, Mpfr(a), Mpfr(b), mode_of(rounding)); });
}

Wide integral(Unary operation, const Wide& x) {
  const auto to_integer = operation == Unary::floor   ? mpfr_floor
                          : operation == Unary::ceil  ? mpfr_ceil
                          : operation == Unary::trunc ? mpfr_trunc
                          : operation == Unary::rint  ? mpfr_roundeven
                                                      : mpfr_round;
  return computed([&](mpfr_ptr result) { to_integer(result, Mpfr(x)); });
}

Bracket bracket(MpfrRoutine routine, const Wide& x, Precision precision) {
  return bracketed(precision, [&](mpfr_ptr result) { return routine(result, Mpfr(x), MPFR_RNDD); });
}

Bracket bracket_outward(MpfrRoutine routine, const Wide& x, Precision precision) {
  const auto end = [&](mpfr_rnd_t mode) {
    const MpfrScope scope;
    Mpfr result(Wide{}, precision);
    routine(result, Mpfr(x), mode);
    return result.value();
  };
  return {end(MPFR_RNDD), end(MPFR_RNDU)};
}

Bracket bracket(Binary operation, const Wide& a, const Wide& b, Precision precision) {
  return bracketed(precision, [&](mpfr_ptr result) {
    return function_of(operation).exact(result, Mpfr(a), Mpfr(b), MPFR_RNDD);
  });
}

Bracket bracket_fma(const Wide& a, const Wide& b, const Wide& c) {
  return bracketed(Precision::beyond_double, [&](mpfr_ptr result) {
    return mpfr_fma(result, Mpfr(a), Mpfr(b), Mpfr(c), MPFR_RNDD);
  });
}

Nearest nearest(const Wide& x) {
  if (x.kind == Wide::Kind::nan) return {not_a_number, 0};
  const MpfrScope scope;
  const double value = mpfr_get_d(Mpfr(x), MPFR_RNDN);
  const std::partial_ordering side = x <=> Wide(value);
  return {value, static_cast<int>(std::is_gt(side)) - static_cast<int>(std::is_lt(side))};
}

Nearest nearest(const Bracket& x) {
  // The neighbour whose last bit is set is neither a double nor halfway between two, so it rounds
  // as the real number does (Boldo and Melquiond, rounding to odd).
  const bool down_is_regular = x.down.kind == Wide::Kind::regular;
  const bool use_down = x.up.kind != Wide::Kind::regular || (down_is_regular && is_odd(x.down));
  return nearest(use_down && down_is_regular ? x.down : x.up);
}

std::string decimal_text(const Wide& x) {
  const MpfrScope scope;
  std::array<char, 128> text{};
  mpfr_snprintf(text.data(), text.size(), "%.75Rg", static_cast<mpfr_ptr>(Mpfr(x)));
  return text.data();
}

}  // namespace errbound::detail
