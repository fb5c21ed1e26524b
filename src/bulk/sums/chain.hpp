#pragma once

// The sampled number of one long chain of additions, from statistics of its terms.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "bulk/sums/blocks.hpp"
#include "number/hash.hpp"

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

/// The first `count` of the accumulators that share some terms, each taking every `stride`th.
struct Accumulators {
  Strand terms;
  std::size_t count;
  std::size_t stride;

  Strand operator[](std::size_t i) const {
    return {terms[i], (terms.size - i + stride - 1) / stride, stride};
  }
};

/// It comes from the place in the arrays, so that the band does not depend on the threads.
inline std::uint64_t seed_of(Strand strand) { return detail::mixed(strand.first, strand.size); }

/// The chain is still open, and has the terms' own errors but not those of the start value.
detail::Sample sampled_chain(const Rows& rows, Strand strand, double start,
                             const ChainSetting& setting);

/// The same for at most `widest_panel` accumulators, each of which adds in the order written.
std::vector<detail::Sample> sampled_chains(const Rows& rows, Accumulators accumulators,
                                           const ChainSetting& setting);

}  // namespace errbound::bulk::sums
