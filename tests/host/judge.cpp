// Calls one cell of the matrix in the environment that the argument names, and judges the answers
// in the default one. Faults go to standard error. Standard output holds all that must be the same
// in every cell and environment.

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cell.hpp"
#include "environment.hpp"
#include "truth.hpp"

namespace host {
namespace {

using errbound::Arithmetic;
using errbound::Bound;
using errbound::Report;
using errbound::Tolerance;
using errbound::Verdict;

constexpr int exit_skipped = 77;

std::string modes;
const char* topic = "";
int faults = 0;

void expect(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "%s: expected %s\n", topic, claim);
  ++faults;
}

/// Calls the cell in the environment under test, which it must leave as it was.
template <class Function, class... Args>
requires std::invocable<Function, const Args&...>
auto ask(Function function, const Args&... args) {
  set_environment(modes);
  const Environment before = current_environment();
  auto answer = function(args...);
  const Environment after = current_environment();
  set_environment("nearest");
  expect(after == before, "the same modes and flags afterwards");
  return answer;
}

/// The same for plain floats, which rightly raise flags and so would trap.
std::vector<float> run(std::vector<float> (*function)(const Inputs&), const Inputs& inputs) {
  set_environment(modes.substr(0, modes.find("traps")));
  std::vector<float> answer = function(inputs);
  set_environment("nearest");
  return answer;
}

Inputs make_inputs() {
  Inputs inputs{{}, {}, 0x1.234p-135F};
  for (int i = 0; i < 16; ++i) {
    inputs.x.push_back(static_cast<float>(i * 7 % 16 - 5) / 7);
    inputs.y.push_back(static_cast<float>(i * 5 % 16 + 4) / 11);
  }
  return inputs;
}

void print(std::span<const Bound> bounds) {
  for (const Bound& bound : bounds) {
    std::printf("%s: %a in [%a, %a]\n", topic, bound.reference, bound.lo, bound.hi);
  }
}

void expect_valid(const Tolerance& tolerance, const std::vector<Truth>& truths) {
  const std::vector<Bound>& bounds = tolerance.outputs.at(0).bounds;
  expect(!tolerance.undecided_branch, "no undecided branch");
  expect(bounds.size() == truths.size(), "one bound for each element");
  for (std::size_t i = 0; i < truths.size(); ++i) {
    const Bound& bound = bounds.at(i);
    const double size = std::fabs(truths[i].lo);
    expect(bound.lo <= truths[i].lo && truths[i].hi <= bound.hi, "the truth inside the bound");
    expect(std::fabs(bound.reference - truths[i].lo) <= 1e-14 * size, "the truth as the reference");
    expect(bound.hi - bound.lo <= 1e-4 * size + 0x1p-125 && !bound.may_be_nan, "a narrow bound");
  }
}

Verdict verdict_on(const Tolerance& tolerance, const std::vector<float>& result) {
  return ask(check_result, tolerance, result).verdict;
}

bool rounds_to_nearest() { return modes.starts_with("nearest"); }

/// What the cell's own floats do in this environment.
Arithmetic own_arithmetic() {
  Arithmetic arithmetic(errbound::profile(own_profile()));
  if (!rounds_to_nearest()) arithmetic.profile.rounding = errbound::Rounding::any;
  return arithmetic;
}

void judge_bounds(const Inputs& inputs) {
  topic = "bounds";
  for (const char* name : {"ieee", "portable"}) {
    for (const auto engine : {bound_kernel, bound_kernel_precisely}) {
      const Tolerance tolerance = ask(engine, ask(errbound::profile, name), inputs);
      expect_valid(tolerance, kernel_truth(inputs));
      print(tolerance.outputs[0].bounds);
    }
  }
}

/// Their last bits depend on the flags and the modes, so they are not printed.
void judge_balls(const Inputs& inputs) {
  topic = "balls";
  std::vector<double> thirds(inputs.x.begin(), inputs.x.end());
  for (double& x : thirds) x /= 3;
  const Arithmetic arithmetic;
  for (const TwoProofs& proofs :
       {ask(prove_singles, arithmetic, inputs), ask(prove_doubles, arithmetic, thirds)}) {
    expect(proofs.ended_in_balls == (modes.find("traps") == std::string::npos),
           "balls, unless the host traps");
    const errbound::Output& output = proofs.quick.outputs.at(0);
    for (std::size_t i = 0; i < output.size(); ++i) {
      const Bound& quick = output[i];
      const Bound& precise = proofs.precise.outputs.at(0)[i];
      // A stored result is a double, so a ball's ends need not be rounded outward.
      const double gap = std::fabs(precise.reference) * 0x1p-52;
      const double width = errbound::half_width(precise);
      expect(quick.lo <= precise.lo + gap && precise.hi - gap <= quick.hi,
             "the precise bound inside");
      expect(errbound::half_width(quick) <= 1.5 * width + 2 * gap, "a narrow bound");
      expect(std::fabs(quick.reference - precise.reference) <= gap + width * 0x1p-16,
             "the same reference");
    }
  }
}

void judge_own_result(const Inputs& inputs) {
  topic = "own result";
  const Report report =
      ask(check_result, ask(bound_kernel, own_arithmetic(), inputs), run(run_kernel, inputs));
  expect(report.violations == 0, "no element outside");
  // No library promises anything of its functions under directed rounding.
  expect(report.verdict == Verdict::pass || !rounds_to_nearest(), "a pass");
}

void judge_check(const Inputs& inputs) {
  topic = "check";
  const Tolerance tolerance = ask(bound_kernel, errbound::profile("ieee"), inputs);
  std::vector<float> result = ask(run_kernel_in_software, inputs);
  for (const float value : result) std::printf("in software: %a\n", value);
  expect(std::fpclassify(result.back()) == FP_SUBNORMAL, "a subnormal from Rounded");
  expect(verdict_on(tolerance, result) == Verdict::pass, "a pass for the right result");

  const std::vector<Report> spoiled = ask(check_spoiled, tolerance, result);
  expect(spoiled.size() == 18, "three values at three places in two formats");
  for (const Report& report : spoiled) {
    expect(report.verdict == Verdict::fail && report.violations == 1, "a fail for NaN or infinity");
    std::fputs(ask(report_text, report).c_str(), stdout);
  }

  for (const float wrong : {0.F, 2 * result.back(), -result.back()}) {
    result.back() = wrong;
    expect(verdict_on(tolerance, result) == Verdict::fail, "a fail for a wrong subnormal");
  }
}

void judge_special_inputs(Inputs inputs) {
  topic = "special inputs";
  inputs.x[2] = NAN;
  inputs.tiny = INFINITY;
  const Tolerance tolerance = ask(bound_kernel, Arithmetic(), inputs);
  const errbound::Output& output = tolerance.outputs.at(0);
  expect(output[0].may_be_nan && !output[3].may_be_nan, "NaN where it reaches, and only there");
  expect(output[6].lo == INFINITY, "an infinite product");
  expect(ask(check_result, tolerance, ask(run_kernel_in_software, inputs)).violations == 0,
         "that such results are inside");
}

void judge_intervals() {
  topic = "intervals";
  const std::vector<Truth> truths = enclosures_truth();
  for (const auto enclose : {enclose_constants, enclose_variables}) {
    const Enclosures got = ask(enclose);
    for (std::size_t i = 0; i < got.size(); ++i) {
      expect(got[i].lo == truths.at(i).lo && got[i].hi == truths[i].hi, "the tightest enclosure");
    }
    print(got);
  }
}

void judge_reductions(const Inputs& inputs) {
  topic = "reductions";
  const Tolerance tolerance = ask(bound_reductions, own_arithmetic(), inputs);
  expect_valid(tolerance, reductions_truth(inputs));
  if (modes.ends_with("traps")) return;  // OpenMP's threads keep theirs.
  const Report report = ask(check_result, tolerance, run(run_reductions, inputs));
  // Fast math may regroup the product. That is another formula, and the report must say so.
  const bool regrouped = own_arithmetic().profile.rewrites_formulas && report.violations == 1 &&
                         report.outside[0].index == 1 && !report.notes.empty();
  expect(report.verdict == Verdict::pass || regrouped, "a pass");
}

void judge_workers(const Inputs& inputs) {
  const Arithmetic declared(errbound::profile("ieee"), errbound::Order::lanes(4));
  const auto upper = [](const SharedWork& work) { return work.tolerance.outputs.at(0)[0].hi; };
  const auto alone = [&](const Arithmetic& arithmetic) {
    return upper(ask(bound_in_worker, arithmetic, inputs, Workers::none, false));
  };
  topic = "no workers";
  expect(alone(declared) < alone({errbound::profile(), declared.order}), "that profiles differ");
  expect(alone(declared) < alone(declared.profile), "that orders differ");
  for (const Workers workers : {Workers::openmp, Workers::threads}) {
    topic = workers == Workers::openmp ? "OpenMP" : "std::thread";
    for (const bool branch : {true, false}) {
      const SharedWork work = ask(bound_in_worker, declared, inputs, workers, branch);
      expect(work.left_the_thread, "a second thread");
      expect(work.kept_environment, "the same modes and flags in the worker");
      expect((work.tolerance.outputs.at(0)[0].lo == 0) == branch,
             "the worker's branch, and no other");
      expect(branch || upper(work) == alone(declared), "the declared arithmetic in the worker");
    }
  }
}

int judge() {
  const bool possible = set_environment(modes);
  set_environment("nearest");
  if (!possible) return exit_skipped;
  const Inputs inputs = make_inputs();
  judge_bounds(inputs);
  judge_balls(inputs);
  judge_own_result(inputs);
  judge_check(inputs);
  judge_special_inputs(inputs);
  judge_intervals();
  modes = modes.substr(0, modes.find(" inexact"));  // Clang's OpenMP runtime itself rounds.
  judge_workers(inputs);
  judge_reductions(inputs);
  return faults == 0 ? 0 : 1;
}

}  // namespace
}  // namespace host

int main(int argc, char** argv) {
  try {
    host::modes = argc > 1 ? argv[1] : "nearest";
    return host::judge();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", host::topic, error.what());
    return 1;
  }
}
