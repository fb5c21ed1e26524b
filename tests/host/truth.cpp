#include "truth.hpp"

#include <algorithm>
#include <cstddef>
#include <initializer_list>

#include <mpfr.h>

namespace host {
namespace {

/// With 512 bits, the sums and products here are exact, and the rest is far finer than a double.
class Big {
 public:
  Big(double value) {
    mpfr_init2(value_, 512);
    mpfr_set_d(value_, value, MPFR_RNDN);
  }
  Big(const Big& other) : Big(0) { *this = other; }
  Big& operator=(const Big& other) {
    if (this != &other) mpfr_set(value_, other.value_, MPFR_RNDN);
    return *this;
  }
  ~Big() { mpfr_clear(value_); }

  Big through(int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t)) const {
    Big result = 0;
    function(result.value_, value_, MPFR_RNDN);
    return result;
  }
  Big operator+(const Big& other) const { return with(mpfr_add, other); }
  Big operator*(const Big& other) const { return with(mpfr_mul, other); }
  Big operator/(const Big& other) const { return with(mpfr_div, other); }

  operator Truth() const { return {mpfr_get_d(value_, MPFR_RNDD), mpfr_get_d(value_, MPFR_RNDU)}; }

 private:
  Big with(int (*operation)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t),
           const Big& other) const {
    Big result = 0;
    operation(result.value_, value_, other.value_, MPFR_RNDN);
    return result;
  }

  mpfr_t value_;
};

}  // namespace

std::vector<Truth> kernel_truth(const Inputs& inputs) {
  const auto& [x, y, tiny] = inputs;
  Big dot = 0;
  Big strided_dot = 0;
  Big exponentials = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    dot = dot + Big(x[i]) * y[i];
    if (i < x.size() / 2) strided_dot = strided_dot + Big(x[2 * i]) * y[i];
    exponentials = exponentials + Big(x[i]).through(mpfr_exp);
  }
  const Big chosen = x[0] < y[0] ? Big(x[0]).through(mpfr_abs).through(mpfr_sqrt) : Big(1) + -x[0];
  return {dot,
          strided_dot,
          exponentials,
          chosen / (Big(2) + y[1]),
          Big(x[1]) * y[2] + 0.1F,  // The inputs stay clear of the kernel's limit.
          Big(y[2]).through(mpfr_log) * (x[3] > 0 ? 1 : -1) + Big(y[3]).through(mpfr_rec_sqrt),
          Big(tiny) * y[0]};
}

std::vector<Truth> reductions_truth(const Inputs& inputs) {
  Big total = 0;
  Big product = 1;
  for (const float value : inputs.y) {
    total = total + value;
    product = product * value;
  }
  const auto [least, most] = std::minmax_element(inputs.y.begin(), inputs.y.end());
  return {total, product, Big(*least), Big(*most)};
}

std::vector<Truth> enclosures_truth() {
  return {
      {0x1.0666666666666p+2, 0x1.0666666666667p+2},  // 41 * 0.1
      {0x1.0666666666666p+2, 0x1.0666666666667p+2},  // -((-41) * 0.1)
      {0x1.670fbec44daa5p-1, 0x1.670fbec44daa6p-1},  // cos(0.79358805865013693)
      {0x1.6a09e667f3bccp+0, 0x1.bb67ae8584cabp+0},  // sqrt([2, 3])
      {0x1.5555555555555p-2, 0x1.5555555555556p-2},  // 1 / 3
      {1, 1 + 0x1p-52},                              // 1 + 1e-17
      {2024 * 0x1p-1074, 2025 * 0x1p-1074},          // 1e-160 squared
      {0x1p-1074, 0x2p-1074},                        // half of a subnormal operand
  };
}

}  // namespace host
