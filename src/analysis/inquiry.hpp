#pragma once

// A result that is not right, with the explanations that were tried on it and their weights.
// All of this is statistics: it chooses words, and never a verdict.

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <errbound/verify/evidence.hpp>

#include "analysis/faults.hpp"
#include "analysis/replays.hpp"

namespace errbound::detail {

/// How the errors that an explanation predicts stand to the result's.
struct Agreement {
  /// If every element fits, or every bad one: log2 of the odds against so close a fit by chance.
  std::optional<double> bits{};
  bool is_confined = false;  ///< Only the bad elements fit. The others are right.
  double correlation = 0;
  double size = 0;  ///< The RMS of the predicted errors, over that of the result's.
};

/// An explanation that was tried.
struct Trial {
  Fault fault;
  /// log2 of the number of explanations that are as likely beforehand. Some of many fit by chance.
  double cost = 0;
  Agreement agreement{};

  /// In bits.
  double weight() const;
  /// Whether it fits far better than an unknown cause would.
  bool is_telling() const;
};

class Inquiry {
 public:
  /// What an element would be, before it is stored.
  using Predict = std::function<double(const Evidence&, std::size_t)>;

  /// It replays the kernel without a fault.
  Inquiry(Replays& replays, std::span<const Result> results);

  const Subject& subject() const { return replays_.subject(); }
  std::span<const Result> results() const { return results_; }
  const std::vector<Evidence>& evidence() const { return evidence_; }
  const std::vector<Trial>& trials() const { return trials_; }
  /// Whether the kernel can be replayed at all. If not, it has met nothing.
  bool has_replays() const { return !right_.outputs.empty(); }
  const Encounters& met() const { return right_.met; }

  /// An element without any fault, and the sum on which it depends.
  double right(const Evidence& own, std::size_t index) const;
  SourceSum source(const Evidence& own, std::size_t index) const;

  std::optional<Replay> replay(Fault fault) const;
  /// Nothing fits if the replay is refused.
  Agreement agreement(const Fault& fault) const;
  /// The tolerance under another declaration, if the result passes there.
  std::optional<Tolerance> passing(const Arithmetic& other) const;

  /// These keep the trial.
  Agreement attempt(const Fault& fault, double cost = 0);
  Agreement attempt(const Fault& fault, double cost, const Predict& predict);

  /// The trial of the greatest weight, if it is telling.
  const Trial* best() const;
  /// Whether that is so good that a wider search would only cost time.
  bool is_settled() const;
  /// The same, on so many independent errors that no fault of another kind can give them too.
  bool is_certain() const;
  /// Whether nothing is telling, or only just, in part of the output.
  bool is_open() const;

 private:
  /// What the errors of some elements can tell.
  struct Sample {
    double freedom = 1;   ///< How many of them count as independent.
    double distinct = 1;  ///< How many differ at all, up to a limit.
  };

  std::size_t position_of(const Evidence& own) const;
  Sample sample(bool of_bad) const;
  Agreement agreement(const Predict& predict) const;

  Replays& replays_;
  std::span<const Result> results_;
  std::vector<Evidence> evidence_;
  Replay right_;
  Sample all_;
  Sample bad_;
  std::vector<Trial> trials_;
};

/// Half the gap at which an element is stored, and what printing hides.
double resolution(const Evidence& own, std::size_t index);

// Each search tries the usual faults of its kind. A wider one is for when none of those fits.

void try_narrow_values(Inquiry& inquiry);
void try_narrow_values_widely(Inquiry& inquiry);
void try_screened_terms(Inquiry& inquiry);
void try_lost_ends(Inquiry& inquiry);
void try_lost_terms_widely(Inquiry& inquiry);
/// If the best trial is of some terms, this tries as many others, which fit too if all are alike.
void try_other_terms(Inquiry& inquiry);

/// In bits: how well a narrow format accounts for part of the errors, if they were only a few.
double merit_in_part(const Trial& trial);
/// The narrow format whose roundings are in the result's errors, though it matches none.
const Trial* narrow_in_part(const Inquiry& inquiry);
/// The accumulator that would give errors of this size, and results with so few bits.
const Trial* narrow_by_size(const Inquiry& inquiry);

/// Whether the result passes under another declaration, in words.
std::optional<std::string> other_declaration(const Inquiry& inquiry);

}  // namespace errbound::detail
