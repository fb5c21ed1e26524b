#pragma once

#include <array>
#include <cstddef>

#include "scoreboard/record.hpp"

namespace errbound::scoreboard {

/// The verdicts on some results, all right or all wrong.
struct Tally {
  std::size_t results = 0;
  std::size_t distinct = 0;
  std::size_t pass = 0;
  std::size_t inconclusive = 0;
  std::size_t suspect = 0;
  std::size_t fail = 0;
  std::array<std::size_t, peers.size()> accepted_by{};

  std::size_t flagged() const { return fail + suspect; }

  void add(const Record& record) {
    ++results;
    if (!record.is_repeat) ++distinct;
    if (record.verdict == Verdict::pass) ++pass;
    if (record.verdict == Verdict::inconclusive) ++inconclusive;
    if (record.verdict == Verdict::suspect) ++suspect;
    if (record.verdict == Verdict::fail) ++fail;
    for (std::size_t i = 0; i < peers.size(); ++i) accepted_by[i] += record.accepted_by[i] ? 1 : 0;
  }
};

struct Score {
  Tally right;
  Tally wrong;

  void add(const Record& record) { (record.is_right() ? right : wrong).add(record); }
};

}  // namespace errbound::scoreboard
