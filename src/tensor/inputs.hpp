#pragma once

#include "tensor/node.hpp"

namespace errbound::detail::tuned {

/// The result of a move whose operand is an input, as an input again.
Handle copied_input(const Node& move, const Arrangement& arrangement);

}  // namespace errbound::detail::tuned
