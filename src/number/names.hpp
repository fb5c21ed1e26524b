#pragma once

// Each result of an operation gets a name, which its copies keep. A thread counts its names within
// a block of its own.

#include <atomic>
#include <cstdint>

#include <errbound/number/ball.hpp>

#include "number/hash.hpp"

namespace errbound::detail {

/// The part of a name that counts. Before a thread has a block, its names are not unique.
inline constexpr std::uint64_t name_counts = (std::uint64_t{1} << 40) - 1;

/// Balls count apart, since a kernel may keep their counter in a register.
inline thread_local constinit std::uint64_t last_name = 0;

inline std::uint64_t new_block_of_names() {
  static std::atomic<std::uint64_t> blocks{0};
  return (blocks++ % ((1 << 23) - 1) + 1) * (name_counts + 1);
}

/// The counts of a run's own thread repeat from run to run. Those of other threads lie apart.
inline std::uint64_t next_name() {
  if (last_name == 0) [[unlikely]] {
    last_name = new_block_of_names();
    last_name += mixed(last_name, 0) & name_counts / 2;
  }
  return ++last_name;
}

inline void restart_names() {
  last_name = new_block_of_names();
  last_ball_name = new_block_of_names();
}

/// The operations and inputs of this thread's run so far.
inline std::uint64_t work_done() {
  return (last_name & name_counts) + (last_ball_name & name_counts);
}

inline Identity identity_of(std::uint64_t name, Lineage lineage) {
  return {name > name_counts ? name : 0, lineage, Identity::Kind::result};
}

/// For a value that no formula gave.
inline Lineage new_lineage(std::uint64_t name) { return descendant(0, name & name_counts); }

}  // namespace errbound::detail
