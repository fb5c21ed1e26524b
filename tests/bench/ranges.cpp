// range-bench: `worst_case` on the standard problems, beside Gappa in the same run.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <fstream>
#include <functional>
#include <regex>
#include <string>

#include <unistd.h>

#include <fmt/format.h>

#include <errbound/ranges.hpp>

#include "support/range_problems.hpp"

namespace {

using namespace errbound;

/// A formula in Gappa's language.
struct Formula {
  Formula(double constant) : text(fmt::format("{:a}", constant)) {}
  explicit Formula(std::string words) : text(std::move(words)) {}

  Formula operator-() const { return Formula("(-" + text + ")"); }
  friend Formula operator+(const Formula& a, const Formula& b) { return a.with('+', b); }
  friend Formula operator-(const Formula& a, const Formula& b) { return a.with('-', b); }
  friend Formula operator*(const Formula& a, const Formula& b) { return a.with('*', b); }
  friend Formula operator/(const Formula& a, const Formula& b) { return a.with('/', b); }
  Formula with(char sign, const Formula& other) const {
    return Formula(fmt::format("({} {} {})", text, sign, other.text));
  }

  std::string text;
};

struct Timed {
  double bound = 0;
  double seconds = HUGE_VAL;
};

/// The best of up to five runs.
Timed timed(const std::function<double()>& work) {
  Timed best;
  double total = 0;
  for (int run = 0; run < 5 && total < 3; ++run) {
    const auto start = std::chrono::steady_clock::now();
    best.bound = work();
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    best.seconds = std::min(best.seconds, time.count());
    total += time.count();
  }
  return best;
}

/// With so many parts of each input's range.
Timed by_gappa(const range_problems::Problem& problem, const Formula& formula, int parts) {
  std::string script = "@rnd = float<ieee_64, ne>;\n";
  std::vector<std::string> ranges;
  std::vector<std::string> splits;
  for (std::size_t i = 0; i < problem.lo.size(); ++i) {
    script += fmt::format("x{0} = rnd(any{0});\n", i);
    ranges.push_back(fmt::format("x{} in [{}, {}]", i, problem.lo[i], problem.hi[i]));
    splits.push_back(fmt::format("x{} in {}", i, parts));
  }
  script += fmt::format("computed rnd= {0};\nreal = {0};\n{{ {1} -> |computed - real| in ? }}\n",
                        formula.text, fmt::join(ranges, " /\\ "));
  if (parts > 1) script += fmt::format("$ {};\n", fmt::join(splits, ", "));
  const auto path = std::filesystem::temp_directory_path() / fmt::format("errbound-{}.g", getpid());
  std::ofstream(path) << script;
  std::string answer;
  Timed result = timed([&] {
    FILE* const pipe = popen(fmt::format("exec gappa <'{}' 2>&1", path.string()).c_str(), "r");
    answer.resize(1 << 16);
    answer.resize(std::fread(answer.data(), 1, answer.size(), pipe));
    return pclose(pipe);
  });
  std::filesystem::remove(path);
  std::smatch found;
  if (!std::regex_search(answer, found, std::regex(R"(\{([0-9.e+-]+), 2\^[^}]*\}\])")))
    throw Error("Gappa gave no bound: " + answer);
  result.bound = std::stod(found[1]);
  return result;
}

const Arithmetic& as_written() {
  static const Arithmetic arithmetic(profile("ieee"), Order::source());
  return arithmetic;
}

void fpbench() {
  fmt::print(
      "| Problem | Bound | Over FPTaylor's | Witness over bound | ms | ms with a witness | Gappa's "
      "bound over ours | Its time over ours | Bisecting: its bound | Its time |\n|{}\n",
      fmt::join(std::vector<std::string>(10, "---|"), ""));
  std::vector<std::vector<double>> rows;
  range_problems::each_of_fpbench([&](const range_problems::Problem& problem, auto formula) {
    const auto box = between(problem.lo, problem.hi);
    WorstCase worst;
    const auto ours = [&](const Search& search) {
      return timed(
          [&] { return (worst = worst_case<double>(as_written(), search, formula, box)).error; });
    };
    const Timed bound = ours({.runs = 0});
    const Timed with_witness = ours({});
    std::vector<Formula> inputs;
    for (std::size_t i = 0; i < problem.lo.size(); ++i) inputs.emplace_back(fmt::format("x{}", i));
    const Formula text = formula(std::span<const Formula>(inputs));
    const Timed plain = by_gappa(problem, text, 1);
    const auto parts = std::lround(std::pow(64, 1 / static_cast<double>(inputs.size())));
    const Timed bisected = by_gappa(problem, text, static_cast<int>(parts));
    rows.push_back({bound.bound / problem.fptaylor, worst.reached / bound.bound,
                    bound.seconds * 1e3, with_witness.seconds * 1e3, plain.bound / bound.bound,
                    plain.seconds / bound.seconds, bisected.bound / bound.bound,
                    bisected.seconds / bound.seconds});
    fmt::print("| {} | {:.3g} | {:.2f} |\n", problem.name, bound.bound,
               fmt::join(rows.back(), " | "));
  });
  std::vector<double> means(rows.front().size(), 1);
  for (const std::vector<double>& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      means[i] *= std::pow(row[i], 1 / static_cast<double>(rows.size()));
  }
  fmt::print("| Geometric mean | | {:.2f} |\n\n", fmt::join(means, " | "));
}

void long_programs() {
  fmt::print(
      "| Program | Bound | Over the witness | Seconds | With a witness |\n|---|---|---|---|---|\n");
  const auto row = [](std::string_view name, const auto& kernel, const auto&... boxes) {
    WorstCase worst;
    const auto ours = [&](const Search& search) {
      return timed([&] {
        return (worst = worst_case<double>(as_written(), search, kernel, boxes...)).error;
      });
    };
    const double seconds = ours({.runs = 0}).seconds;
    const double with_witness = ours({}).seconds;
    fmt::print("| {} | {:.3g} | {:.1f} | {:.2g} | {:.2g} |\n", name, worst.error,
               worst.error / worst.reached, seconds, with_witness);
  };
  row(
      "A sum of 1,024 values", [](auto x) { return sum(x); }, between(-1, 1, 1024));
  row("An FFT of 1,024 points", range_problems::Fft(1024), between(-1, 1, 2048));
  const auto steps = [](auto e, auto h) { return range_problems::fdtd(e, h, 64); };
  row("64 steps of an FDTD, from 1 to 2", steps, between(1, 2, 500), between(1, 2, 500));
  row("The same, from -1 to 1", steps, between(-1, 1, 500), between(-1, 1, 500));
}

}  // namespace

int main() try {
  fpbench();
  long_programs();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
