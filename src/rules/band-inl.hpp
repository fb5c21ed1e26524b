// The band's model: what roundings typically do. It is statistical; docs/proofs/band.md describes
// it. Scalars carry these errors in sixteen runs, and tensors as moments.
//
// It is included inside a namespace that defines `Real`, as one double or as a vector of them, and
// `where`, `min`, `max`, `abs`, `sqrt`, `copysign` and `binade` for it.

ERRBOUND_INLINE Real gap_at(const FormatInfo& format, Real x) {
  return max(binade(x) * format.epsilon, Real(format.smallest_subnormal));
}

/// The errors of a chain's additions but the last, in gaps of its largest partial sums.
struct ChainErrors {
  Real variance;  ///< Of those that are independent.
  Real drift;     ///< The total of those that go together, if every term meets that gap.
  Real lean;      ///< The mean total where additions are directed.
};

/// No term passes through more than `depth` additions.
ERRBOUND_INLINE ChainErrors chain_errors(const Model& model, Real count, Real drift, double depth,
                                         bool is_fusable) {
  // A rounding has a variance of 1/12. Averaged over a sum, the squared gap is at most about half
  // the largest. The last rounding is the same in every order, and fusing saves one.
  const Real variance = max(count - (is_fusable ? 1 : 2), Real(0)) * (1.0 / 24);
  const auto is_long = count > short_chain;
  const Real additions = min(count, Real(depth));
  // With a limit on the depth, errors that all go together total about a quarter gap for each
  // level.
  const auto is_shallow =
      is_long && depth < count - 1 && additions * additions * (1.0 / 16) < variance + drift * drift;
  // In some order, each addition may lean at the largest gap.
  return {where(is_shallow, additions * (1.0 / 12), variance),
          where(is_shallow, copysign(additions * 0.25, drift), where(is_long, drift, Real(0))),
          model.directed ? where(is_long, additions, max(count - 2, Real(0))) * 0.5 : Real(0)};
}

/// Of lanes that resonate with the terms. With a limit on the depth, their parts all err alike, by
/// about a quarter gap of their joining for each level.
ERRBOUND_INLINE Real drift_in_lanes(Real drift, Real joining_gap, Real additions) {
  return min(drift, additions * 0.25 * joining_gap);
}

/// Of the errors that no other sum shares. Other orders meet smaller gaps, and drift less or the
/// other way, so only a share of the drift counts; as much again is common to sums with like terms.
ERRBOUND_INLINE Real own_variance(const ChainErrors& errors) {
  const Real drift = errors.drift * drift_share;
  return errors.variance + drift * drift + errors.lean * errors.lean * (1.0 / 64);
}

/// A partial sum that comes near 0 is lost. That may always happen once.
ERRBOUND_INLINE Real flush_noise(const Model& model, Real count, Real reach) {
  return model.flush_below * sqrt(0.25 + min(Real(1), model.flush_below / binade(reach)) * count);
}

/// In units of the binade of the largest partial sum.
struct Truncation {
  Real loss;
  Real noise;
};

/// A tensor core cuts each product toward zero, and each block's result too. `one_sided` is the
/// terms' mean over their RMS: 1 for terms of one size and sign, and near 0 where signs balance.
ERRBOUND_INLINE Truncation truncation_on(const TensorCore& core, Real count, Real one_sided) {
  const double cut = power_of_two(-core.fraction_bits);
  const Real loss =
      count * 0.5 * (one_sided * cut + power_of_two(1 - core.result_bits) / core.terms);
  return {loss, sqrt(count * (cut * cut / 3) + loss * loss * (1.0 / 64))};
}

/// What storing a result may add. `farthest` is the largest size that it plausibly has.
ERRBOUND_INLINE Real rounding_in(const Model& memory, Real size, Real farthest) {
  // In f64 the reference is itself rounded.
  const bool whole_gap =
      memory.directed || memory.may_truncate || memory.format.format == Format::f64;
  const Real rounding = gap_at(memory.format, farthest) * (whole_gap ? 1 : 0.5);
  return where(size < memory.flush_below, max(rounding, size), rounding);
}
