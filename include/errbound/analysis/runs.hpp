#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include <errbound/analysis/analyze.hpp>
#include <errbound/number/sum.hpp>

namespace errbound {

/// The kernel's outputs in one number type. A single value has lo == hi.
struct Run {
  std::string name;
  std::vector<Output> outputs;
  bool undecided_branch = false;
};

/// One template in every number type, beside its proven bound.
struct Runs {
  Tolerance tolerance;
  /// float, double, mpfr, nearest, zero, up, down and interval.
  std::vector<Run> runs;
};

/// One table for each output.
ERRBOUND_API std::string to_string(const Runs& runs);
ERRBOUND_API std::ostream& operator<<(std::ostream& stream, const Runs& runs);

namespace detail {

/// A Session in which every number type carries out the declared order.
class ERRBOUND_API RunSession : Session {
 public:
  RunSession(const Arithmetic& arithmetic, Formats declared);
};

ERRBOUND_API Run to_run(std::string name, Evaluation evaluation);

template <FormatTag F, BoundEngine E, class Kernel, class... Args>
Runs runs_in(const Arithmetic& arithmetic, Formats declared, Kernel& kernel, const Args&... args) {
  Runs all{detail::prove_in<F, E>(arithmetic, declared, kernel, args...), {}};
  const auto run = [&]<Real T>(std::string_view name, T) {
    const RunSession session(arithmetic, declared);
    all.runs.push_back(
        to_run(std::string(name),
               detail::evaluate<T>({arithmetic.output, declared.compute}, kernel, args...)));
  };
  run("float", float{});
  run("double", double{});
  run("mpfr", number::Number<engine::Multiprecision, F>{});
  for (const Rounding direction :
       {Rounding::nearest, Rounding::zero, Rounding::up, Rounding::down}) {
    declared.direction = direction;
    run(name(direction), Rounded<F, Rounding::any>{});
  }
  run("interval", Interval<F>{});
  return all;
}

}  // namespace detail

/// Runs the kernel in float, double, MPFR, F's four rounding modes and intervals, and bounds it.
/// It takes the arguments of `analyze`.
template <StorageType F, BoundEngine E = Fast, class Kernel, class... Args>
Runs runs(const Arithmetic& arithmetic, Kernel&& kernel, const Args&... args) {
  return detail::runs_in<F, E>(arithmetic, {format_of<F>, format_of<F>}, kernel, args...);
}

}  // namespace errbound
