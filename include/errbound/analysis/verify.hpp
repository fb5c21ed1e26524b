#pragma once

#include <concepts>
#include <span>
#include <utility>
#include <vector>

#include <errbound/analysis/analyze.hpp>
#include <errbound/verify/check.hpp>

namespace errbound {

/// What `verify` holds a result to. It is written as an Arithmetic is, with or without a Need.
struct Criteria {
  Criteria() = default;
  Criteria(Profile profile) : arithmetic(std::move(profile)) {}
  Criteria(Profile profile, Order order, Need needed = {})
      : arithmetic(std::move(profile), order), need(needed) {}
  Criteria(Arithmetic declared, Need needed = {}) : arithmetic(std::move(declared)), need(needed) {}

  Arithmetic arithmetic;
  Need need;
};

namespace detail {

template <class A>
void add_result(std::vector<Result>&, const A&) {}

template <Writable S>
void add_result(std::vector<Result>& results, const Out<S>& output) {
  static_assert(Data<S>, "errbound: verify reads each result from its buffer: use out(p, n)");
  if constexpr (Data<S>) results.emplace_back(checked_span(output.result(), output.size(), "out"));
}

template <StorageType F, class A>
void add_result(std::vector<Result>& results, const As<F, A>& wrapped) {
  add_result(results, wrapped.argument);
}

}  // namespace detail

/// `analyze` and `check` in one call, for a kernel that returns its result.
template <StorageType F, BoundEngine E = Fast, class Kernel, class... Args>
Report verify(const Criteria& criteria, const Result& result, Kernel&& kernel,
              const Args&... args) {
  std::vector<Result> results{result};
  (detail::add_result(results, args), ...);
  return check(analyze<F, E>(criteria.arithmetic, kernel, args...),
               std::span<const Result>(results), criteria.need);
}

/// The same for a void kernel. The results are what the `out` and `inout` buffers hold now.
template <StorageType F, BoundEngine E = Fast, class Kernel, class... Args>
requires(!std::convertible_to<Kernel, Result>) Report
    verify(const Criteria& criteria, Kernel&& kernel, const Args&... args) {
  std::vector<Result> results;
  (detail::add_result(results, args), ...);
  return check(analyze<F, E>(criteria.arithmetic, kernel, args...),
               std::span<const Result>(results), criteria.need);
}

}  // namespace errbound
