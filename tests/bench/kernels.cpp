// The suites on the built-in kernels' rows: their time, its growth, and their memory.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "bench/bench.hpp"
#include "bench/rows.hpp"

namespace errbound::bench {
namespace {

using Way = Tolerance (Row::*)(const Problem&) const;

/// For each contender of a row, after its warm-up.
constexpr double enough_seconds = 1;

/// Throws unless tuned operations ran, and the peer computes their references.
void require_fair(const Row& row, const Problem& problem, const Tolerance& tolerance) {
  if (tolerance.tuned_terms == 0) throw std::logic_error(row.name + " did not run tuned");
  const Output& output = tolerance.outputs.front();
  const peers::Doubles values = problem.peer(problem.operands);
  double largest = 0;
  for (const Bound& bound : output.bounds) largest = std::max(largest, std::abs(bound.reference));
  for (std::size_t i = 0, size = output.size(); i < size; ++i) {
    if (std::abs(values[i] - output[i].reference) <= 1e-6 * largest + problem.peer_error) continue;
    throw std::logic_error(fmt::format("{}: element {} is {} in the peer, but its reference is {}",
                                       row.name, i, values[i], output[i].reference));
  }
}

void time_rows(const Bench& bench) {
  for (const Row& row : rows()) {
    if (!bench.wants(row.name)) continue;
    const Problem problem = row.problem(bench.scale());
    const auto work = [&](Way way) {
      return [&, way, is_warm_up = true]() mutable {
        const Tolerance tolerance = (row.*way)(problem);
        if (std::exchange(is_warm_up, false)) require_fair(row, problem, tolerance);
      };
    };
    const std::vector<double> best =
        Bench::best_seconds({[&] { keep(problem.peer(problem.operands)); }, work(&Row::from_cpp),
                             work(&Row::in_program)},
                            enough_seconds);
    const auto cell = [&](double seconds) {
      return fmt::format("{} ({})", three_digits(seconds / best[0]), time_text(seconds));
    };
    fmt::print("| `{}` | {} | {} | {} | {} |\n", row.name, problem.size, time_text(best[0]),
               cell(best[1]), cell(best[2]));
  }
}

void time_growth(const Bench& bench) {
  for (const Row& row : rows()) {
    if (!bench.wants(row.name, row.with_band)) continue;
    const Problem small = row.problem(bench.scale() / 8);
    const Problem large = row.problem(bench.scale() * 10 / 8);
    const std::vector<double> best = Bench::best_seconds(
        {[&] { keep(row.from_cpp(small)); }, [&] { keep(row.from_cpp(large)); }}, enough_seconds);
    fmt::print("| `{}` | {}: {} | {}: {} | {} |\n", row.name, small.size, time_text(best[0]),
               large.size, time_text(best[1]), three_digits(best[1] / best[0]));
  }
}

double status_bytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return 1024 * std::stod(line.substr(field.size()));
  }
  throw std::runtime_error("/proc/self/status has no " + field);
}

struct Peak {
  double bytes;  ///< Beyond the inputs.
  double elements;
};

Peak peak_here(const Row& row, Way way, double scale) {
  const Problem problem = row.problem(scale);
  if (!(std::ofstream("/proc/self/clear_refs") << "5" << std::flush)) {
    throw std::runtime_error("the peak of memory cannot be reset");
  }
  const double before = status_bytes("VmRSS:");
  const Tolerance tolerance = (row.*way)(problem);
  return {status_bytes("VmHWM:") - before, static_cast<double>(tolerance.outputs.front().size())};
}

/// A new process has no memory left over from another run. OpenMP must not have started threads.
Peak peak_in_child(const Row& row, Way way, double scale) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::runtime_error("no pipe could be opened");
  Peak peak{};
  const pid_t child = fork();
  if (child == 0) {
    peak = peak_here(row, way, scale);
    _exit(write(ends[1], &peak, sizeof peak) > 0 ? 0 : 1);
  }
  close(ends[1]);
  const bool has_answered = read(ends[0], &peak, sizeof peak) > 0;
  close(ends[0]);
  if (child > 0) waitpid(child, nullptr, 0);
  if (!has_answered) throw std::runtime_error("the memory of " + row.name + " was not measured");
  return peak;
}

/// The line through the peaks at two sizes. If the output does not grow, it gives both peaks.
std::string memory_cells(const Row& row, Way way, double scale) {
  const Peak small = peak_in_child(row, way, scale / 4);
  const Peak large = peak_in_child(row, way, scale);
  if (large.elements == small.elements) {
    return fmt::format("| {:.1f}, then {:.1f}", small.bytes / 0x1p20, large.bytes / 0x1p20);
  }
  const double slope = (large.bytes - small.bytes) / (large.elements - small.elements);
  return fmt::format("{} | {:.1f}", three_digits(slope),
                     (large.bytes - slope * large.elements) / 0x1p20);
}

void measure_memory(const Bench& bench) {
  for (const Row& row : rows()) {
    if (!bench.wants(row.name, row.with_band)) continue;
    fmt::print("| `{}` | {} | {} |\n", row.name, memory_cells(row, &Row::from_cpp, bench.scale()),
               memory_cells(row, &Row::in_program, bench.scale()));
  }
}

const bool added =
    add_suite("kernels", time_rows, "| Row | Size | Peer | From C++ | The program |") &&
    add_suite("growth", time_growth, "| Row | Work | Ten times that | Ratio |") &&
    add_suite(
        "memory", measure_memory,
        "| Row | C++: bytes an element | Fixed MiB | Program: bytes an element | Fixed MiB |");

}  // namespace
}  // namespace errbound::bench
