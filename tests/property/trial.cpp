#include "property/trial.hpp"

#include <cstddef>
#include <utility>

#include <fmt/core.h>

namespace property {
namespace {

std::string hexadecimal(const Big& x) {
  std::array<char, 96> text{};
  mpfr_snprintf(text.data(), text.size(), "%Ra", x.get());
  return text.data();
}

std::optional<std::string> refutation(const Claims& claims, const Execution& execution) {
  for (std::size_t i = 0; i < claims.nodes.size(); ++i) {
    const Claim& claim = claims.nodes[i];
    const Trace& trace = execution.nodes[i];
    if (trace.outcome &&
        !(*trace.outcome ? claim.condition.may_be_true() : claim.condition.may_be_false())) {
      return fmt::format("the comparison of v{} is {}", i, *trace.outcome);
    }
    if (trace.value && !admits(claim.bound, *trace.value)) {
      return fmt::format("v{} is {}, outside {}", i, hexadecimal(*trace.value),
                         describe(claim.bound));
    }
  }
  if (admits(claims.output, execution.output)) return std::nullopt;
  return fmt::format("the output is {}, outside {}", hexadecimal(execution.output),
                     describe(claims.output));
}

}  // namespace

bool admits(const errbound::Bound& bound, const Big& value) {
  if (value.is_nan()) return bound.may_be_nan;
  return Big(bound.lo) <= value && value <= Big(bound.hi);
}

std::string describe(const errbound::Bound& bound) {
  return fmt::format("[{:a}, {:a}]{} around {:a}", bound.lo, bound.hi,
                     bound.may_be_nan ? " or NaN" : "", bound.reference);
}

Trial::Trial(Program program, errbound::Arithmetic& arithmetic)
    : program_(std::move(program)), profile_(arithmetic.profile) {
  arithmetic.order = program_.order;
  arithmetic.operand = program_.operand;
  claims_ = {claims_of<errbound::Fast>(program_, arithmetic),
             claims_of<errbound::Precise>(program_, arithmetic)};
  ball_claims_ = claims_of_balls(program_, arithmetic);
}

std::optional<std::string> Trial::escape(const Execution& execution) const {
  const auto escape_from = [&](const char* engine, const Claims& claims) {
    std::optional<std::string> text = refutation(claims, execution);
    if (!text) return text;
    text = fmt::format("{} engine: {}\n{}", engine, *text, describe());
    for (std::size_t i = 0; i < execution.nodes.size(); ++i) {
      const std::optional<Big>& value = execution.nodes[i].value;
      if (!value || program_.nodes[i].operands.empty()) continue;
      *text += fmt::format("  v{} was {}\n", i, hexadecimal(*value));
    }
    return text;
  };
  for (std::size_t engine = 0; engine < claims_.size(); ++engine) {
    if (auto text = escape_from(engine_names[engine], claims_[engine])) return text;
  }
  return ball_claims_ ? escape_from("ball", *ball_claims_) : std::nullopt;
}

std::string Trial::describe() const {
  return fmt::format("seed {}, profile {}, rounding {}, {}", seed(), profile_.name,
                     name(profile_.rounding), property::describe(program_));
}

}  // namespace property
