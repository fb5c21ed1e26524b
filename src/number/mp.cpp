// Mp: the real-number result, to 256 bits.

#include "number/forward.hpp"

namespace errbound::detail {
namespace {

class MpCalculator : public PointCalculator<Wide> {
 public:
  explicit MpCalculator(Target target) : format_(Context(target).format()) {}

  /// The reference uses the rounded constant.
  Wide constant(Nearest written) const { return round_to(format_, written, Rounding::nearest); }
  static Wide input(double stored) { return stored; }
  static Wide convert(const MpCalculator&, const Wide& x) { return x; }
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

}  // namespace

template <>
struct CalculatorOf<Wide> {
  using type = MpCalculator;
};
template struct Rules<Wide>;

}  // namespace errbound::detail
