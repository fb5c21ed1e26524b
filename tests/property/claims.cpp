#include "property/claims.hpp"

#include <cstdint>

#include <errbound/number/session.hpp>

#include "property/interpreter.hpp"

namespace property {

template <errbound::BoundEngine Engine>
Claims claims_of(const Program& program, const errbound::Arithmetic& arithmetic) {
  using errbound::detail::Access;
  using T = errbound::Bounded<errbound::detail::Declared, Engine>;
  const errbound::detail::Session session(arithmetic, {program.compute, program.storage});
  Claims claims;
  std::vector<T> values;
  for (const Node& node : program.nodes) {
    Claim& claim = claims.nodes.emplace_back();
    values.push_back(computed(node, values, claim.condition));
    claim.bound = values.back().bound();
  }
  std::uint32_t flags = 0;
  claims.output = errbound::detail::BoundRules<typename Engine::Value>::store(
      Access::target<T>(), program.output, Access::state(values.back()), flags);
  errbound::detail::Session::finish();
  return claims;
}

template Claims claims_of<errbound::Fast>(const Program&, const errbound::Arithmetic&);
template Claims claims_of<errbound::Precise>(const Program&, const errbound::Arithmetic&);

}  // namespace property
