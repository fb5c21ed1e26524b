#pragma once

// A replay runs the kernel's template, which may be a thousand times slower than its bulk path. So
// after a bulk path the replays have a budget. It counts terms, so that reports are repeatable.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/kernels/catalog.hpp"

namespace errbound::cli {

class ReplayBudget {
 public:
  ReplayBudget(const Outcome& outcome, bool is_unlimited);

  /// The same subject, which throws OverBudget once this is spent. It refers to this.
  detail::Subject limit(const detail::Subject& subject);

  /// What was left out and how to get it, if anything was. `loss` follows "these".
  std::optional<std::string> note(std::string_view loss) const;

 private:
  void spend(const std::string& purpose, std::uint64_t held_back);

  std::optional<std::uint64_t> replays_left_;
  bool affords_none_ = false;
  std::vector<std::string> left_out_;
};

}  // namespace errbound::cli
