#pragma once

// Compiles a user's kernel in each number type, behind a function that the library can call.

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

#include <errbound/analysis/between.hpp>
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
  const Box* box = nullptr;     ///< In place of the reals, for a worst case.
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

/// An array of a worst case: its box, or else its given numbers.
template <Role R>
struct SuppliedArray {
  const Supplied& supplied;
};

template <RangedType T, Role R>
struct Binding<T, SuppliedArray<R>> {
  explicit Binding(const SuppliedArray<R>& given) {
    const Supplied& own = given.supplied;
    if constexpr (R == Role::tensor) {
      tensor = own.box != nullptr ? tensor_in_box<T>(*own.box, own.shape)
                                  : input_tensor<T>(argument_for<R>(own));
    } else {
      elements = own.box != nullptr ? elements_in<T>(*own.box) : convert_elements<T>(own.reals);
    }
  }
  decltype(auto) get() const {
    if constexpr (R == Role::tensor) {
      return (tensor);
    } else if constexpr (R == Role::array) {
      return std::span<const T>(elements);
    } else {
      return elements.data();
    }
  }
  Tensor<T> tensor;
  Scratch<T> elements;
};

/// The argument of `worst_case` that it stands for.
template <Role R>
decltype(auto) ranged_argument_for(const Supplied& supplied) {
  if constexpr (R == Role::array || R == Role::tensor || R == Role::pointer) {
    return SuppliedArray<R>{supplied};
  } else {
    return argument_for<R>(supplied);
  }
}

template <Role R>
using ArgumentFor = std::remove_cvref_t<decltype(argument_for<R>(std::declval<Supplied>()))>;

enum class EngineChoice : std::uint8_t { fast, precise };
/// `bound` is the proof and the typical band.
enum class Goal : std::uint8_t { bound, proof, all_runs, replay, worst_case };

struct Job {
  Arithmetic arithmetic;
  Formats formats{};
  EngineChoice engine = EngineChoice::fast;
  Goal goal = Goal::bound;
  /// For advice on the order.
  std::optional<Need> need{};
  Fault fault{};
  // For a worst case.
  std::span<const Box* const> boxes{};
  Search search{};
};

/// As much as the job's goal asks for.
struct Outcome : Runs {
  Replay replay{};
  WorstCase worst{};
};

template <class Kernel, class... Args>
Outcome find_worst_case(const Job& job, const Kernel& kernel, const Args&... args) {
  Outcome outcome;
  if constexpr (RunsIn<Ranged<Declared>, const Kernel, Args...>) {
    outcome.worst = detail::worst_case_in<Declared>(job.arithmetic, job.formats, job.search,
                                                    job.boxes, kernel, args...);
  } else {
    throw Error("a range needs a kernel that is a template on its number type");
  }
  return outcome;
}

/// The formats are run-time data, so that a kernel compiles once for each number type.
template <bool TriesBalls, class Kernel, class... Args>
Outcome reach_goal(const Job& job, const Kernel& kernel, const Args&... args) {
  Outcome outcome;
  const auto with = [&]<BoundEngine E>(E) {
    if (job.goal == Goal::all_runs) {
      outcome = {detail::runs_in<Declared, E>(job.arithmetic, job.formats, kernel, args...)};
    } else if (job.goal == Goal::proof) {
      outcome.tolerance =
          detail::prove_in<Declared, E, TriesBalls>(job.arithmetic, job.formats, kernel, args...);
    } else {
      outcome.tolerance = detail::analyze_for<Declared, E, TriesBalls>(
          job.need, job.arithmetic, job.formats, kernel, args...);
    }
  };
  if (job.goal == Goal::replay) {
    outcome.replay =
        detail::replay_in<Declared>(job.arithmetic, job.formats, job.fault, kernel, args...);
  } else if (job.engine == EngineChoice::fast) {
    with(Fast{});
  } else {
    with(Precise{});
  }
  return outcome;
}

template <class Kernel, Role... Roles>
class Compiled {
 public:
  explicit Compiled(Kernel kernel) : kernel_(std::make_shared<const Kernel>(std::move(kernel))) {}

  Outcome operator()(const Job& job, std::span<const Supplied> arguments) const {
    return call(job, arguments, std::make_index_sequence<sizeof...(Roles)>{});
  }

  static constexpr bool returns_result() {
    using T = Bounded<Declared>;
    if constexpr (RunsIn<T, const Kernel, ArgumentFor<Roles>...>) {
      return !std::is_void_v<
          std::invoke_result_t<const Kernel&, BoundAs<T, ArgumentFor<Roles>>...>>;
    } else {
      return false;  // `evaluate` says what is wrong.
    }
  }

 private:
  template <std::size_t... Places>
  Outcome call(const Job& job, [[maybe_unused]] std::span<const Supplied> arguments,
               std::index_sequence<Places...>) const {
    if (job.goal == Goal::worst_case) {
      return detail::find_worst_case(job, *kernel_,
                                     detail::ranged_argument_for<Roles>(arguments[Places])...);
    }
    return detail::reach_goal<true>(job, *kernel_,
                                    detail::argument_for<Roles>(arguments[Places])...);
  }

  std::shared_ptr<const Kernel> kernel_;
};

/// All that the subcommands know of a user's kernel.
struct Definition {
  std::string name;
  std::string summary;
  std::vector<Declaration> arguments;
  std::function<Outcome(const Job&, std::span<const Supplied>)> run;
  bool returns_result = false;
  std::optional<std::vector<DeclaredExtent>> returned{};
};

}  // namespace errbound::detail
