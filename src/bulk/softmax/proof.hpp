#pragma once

#include "bulk/softmax/rules.hpp"

namespace errbound::bulk::softmax {

/// A Session must be in force.
detail::Evaluation prove(const detail::Setting& setting, const Rules& rules,
                         const Problem& problem);

}  // namespace errbound::bulk::softmax
