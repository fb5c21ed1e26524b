// Rounded: a format in software.

#include <array>
#include <cmath>

#include "number/forward.hpp"

namespace errbound::detail {

template <>
class Calculator<double> : public PointCalculator<double> {
 public:
  explicit Calculator(Target target) : context_(target) {}

  double constant(Nearest written) const { return round(written); }
  double input(double stored) const { return round(nearest(stored)); }
  double convert(const Calculator&, double x) const { return input(x); }

  double apply(Unary operation, double x) const {
    constexpr std::array as_rint{Unary::rint, Unary::trunc, Unary::ceil, Unary::floor};
    if (operation == Unary::rint)
      operation = as_rint.at(static_cast<std::size_t>(context_.direction));
    if (!is_store(operation)) return apply_to_point(operation, x);
    return round(nearest(round(nearest(x), context_.memory(operation))));
  }

  double apply(Operation operation, double x) const {
    if (operation == Operation::sqrt) return round(nearest_sqrt(x));
    return round(nearest(bracket(operation, x, Precision::beyond_double)));
  }

  double apply(Binary operation, double a, double b) const {
    switch (operation) {
      case Binary::add:
        return add(a, b);
      case Binary::subtract:
        return add(a, -b);
      case Binary::multiply:
        return round(nearest_product(cut(a), cut(b)));
      case Binary::divide:
        return round(nearest_quotient(a, b));
      case Binary::min:
      case Binary::max:
        return choose(operation, a, b);
      case Binary::copysign:
        return std::copysign(a, b);  // MPFR's NaN has no sign.
      default:
        return round(nearest(bracket(operation, a, b, Precision::beyond_double)));
    }
  }

  double fma(double a, double b, double c) const {
    a = cut(a);
    b = cut(b);
    const Nearest result = nearest(bracket_fma(a, b, c));
    // An exact zero has an exact product, and takes its sign from the addition.
    return result.value == 0 && result.side == 0 ? add(a * b, c) : round(result);
  }

 private:
  double round(Nearest x) const { return round(x, context_.format()); }

  /// Saturates only under a profile that always does.
  double round(Nearest x, Format format) const {
    const double result = round_to(format, x, context_.direction);
    if (std::isnan(result) && info(format).specials == Specials::none) return info(format).largest;
    if (!std::isinf(result)) return result;
    if (context_.setting[format].overflow == Overflow::saturate) {
      return std::copysign(info(format).largest, result);
    }
    return info(format).has_infinity ? result : not_a_number;
  }

  double cut(double factor) const {
    return context_.setting.operand ? round(nearest(factor), context_.operand()) : factor;
  }

  double add(double a, double b) const {
    // Only when rounding down is x - x a negative zero.
    if (a == -b && std::isfinite(a) && context_.direction == Rounding::down) return -(-a + -b);
    return round(nearest_sum(a, b));
  }

  Context context_;
};

template struct Rules<double>;

}  // namespace errbound::detail
