#pragma once

// The bulk path of softmax. docs/bulk/softmax.md has the proof and the band's model.

#include <cstddef>
#include <optional>

#include <errbound/kernels/softmax.hpp>

#include "bulk/task.hpp"

namespace errbound::bulk::softmax {

struct Problem {
  Numbers x;
  std::size_t columns;
  kernels::Passes passes;
};

std::optional<Tolerance> analyze(const Task& task, const Problem& problem);

}  // namespace errbound::bulk::softmax
