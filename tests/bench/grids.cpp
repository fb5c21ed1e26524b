// `stencil` and `heat`.

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>
#include <boost/numeric/interval.hpp>

#include "bench/bench.hpp"
#include "bench/grid_loops.hpp"
#include "bulk/analysis.hpp"
#include "support/samples.hpp"

namespace errbound::bench {
namespace {

constexpr std::size_t width = 1024;
constexpr std::size_t steps = 100;

using Protected = boost::numeric::interval<double>;
using Interval = boost::numeric::interval_lib::unprotect<Protected>::type;

/// The peers' two copies of a state. Only the start is set again in each run.
template <std::copyable T>
class Copies {
 public:
  explicit Copies(const std::vector<double>& start)
      : start_(start), state_(start.begin(), start.end()), next_(state_) {}

  template <std::invocable<const T*, T*> Step>
  void run(const Step& step) {
    std::copy(start_.begin(), start_.end(), state_.begin());
    for (std::size_t i = 0; i < steps; ++i) {
      step(state_.data(), next_.data());
      std::swap(state_, next_);
    }
    keep(state_);
  }

 private:
  const std::vector<double>& start_;
  std::vector<T> state_;
  std::vector<T> next_;
};

/// Each thread sets the rounding mode once for all its cells.
template <std::invocable<std::size_t> Cell>
void for_inner_cells(std::size_t height, const Cell& cell) {
#pragma omp parallel
  {
    const Protected::traits_type::rounding upward;
#pragma omp for schedule(static)
    for (std::size_t row = 1; row < height - 1; ++row) {
      for (std::size_t i = row * width + 1; i + 1 < (row + 1) * width; ++i) cell(i);
    }
  }
}

void stencil_step_in_intervals(const Interval* from, Interval* to, std::size_t height) {
  for_inner_cells(height, [=](std::size_t i) {
    to[i] = five_weights[0] * from[i - width] + five_weights[1] * from[i - 1] +
            five_weights[2] * from[i] + five_weights[3] * from[i + 1] +
            five_weights[4] * from[i + width];
  });
}

void heat_step_in_intervals(const Interval* from, Interval* to, const std::uint8_t* flags,
                            std::size_t height) {
  constexpr double outer = heat_alpha * heat_dt;
  constexpr double inner = 1 - outer / 4;
  for_inner_cells(height, [=](std::size_t i) {
    if (flags[i] != 0) return;
    Interval weight = inner;
    Interval total = inner * from[i];
    for (const std::size_t other : {i - width, i + width, i - 1, i + 1}) {
      if (flags[other] == 2) continue;
      weight += outer;
      total += outer * from[other];
    }
    to[i] = min(max(total / weight, 0.0), 1.0);
  });
}

Contender contender(const std::string& name, test::Analysis& analysis, cli::Goal goal) {
  return {name, [&analysis, goal] {
            const cli::Outcome outcome = analysis.run({}, goal, cli::BulkUse::when_large);
            if (!outcome.in_bulk) throw std::logic_error("the bulk path declined");
            keep(outcome);
          }};
}

void compare_all(const Bench& bench, const std::string& work, test::Analysis single,
                 test::Analysis wide, const std::function<void()>& in_double,
                 const std::function<void()>& in_intervals) {
  const Contender proof = contender("proof", single, cli::Goal::proof);
  bench.compare(work, proof,
                {{{"vectorised double", in_double}, Target::at_most(5)},
                 {{"unprotected Boost.Interval", in_intervals}, Target::faster_by(3)}});
  bench.compare(work, contender("with the band", single, cli::Goal::bound),
                {{proof, Target::at_most(4)}});
  bench.compare(work, contender("f64", wide, cli::Goal::proof),
                {{{"f32", proof.work}, Target::at_most(4)}});
  bench.compare_threads(work, proof);
}

template <std::floating_point F>
Array array_in(const std::vector<double>& values, const Shape& shape) {
  return test::array_of(std::vector<F>(values.begin(), values.end()), shape);
}

void time_stencil(const Bench& bench, const std::vector<double>& start, std::size_t height) {
  const auto [above, left, own, right, below] = five_weights;
  const std::vector<double> window{0, above, 0, left, own, right, 0, below, 0};
  const auto analysis = [&]<std::floating_point F>(F) {
    return test::Analysis(
        "stencil",
        {{"x", array_in<F>(start, {height, width})}, {"weights", array_in<F>(window, {3, 3})}},
        {fmt::format("steps={}", steps)});
  };
  Copies<double> doubles(start);
  Copies<Interval> intervals(start);
  compare_all(
      bench, fmt::format("stencil, 5 points, {} by {}, {} steps", height, width, steps),
      analysis(0.0F), analysis(0.0),
      [&] {
        doubles.run([&](auto from, auto to) { stencil_step_in_double(from, to, height, width); });
      },
      [&] {
        intervals.run([&](auto from, auto to) { stencil_step_in_intervals(from, to, height); });
      });
}

/// The border is fixed, and one cell in ten is an insulator.
void time_heat(const Bench& bench, const std::vector<double>& start, std::size_t height) {
  const std::vector<double> lots = test::uniform<double>(start.size(), 0, 1, 2);
  std::vector<std::uint8_t> flags(start.size(), 1);
  for (std::size_t row = 1; row + 1 < height; ++row) {
    for (std::size_t i = row * width + 1; i + 1 < (row + 1) * width; ++i) {
      flags[i] = lots[i] < 0.1 ? 2 : 0;
    }
  }
  const Array flag_array = array_in<float>({flags.begin(), flags.end()}, {height, width});
  const auto analysis = [&]<std::floating_point F>(F) {
    return test::Analysis("heat",
                          {{"state", array_in<F>(start, {height, width})}, {"flags", flag_array}},
                          {fmt::format("steps={}", steps), fmt::format("alpha={}", heat_alpha),
                           fmt::format("dt={}", heat_dt)});
  };
  Copies<double> doubles(start);
  Copies<Interval> intervals(start);
  compare_all(
      bench, fmt::format("heat, {} by {}, {} steps", height, width, steps), analysis(0.0F),
      analysis(0.0),
      [&] {
        doubles.run([&](auto from, auto to) {
          heat_step_in_double(from, to, flags.data(), height, width);
        });
      },
      [&] {
        intervals.run(
            [&](auto from, auto to) { heat_step_in_intervals(from, to, flags.data(), height); });
      });
}

void time_grids(const Bench& bench) {
  const std::size_t height = std::max<std::size_t>(bench.scaled(1024), 3);
  const std::vector<double> start = test::uniform<double>(height * width, 0, 1, 1);
  time_stencil(bench, start, height);
  time_heat(bench, start, height);
}

const bool is_added = add_suite("grids", time_grids);

}  // namespace
}  // namespace errbound::bench
