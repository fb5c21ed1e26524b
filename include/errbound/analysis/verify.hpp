#pragma once

#include <concepts>
#include <span>
#include <utility>
#include <vector>

#include <errbound/analysis/subject.hpp>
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

/// Adds the explanations that fit a `fail` or a `suspect`, by running the kernel again.
ERRBOUND_API void add_causes(Report& report, const Subject& subject, const Tolerance& tolerance,
                             std::span<const Result> results);

template <StorageType F, BoundEngine E, class Kernel, class... Args>
Report verify_all(const Criteria& criteria, std::vector<Result> results, Kernel& kernel,
                  const Args&... args) {
  (detail::add_result(results, args), ...);
  const Subject subject = detail::subject_of<F, E>(criteria.arithmetic, kernel, args...);
  const Tolerance tolerance = detail::analyze_for<F, E>(criteria.need, criteria.arithmetic,
                                                        subject.formats, kernel, args...);
  Report report = check(tolerance, std::span<const Result>(results), criteria.need);
  add_causes(report, subject, tolerance, results);
  return report;
}

}  // namespace detail

/// `analyze` and `check` in one call, for a kernel that returns its result. On `fail` or `suspect`
/// it also replays the kernel with faults planted in it, and names those that fit.
template <StorageType F, BoundEngine E = Fast, class Kernel, class... Args>
Report verify(const Criteria& criteria, const Result& result, Kernel&& kernel,
              const Args&... args) {
  return detail::verify_all<F, E>(criteria, {result}, kernel, args...);
}

/// The same for a void kernel. The results are what the `out` and `inout` buffers hold now.
template <StorageType F, BoundEngine E = Fast, class Kernel, class... Args>
requires(!std::convertible_to<Kernel, Result>) Report
    verify(const Criteria& criteria, Kernel&& kernel, const Args&... args) {
  return detail::verify_all<F, E>(criteria, {}, kernel, args...);
}

}  // namespace errbound
