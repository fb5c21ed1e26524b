#pragma once

// The way to an operation whose bound comes from a theorem about all of it, and not from its steps.
// The library computes such an operation once, in one form for every number type.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <errbound/tensor/elementwise.hpp>

namespace errbound::detail {

/// How far a value lies from its centre.
struct Spread {
  // Proven, for every allowed execution. If they are infinite it may be anything, or NaN.
  double below = 0;
  double above = 0;
  // Statistical, as in the moments of a tuned tensor.
  double deviation = 0;
  double bias = 0;
};

/// The elements of a tensor.
struct Estimates {
  std::vector<double> centres{};  ///< The real-number results.
  std::vector<Spread> spreads{};  ///< None if all are exact and finite.
  std::size_t sharing = 1;        ///< So many elements in a row have one spread.
  std::uint32_t flags = 0;        ///< Why some may be anything.

  Spread spread(std::size_t i) const { return spreads.empty() ? Spread() : spreads[i / sharing]; }
};

/// Simulated runs have bands, and no proven ends.
ERRBOUND_API Estimates estimates_from(std::span<const Bound> bounds, std::span<const Band> bands);
ERRBOUND_API Bound bound_at(const Estimates& all, std::size_t i);
ERRBOUND_API State<Sample> sample_at(Target target, const Estimates& all, std::size_t i);
ERRBOUND_API std::uint32_t flags_at(const Estimates& all, std::size_t i);
/// Balls leave the analysis to sets. Affine forms refuse it.
ERRBOUND_API void decline_estimates(bool in_balls);

namespace tuned {
ERRBOUND_API Estimates estimates(const Handle& x);
ERRBOUND_API Handle estimated(Target target, Estimates all);
}  // namespace tuned

template <Real T>
constexpr Target target_in() {
  if constexpr (NumberType<T>) {
    return Access::target<T>();
  } else {
    return {format_of<T>, false, Rounding::nearest};
  }
}

template <RangedType T>
RangeRules::Sizes sizes_of(const Tensor<T>& x) {
  return RangeRules::sizes_of(target_in<T>(), Access::state(any_of(x)));
}

/// x, whose every element may err by so much more. A witness runs x as it stands.
template <RangedType T>
Tensor<T> widened(const Tensor<T>& x, double error) {
  const auto one = [&](const T& own) {
    const T more = by_rule<T>(RangeRules::estimate, RangeRules::Sizes{0, error});
    return by_rule<T>(RangeRules::proven_by, own, completed(own) + more);
  };
  return each_of(nullptr, one, x);
}

template <Real T>
Estimates estimates_of(const Tensor<T>& x) {
  if (x.size() == 0) return {};
  if constexpr (TunedType<T>) {
    return tuned::estimates(x.source());
  } else {
    static_assert(!RangedType<T>, "a range has no centres");
    const SavedEnvironment flags;  // Or the kernel would seem to compute in plain floats.
    std::vector<Bound> bounds;
    std::vector<Band> bands;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const T element = at(x, i);
      if constexpr (NumberType<T>) {
        bounds.push_back(element.bound());
      } else {
        const auto value = static_cast<double>(element);
        bounds.push_back({value, value, value});
      }
      if constexpr (SampledType<T>) {
        PerRun squares{};
        bands.push_back(
            SampleRules::store(target_in<T>(), Format::f64, Access::state(element), squares));
      }
    }
    return estimates_from(bounds, bands);
  }
}

template <NumberType T>
T estimated(const Estimates& all, std::size_t i) {
  using Engine = typename T::Engine;
  using Own = Rules<typename Engine::Value>;
  if constexpr (SampledType<T>) {
    return Access::make<T>(sample_at(target_in<T>(), all, i));
  } else if constexpr (BoundEngine<Engine>) {
    constexpr Target wide{Format::f64, false, Rounding::nearest};
    const Bound bound = bound_at(all, i);
    auto set = Own::input(wide, bound.reference);
    for (const double end : {bound.lo, bound.hi}) {
      set = Own::select(wide, Condition(true, true, true), set, Own::input(wide, end));
    }
    set.value.hole_from = set.value.hole_to = 0;
    set.value.terms.flags = flags_at(all, i);
    return Access::make<T>(Own::convert(target_in<T>(), wide, set));
  } else if constexpr (BoundedType<T>) {
    decline_estimates(std::same_as<Engine, engine::Balls>);
    return T(0);
  } else if constexpr (std::same_as<Engine, engine::Intervals>) {
    const Bound bound = bound_at(all, i);
    return T(bound.lo, bound.hi);
  } else {
    return Access::input<T>(all.centres[i]);
  }
}

/// A type that really computes gets the centres, rounded.
template <Real T>
Tensor<T> tensor_of(Estimates all, const Shape& shape) {
  return Tensor<T>::from(shape, [&] {
    if constexpr (TunedType<T>) {
      return tuned::estimated(target_in<T>(), std::move(all));
    } else {
      return computed<T>(all.centres.size(), [&](std::size_t i) {
        if constexpr (NumberType<T>) {
          return estimated<T>(all, i);
        } else {
          return static_cast<T>(all.centres[i]);
        }
      });
    }
  });
}

}  // namespace errbound::detail
