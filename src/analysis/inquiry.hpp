#pragma once

// A result that is not right, with all that is needed to try an explanation on it.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <errbound/verify/evidence.hpp>
#include <errbound/verify/match.hpp>

#include "analysis/faults.hpp"

namespace errbound::detail {

class Inquiry {
 public:
  Inquiry(const Subject& subject, const Tolerance& tolerance, std::span<const Result> results)
      : subject_(subject), tolerance_(tolerance) {
    const std::vector<const Output*> outputs = match(tolerance, results);
    for (std::size_t i = 0; i < results.size(); ++i)
      evidence_.emplace_back(*outputs[i], results[i]);
  }

  const Subject& subject() const { return subject_; }
  const std::vector<Evidence>& evidence() const { return evidence_; }

  std::optional<Replay> replay(const Fault& fault) const {
    return replayed(subject_, fault, tolerance_);
  }

  const Gathered& part_of(const Replay& replay, const Evidence& evidence) const {
    return replay.outputs[static_cast<std::size_t>(&evidence.output() - tolerance_.outputs.data())];
  }

  /// Whether every element is what the replay gives, but for rounding.
  bool matches(const std::optional<Replay>& replay) const {
    if (!replay) return false;
    Fit fit;
    for (const Evidence& own : evidence_) {
      const Output& values = part_of(*replay, own).output;
      fit.add(own.fit([&](std::size_t i) {
        const double value = values[i].reference;
        const double stored = stored_in(own.output().format, value);
        return Prediction{Bits(std::isinf(stored) ? stored : value), own.allowance(i)};
      }));
    }
    return is_telling(fit);
  }

  /// Among a few elements that are only just wrong, many explanations fit by chance.
  bool is_telling(const Fit& fit) const {
    constexpr double ten_allowances = 100;
    std::size_t elements = 0;
    for (const Evidence& own : evidence_) elements += own.output().bounds.size();
    return fit.explains() && (elements >= 8 || fit.before >= ten_allowances);
  }

 private:
  const Subject& subject_;
  const Tolerance& tolerance_;
  std::vector<Evidence> evidence_;
};

/// The lost or doubled terms that fit. `right` is the replay without a fault.
std::vector<std::string> lost_terms(const Inquiry& inquiry, const Replay& right);

}  // namespace errbound::detail
