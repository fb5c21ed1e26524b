#pragma once

// Holds simulated executions against the claims of both engines, and of balls.

#include <array>
#include <optional>
#include <string>

#include "property/claims.hpp"
#include "property/execution.hpp"

namespace property {

inline constexpr std::array engine_names{"fast", "precise"};

bool admits(const errbound::Bound& bound, const Big& value);
std::string describe(const errbound::Bound& bound);

class Trial {
 public:
  /// Sets the arithmetic's order and operand format to the program's.
  Trial(Program program, errbound::Arithmetic& arithmetic);

  const Program& program() const { return program_; }
  /// In the order of `engine_names`.
  const std::array<Claims, 2>& claims() const { return claims_; }
  const std::optional<Claims>& ball_claims() const { return ball_claims_; }

  Execution run(const Habits& habits, Random& random) const {
    return execute(program_, profile_, habits, random);
  }

  /// The first claim that the execution refutes, with all that is needed to repeat it.
  std::optional<std::string> escape(const Execution& execution) const;
  std::string describe() const;

 private:
  Program program_;
  const errbound::Profile& profile_;
  std::array<Claims, 2> claims_;
  std::optional<Claims> ball_claims_;
};

}  // namespace property
