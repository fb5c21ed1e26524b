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

class ReplayBudget {
 public:
  /// It refers to the subject.
  ReplayBudget(const Subject& subject, const Tolerance& tolerance);
  ReplayBudget(const ReplayBudget&) = delete;
  ReplayBudget& operator=(const ReplayBudget&) = delete;

  /// The same subject, which throws OverBudget once this is spent.
  const Subject& subject() const { return limited_; }

  /// What was left out and how to get it, if anything was. `loss` follows "these".
  std::optional<std::string> note(std::string_view loss) const;

 private:
  void spend(const std::string& purpose, std::uint64_t held_back);

  Subject limited_;
  std::uint64_t replays_left_ = 0;
  bool affords_none_ = false;
  std::vector<std::string> left_out_;
};

}  // namespace errbound::detail
