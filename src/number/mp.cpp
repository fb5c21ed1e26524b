// Mp: the real-number result, to 256 bits.

#include "number/forward.hpp"

namespace errbound::detail {

template <>
class Calculator<Wide> : public PointCalculator<Wide> {
 public:
  explicit Calculator(Target target) : format_(Context(target).format()) {}

  /// The reference uses the rounded constant.
  Wide constant(Nearest written) const { return round_to(format_, written, Rounding::nearest); }
  static Wide input(double stored) { return stored; }
  static Wide convert(const Calculator&, const Wide& x) { return x; }
  static Wide apply(Unary operation, const Wide& x) { return apply_to_point(operation, x); }
  static Wide apply(Operation operation, const Wide& x) { return real_function(operation, x); }
  static Wide apply(Binary operation, const Wide& a, const Wide& b) {
    return apply_to_points(operation, a, b);
  }
  static Wide fma(const Wide& a, const Wide& b, const Wide& c) { return a * b + c; }
  static std::string text(const Wide& x) { return decimal_text(x); }

 private:
  Format format_;
};

template struct Rules<Wide>;

}  // namespace errbound::detail
