#pragma once

// The sampled number of one long chain of additions, from statistics of its terms.

#include <cstdint>

#include "bulk/sums/blocks.hpp"

namespace errbound::bulk::sums {

/// What all the chains of a row share.
struct ChainSetting {
  const detail::Model& model;
  /// Set if factors may be cut to a narrower format.
  const detail::Model* cut;
  /// Of each term, before it joins the chain.
  int roundings;
  /// At least the size of any term or start value. Squares are taken relative to it.
  double mass;
};

/// The chain is still open, and has the terms' own errors but not those of the start value.
detail::Sample sampled_chain(const Rows& rows, Strand strand, double start,
                             const ChainSetting& setting, std::uint64_t seed);

}  // namespace errbound::bulk::sums
