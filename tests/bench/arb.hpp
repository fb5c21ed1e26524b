#pragma once

// Arb has no C++ interface.

#include <arb.h>

namespace errbound::bench {

class Arb {
 public:
  Arb() { arb_init(&value_); }
  Arb(double x) : Arb() { arb_set_d(&value_, x); }
  Arb(const Arb& x) : Arb() { arb_set(&value_, &x.value_); }
  Arb(Arb&& x) noexcept : Arb() { arb_swap(&value_, &x.value_); }
  Arb& operator=(Arb x) {
    arb_swap(&value_, &x.value_);
    return *this;
  }
  ~Arb() { arb_clear(&value_); }

  Arb& operator+=(const Arb& x) {
    arb_add(&value_, &value_, &x.value_, bits);
    return *this;
  }
  friend Arb operator+(const Arb& a, const Arb& b) { return result_of(arb_add, a, b); }
  friend Arb operator-(const Arb& a, const Arb& b) { return result_of(arb_sub, a, b); }
  friend Arb operator*(const Arb& a, const Arb& b) { return result_of(arb_mul, a, b); }
  friend Arb operator/(const Arb& a, const Arb& b) { return result_of(arb_div, a, b); }
  friend bool operator>(const Arb& a, const Arb& b) { return arb_gt(&a.value_, &b.value_) != 0; }
  friend Arb exp(const Arb& x) { return result_of(arb_exp, x); }
  friend Arb tanh(const Arb& x) { return result_of(arb_tanh, x); }
  friend Arb rsqrt(const Arb& x) { return result_of(arb_rsqrt, x); }

 private:
  static constexpr slong bits = 53;

  static Arb result_of(const auto& function, const auto&... operands) {
    Arb result;
    function(&result.value_, &operands.value_..., bits);
    return result;
  }

  arb_struct value_{};
};

}  // namespace errbound::bench
