#pragma once

// Fourier transforms, by any fast algorithm. A complex tensor has a last axis of two: the real and
// the imaginary part.

#include <cstddef>
#include <cstdint>
#include <optional>

#include <errbound/tensor/estimates.hpp>

namespace errbound {

/// As numpy's `norm`: the direction that is divided by the length, or both by its root. `none` is
/// that of FFTW and cuFFT.
enum class FftNorm : std::uint8_t { backward, ortho, forward, none };

struct Fft {
  detail::AnyInteger axes = 1;  ///< So many of the last ones, from 1 to 3.
  FftNorm norm = FftNorm::backward;
  /// Of the last axis that `irfft` gives. By default it is even.
  std::optional<std::int64_t> length{};
  /// The most by which a twiddle factor errs, in gaps above 1.
  double twiddles = 8;
};

namespace detail {

struct Transform {
  Fft options;
  bool is_inverse = false;
  bool is_real = false;  ///< The input of a forward transform is, and the result of an inverse one.
};

/// Throws Error if the shape or an option does not fit.
ERRBOUND_API Shape shape_after(const Transform& transform, const Shape& shape);
ERRBOUND_API Estimates fourier(Target target, const Transform& transform, const Shape& shape,
                               const Estimates& x);

template <Real T>
Tensor<T> fourier(const Tensor<T>& x, const Transform& transform) {
  const Shape shape = shape_after(transform, x.shape());
  return tensor_of<T>(fourier(target_in<T>(), transform, x.shape(), estimates_of(x)), shape);
}

/// For inputs of these sizes.
ERRBOUND_API RangeRules::Sizes fourier(Target target, const Transform& transform,
                                       const Shape& shape, RangeRules::Sizes x);

template <Real T>
requires RangedType<T> Tensor<T> fourier(const Tensor<T>& x, const Transform& transform) {
  return Tensor<T>::from(shape_after(transform, x.shape()), [&] {
    return summary(by_rule<T>(RangeRules::estimate,
                              fourier(target_in<T>(), transform, x.shape(), sizes_of(x))));
  });
}

}  // namespace detail

template <Real T>
Tensor<T> fft(const Tensor<T>& z, const Fft& options = {}) {
  return detail::fourier(z, {options});
}

template <Real T>
Tensor<T> ifft(const Tensor<T>& z, const Fft& options = {}) {
  return detail::fourier(z, {options, true});
}

/// Of a real tensor. Its last axis of n leaves n / 2 + 1 complex numbers.
template <Real T>
Tensor<T> rfft(const Tensor<T>& x, const Fft& options = {}) {
  return detail::fourier(x, {options, false, true});
}

template <Real T>
Tensor<T> irfft(const Tensor<T>& z, const Fft& options = {}) {
  return detail::fourier(z, {options, true, true});
}

}  // namespace errbound
