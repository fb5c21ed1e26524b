#pragma once

// Compiles a user's kernel in each number type, behind functions that the library can call.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <errbound/analysis/runs.hpp>
#include <errbound/analysis/subject.hpp>
#include <errbound/command_line/parameters.hpp>

namespace errbound::detail {

/// The value of one declared argument. Its role says which members count.
struct Supplied {
  std::string name;
  Shape shape{};
  std::vector<double> reals{};
  std::vector<std::int64_t> integers{};
  std::size_t count = 0;
  Format format = Format::f64;  ///< It holds the reals.
};

/// The argument of `analyze` that it stands for.
template <Role R>
decltype(auto) argument_for(const Supplied& supplied) {
  if constexpr (R == Role::array) {
    return std::span<const double>(supplied.reals);
  } else if constexpr (R == Role::tensor) {
    return Shaped<double>{supplied.reals, supplied.shape, supplied.format};
  } else if constexpr (R == Role::pointer) {
    return errbound::in(supplied.reals.data(), supplied.reals.size());
  } else if constexpr (R == Role::integers) {
    return std::span<const std::int64_t>(supplied.integers);
  } else if constexpr (R == Role::scalar) {
    return supplied.reals.front();
  } else if constexpr (R == Role::count) {
    return supplied.count;
  } else if constexpr (R == Role::steps) {
    return errbound::steps(supplied.count);
  } else {
    return errbound::out(element_count(supplied.shape)).named(supplied.name).shaped(supplied.shape);
  }
}

template <Role R>
using ArgumentFor = std::remove_cvref_t<decltype(argument_for<R>(std::declval<Supplied>()))>;

struct Job {
  Arithmetic arithmetic;
  Formats formats;
  std::optional<Need> need;
  Fault fault;
  std::span<const Supplied> arguments;
};

struct EngineRoutines {
  std::function<Tolerance(const Job&)> prove;
  std::function<Tolerance(const Job&)> analyze;
  std::function<Runs(const Job&)> runs;
};

struct Routines {
  EngineRoutines fast;
  EngineRoutines precise;
  std::function<Replay(const Job&)> replay;
  bool returns_result = false;
};

/// The formats are run-time data, so that the kernel compiles once for each number type.
template <class Kernel, Role... Roles>
class Compiled {
 public:
  explicit Compiled(Kernel kernel) : kernel_(std::make_shared<const Kernel>(std::move(kernel))) {}

  Routines routines() const {
    const auto replay = [](const Job& job, const auto&... all) {
      return detail::replay_in<Declared>(job.arithmetic, job.formats, job.fault, all...);
    };
    return {in_engine<Fast>(), in_engine<Precise>(), routine(replay), returns_result()};
  }

 private:
  static constexpr bool returns_result() {
    using T = Bounded<Declared>;
    if constexpr (RunsIn<T, const Kernel, ArgumentFor<Roles>...>) {
      return !std::is_void_v<
          std::invoke_result_t<const Kernel&, BoundAs<T, ArgumentFor<Roles>>...>>;
    } else {
      return false;  // `evaluate` says what is wrong.
    }
  }

  template <BoundEngine E>
  EngineRoutines in_engine() const {
    const auto prove = [](const Job& job, const auto&... all) {
      return detail::prove_in<Declared, E, true>(job.arithmetic, job.formats, all...);
    };
    const auto analyze = [](const Job& job, const auto&... all) {
      return detail::analyze_for<Declared, E, true>(job.need, job.arithmetic, job.formats, all...);
    };
    const auto runs = [](const Job& job, const auto&... all) {
      return detail::runs_in<Declared, E>(job.arithmetic, job.formats, all...);
    };
    return {routine(prove), routine(analyze), routine(runs)};
  }

  /// The analysis gets the job, the kernel and its arguments.
  template <std::invocable<const Job&, const Kernel&, const ArgumentFor<Roles>&...> Analysis>
  auto routine(Analysis analysis) const {
    return [analysis, kernel = kernel_](const Job& job) {
      return call(analysis, job, *kernel, std::make_index_sequence<sizeof...(Roles)>{});
    };
  }

  template <class Analysis, std::size_t... Places>
  static auto call(const Analysis& analysis, const Job& job, const Kernel& kernel,
                   std::index_sequence<Places...>) {
    return analysis(job, kernel, detail::argument_for<Roles>(job.arguments[Places])...);
  }

  std::shared_ptr<const Kernel> kernel_;
};

/// All that the subcommands know of a user's kernel.
struct Definition {
  std::string name;
  std::string summary;
  std::vector<Declaration> arguments;
  Routines routines;
  std::optional<std::vector<DeclaredExtent>> returned{};
};

}  // namespace errbound::detail
