// The runs of a kernel that make up each analysis.

#include "source/kernel.hpp"

namespace errbound::source {
namespace {

using detail::Evaluation;
using detail::Goal;

constexpr const char* unlimited_note =
    "the code calls a function whose error OpenCL does not limit: one of native_*, or mad, mix or "
    "smoothstep outside f32. What depends on it has no bound; under --profile opencl-fast, "
    "native_* has that profile's limits";

}  // namespace

void Kernel::narrow_to(Format operations, Format outputs) {
  widest_operation_ = operations;
  widest_output_ = outputs;
}

/// One number type, as the library's analyses call it.
struct Kernel::Runner {
  detail::KernelRun run() const {
    return {[](const detail::Gatherer&, const void* bound) {
              const auto& own = *static_cast<const Runner*>(bound);
              return own.kernel.evaluate(own.kind, own.reading);
            },
            this};
  }

  const Kernel& kernel;
  NumberKind kind;
  Reading reading;
};

Evaluation Kernel::evaluate(NumberKind kind, const Reading& reading) const {
  const std::unique_ptr<Numbers> numbers = make_numbers(kind, reading);
  Evaluation all{run_in(*numbers), detail::Session::finish()};
  all.findings.compensates = false;  // Its advice is for templates.
  for (detail::Gathered& own : all.outputs) {
    if (!numbers->has_unlimited() || own.flags == 0) continue;
    own.flags = 0;
    own.output.notes.emplace_back(unlimited_note);
  }
  return all;
}

Tolerance Kernel::prove(const detail::Job& job, const Reading& reading) const {
  const bool is_fast = job.engine == detail::EngineChoice::fast;
  const Runner balls{*this, NumberKind::balls, reading};
  const Runner sets{*this, is_fast ? NumberKind::sets : NumberKind::precise_sets, reading};
  const Runner sampled{*this, NumberKind::sampled, reading};
  const detail::ScalarRuns runs{is_fast ? balls.run() : detail::KernelRun{}, sets.run(),
                                job.goal == Goal::bound ? sampled.run() : detail::KernelRun{}};
  Tolerance tolerance = detail::analyze_scalars(std::nullopt, job.arithmetic, job.formats, runs);
  tolerance.advice.clear();
  if (program_->is_kernel) {
    const std::size_t rest = tolerance.arithmetic.find(
        job.arithmetic.operand ? name(*job.arithmetic.operand) : "profile");
    tolerance.arithmetic.replace(0, rest, "the code's own formats, ");
  }
  return tolerance;
}

WorstCase Kernel::worst_case(const detail::Job& job, const Reading& reading) const {
  Kernel of_numbers = *this;
  std::erase_if(of_numbers.outputs_, [this](const Selection& own) {
    return !arguments_[own.argument].has_only_numbers();
  });
  if (of_numbers.outputs_.empty())
    throw Error(program_->name + " has no output of floating-point numbers alone");
  return detail::worst_case_of(job.arithmetic, job.formats, job.search, job.boxes,
                               Runner{of_numbers, NumberKind::ranged, reading}.run());
}

detail::Outcome Kernel::run(const detail::Job& job) const {
  Reading reading{.widest = widest_operation_,
                  .limits_native = job.arithmetic.profile.rewrites_formulas};
  detail::Outcome outcome;
  if (job.goal == Goal::worst_case) {
    outcome.worst = worst_case(job, reading);
    return outcome;
  }
  if (job.goal == Goal::replay) {
    const detail::ReplaySession session(job.arithmetic, job.formats, job.fault);
    outcome.replay = {evaluate(NumberKind::replayed, reading).outputs,
                      detail::ReplaySession::encounters()};
    return outcome;
  }
  outcome.tolerance = prove(job, reading);
  if (job.goal != Goal::all_runs) return outcome;
  const auto add = [&](std::string_view name, NumberKind kind, const Reading& own) {
    const detail::RunSession session(job.arithmetic, job.formats);
    outcome.runs.push_back(detail::to_run(std::string(name), evaluate(kind, own)));
  };
  add("float", NumberKind::rounded, {.only = Format::f32});
  add("double", NumberKind::rounded, {.only = Format::f64});
  add("mpfr", NumberKind::multiprecision, reading);
  for (const Rounding direction :
       {Rounding::nearest, Rounding::zero, Rounding::up, Rounding::down}) {
    reading.direction = direction;
    add(name(direction), NumberKind::rounded, reading);
  }
  add("interval", NumberKind::intervals, reading);
  return outcome;
}

Tolerance Kernel::in_reals(bool is_precise, bool backwards) const {
  const Arithmetic none;
  const detail::Session session(none, {});
  Evaluation all = *detail::follow_paths([&]() -> std::optional<Evaluation> {
    const auto numbers =
        make_numbers(is_precise ? NumberKind::precise_exact : NumberKind::exact, {});
    return Evaluation{run_in(*numbers, backwards), detail::Session::finish()};
  });
  return detail::to_tolerance(std::move(all), none, {});
}

std::vector<detail::Gathered> Kernel::simulate(const Arithmetic& arithmetic) const {
  const detail::Session session(arithmetic, {.keeps_default_modes = true});
  return evaluate(NumberKind::sampled, {.widest = widest_operation_, .has_fast_forms = false})
      .outputs;
}

}  // namespace errbound::source
