#include "number/bounded.hpp"

namespace errbound::detail {

template struct Rules<FastEnclosure>;
template struct BoundRules<FastEnclosure>;

}  // namespace errbound::detail
