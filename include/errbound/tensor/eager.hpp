#pragma once

// What a traced PyTorch or numpy function needs besides the public operations. Its tensors all have
// the format of the analysis, and their narrower formats are run-time data.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include <errbound/tensor/families.hpp>

namespace errbound::detail {

constexpr Target target_of(Format format) { return {format, false, Rounding::nearest}; }

template <NumberType T>
using EngineRules = Rules<typename T::Engine::Value>;

/// Values that the format holds. They must outlive the run.
template <NumberType T>
Tensor<T> input_in(Format format, tuned::Stored values, const Shape& shape) {
  return Tensor<T>::from(shape, [&] {
    if constexpr (TunedType<T>) {
      return tuned::input(Access::target<T>(), values, format);
    } else {
      if constexpr (RangedType<T>) {
        if (RangeRules::summarises(element_count(shape), false))
          return std::visit([&](auto all) { return summary_of_stored<T>(format, all); }, values);
      }
      return reading<T>([=](std::size_t i) {
        const double value = std::visit([i](auto all) { return double{all[i]}; }, values);
        const auto loaded = EngineRules<T>::input(target_of(format), value);
        return Access::make<T>(
            EngineRules<T>::convert(Access::target<T>(), target_of(format), loaded));
      });
    }
  });
}

/// x after a conversion to the format and back. As after any, the bound holds x itself too.
template <NumberType T>
T rounded_to(Format format, const T& x) {
  const auto there =
      EngineRules<T>::convert(target_of(format), Access::target<T>(), Access::state(x));
  return Access::make<T>(EngineRules<T>::convert(Access::target<T>(), target_of(format), there));
}

template <NumberType T>
Tensor<T> rounded_to(Format format, const Tensor<T>& all) {
  const auto tuned = [&](const auto& x) {
    return tuned::convert(Access::target<T>(), tuned::convert(target_of(format), x));
  };
  return each_of(
      tuned, [&](const auto& x) { return rounded_to(format, x); }, all);
}

/// x after more roundings to a narrower format, each at an unknown scale.
template <NumberType T>
Tensor<T> loosened_in(Format format, const Tensor<T>& all, std::uint64_t roundings) {
  const auto twin = [&](const auto& given) {
    const T x = completed(given);
    auto state = Access::state(x);
    if constexpr (BoundedType<T>) {
      state = RulesOf<T>::loosen(target_of(format), state, roundings, 0, 1);
    } else if constexpr (SampledType<T>) {
      state = SampleRules::loosen(target_of(format), state, roundings);
    } else {
      return x;
    }
    // The hull with x forgets that format, so that a conversion to it still counts.
    const T wider = Access::make<T>(state);
    return BoundedType<T> ? either(x, wider) : wider;
  };
  return each_of([&](const auto& x) { return tuned::loosened_in(format, x, roundings); }, twin,
                 all);
}

/// As for scalars, in alternatives.hpp.
template <NumberType T>
Tensor<T> loosened_each(const Tensor<T>& all, std::uint64_t roundings) {
  return each_of([&](const auto& x) { return tuned::loosened(x, roundings); },
                 [&](const auto& x) { return loosened(x, roundings); }, all);
}

template <NumberType T>
Tensor<T> narrowed_each(const Tensor<T>& all, Format format) {
  return each_of([&](const auto& x) { return tuned::cut(x, format); },
                 [&](const auto& x) { return narrowed(x, format); }, all);
}

/// What a conversion that really happens makes of a bound and of its reference. Nothing if it may
/// overflow or flush, or need not round to nearest.
ERRBOUND_API std::optional<Bound> quantised(Format format, const Bound& x);

/// x after a conversion that no kernel leaves out, since the result is defined by it.
template <NumberType T>
T quantised(Format format, const T& x) {
  if constexpr (RangedType<T>) return rounded_to(format, x);  // The real value has no roundings.
  const SavedEnvironment flags;  // Or the kernel would seem to compute in plain floats.
  const std::optional<Bound> own = quantised(format, x.bound());
  if (!own) return rounded_to(format, x);
  if constexpr (BoundedType<T>) {
    const auto exactly = [](double value) { return Access::input<T>(value); };
    return rounded_to(format,
                      either(exactly(own->reference), either(exactly(own->lo), exactly(own->hi))));
  } else {
    // The runs take both sides of a tie, as `rint` does.
    const double size = std::max(std::fabs(x.bound().reference), info(format).smallest_normal);
    const double gap = std::ldexp(info(format).epsilon, std::ilogb(size));
    return math::rint(x * Access::input<T>(1 / gap)) * Access::input<T>(gap);
  }
}

template <NumberType T>
Tensor<T> quantised(Format format, const Tensor<T>& all) {
  return each_of([&](const auto& x) { return tuned::quantised(x, format); },
                 [&](const auto& x) { return quantised(format, x); }, all);
}

/// So many roundings hold the error of `pow` on any argument. Nothing if no number does.
ERRBOUND_API std::optional<std::uint64_t> roundings_of_pow(Target target);

/// Libraries build these powers from products, a root and a reciprocal, and a kernel may call
/// `pow`.
///
/// Claim: the formula's bound holds the real power, so widening it by the limit of `pow` holds
/// both.
template <NumberType T>
Tensor<T> power(const Tensor<T>& x, double exponent) {
  std::optional<Tensor<T>> formula;
  const double size = std::fabs(exponent);
  // `pow` takes -infinity for +infinity, where the root is NaN. A finite limit is quicker.
  const T far = __builtin_huge_val();
  if (size == 0.5) formula = sqrt(where(x < -0x1p15, either(-far, far), x));
  if (size == 1) formula = x;
  if (size == 2) formula = x * x;
  if (size == 3) formula = x * x * x;
  if (!formula) return pow(x, T(exponent));
  if (exponent < 0) formula = 1 / *formula;
  const std::optional<std::uint64_t> roundings = roundings_of_pow(Access::target<T>());
  return roundings ? loosened_each(*formula, *roundings)
                   : equivalent(*formula, pow(x, T(exponent)));
}

/// The mean and the variance of each row, along a last axis of two, by any algorithm of the norms.
template <NumberType T>
Tensor<T> moments(const Tensor<T>& x) {
  const std::size_t length = x.shape().back();
  if (length == 0) refuse("moments", {x.shape()}, "has no elements along that axis");
  return Tensor<T>::from(appended(leading(x.shape(), 1), {2}), [&] {
    if constexpr (TunedType<T>) {
      return tuned::moments(x.source(), length, ambient_order<T>());
    } else {
      const bool covers_welford = is_any_algorithm<T>(Passes::two_or_online);
      std::vector<T> all;
      const auto add = [&](const auto& row) {
        const auto [mean, variance] = moments_of_row<T>(row, true, covers_welford);
        all.insert(all.end(), {mean, variance});
      };
      if constexpr (RangedType<T>) {
        if (has_summary(x)) {
          add(RangedRow<T>{{summary_of(x)}, length});
          return reading<T>([all](std::size_t i) { return one_of(all[i % 2], all[i % 2]); });
        }
      }
      for (std::size_t first = 0; first < x.size(); first += length) {
        const auto row = listed<T>(length, [&](std::size_t i) { return at(x, first + i); });
        add(as_row<T>(row));
      }
      return holding(std::move(all));
    }
  });
}

/// (x - mean) scale gamma + beta, where all but x are few numbers that broadcast.
///
/// Claim: in x a + (beta - mean a), x and the mean each meet a product, and each term may meet an
/// addition before they cancel. In any grouping the three factors meet two products, and a quotient
/// may stand for one. Those are roundings at an unknown scale.
template <NumberType T>
Tensor<T> normalised_by(const Tensor<T>& x, const Tensor<T>& mean, const Tensor<T>& scale,
                        const Optional<T>& gamma, const Optional<T>& beta) {
  const std::uint64_t folds = beta ? 2 : 1;
  const Tensor<T> y = (loosened_each(x, folds) - loosened_each(mean, folds)) *
                      loosened_each(gamma ? scale * *gamma : scale, 2);
  return beta ? y + loosened_each(*beta, 1) : y;
}

}  // namespace errbound::detail
