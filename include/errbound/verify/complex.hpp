#pragma once

// Lets std::complex be an input, an output or a result: its real part, then its imaginary part.

#include <array>
#include <complex>

#include <errbound/verify/scalars.hpp>

template <class T>
struct errbound::Scalars<std::complex<T>> {
  template <class U>
  using With = std::complex<U>;
  static std::array<T, 2> split(const std::complex<T>& z) { return {z.real(), z.imag()}; }
  static std::complex<T> join(const std::array<T, 2>& parts) { return {parts[0], parts[1]}; }
};
