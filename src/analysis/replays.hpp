#pragma once

// A replay runs in scalars, which may be a thousand times slower than tuned operations. So after
// those the replays have a budget. It counts terms, so that reports are repeatable.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <errbound/analysis/subject.hpp>

namespace errbound::detail {

class Replays {
 public:
  /// It refers to both.
  Replays(const Subject& subject, const Tolerance& tolerance);

  const Subject& subject() const { return subject_; }
  const Tolerance& tolerance() const { return tolerance_; }

  /// Nothing if the budget is spent, or if the kernel throws under the fault, or has other outputs
  /// than the tolerance.
  std::optional<Replay> under(const Fault& fault);
  /// Pays for an analysis under another declaration, if the budget allows.
  bool afford(const Arithmetic& other);

  /// What was left out and how to get it, if anything was. `loss` follows "these".
  std::optional<std::string> note(std::string_view loss) const;

 private:
  bool spend(const std::string& purpose, std::uint64_t held_back = 0);

  const Subject& subject_;
  const Tolerance& tolerance_;
  std::uint64_t replays_left_ = UINT64_MAX;
  bool affords_none_ = false;
  std::vector<std::string> left_out_;
};

}  // namespace errbound::detail
