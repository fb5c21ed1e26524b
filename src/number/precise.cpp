#include "number/bounded.hpp"

namespace errbound::detail {

template struct Rules<PreciseEnclosure>;
template struct BoundRules<PreciseEnclosure>;

}  // namespace errbound::detail
