#include "bulk/softmax/band.hpp"

#include <cmath>
#include <numeric>

#include "bulk/softmax/spreads.hpp"
#include "bulk/softmax/typical_sum.hpp"
#include "number/sample_functions.hpp"

namespace errbound::bulk::softmax {

using namespace detail;

namespace {

/// What the weights' own errors do to their sum. Equal values have equal errors.
struct OwnErrors {
  double variance = 0;     ///< Relative to the largest weight.
  double tops = 0;         ///< The values that equal the maximum.
  double equal_pairs = 0;  ///< Ordered, and each value with itself too.
  Group commonest;
};

class RowSampler {
 public:
  RowSampler(const Problem& problem, const Setting& setting, const Rules& rules,
             std::vector<PerRun>& squares)
      : rules_(rules),
        rows_in_piece_(rows_in_piece(problem)),
        squares_(squares),
        row_(rules, problem),
        sum_(rules, setting.order, problem.columns) {}

  void fill(std::size_t index, std::span<Band> bands) {
    row_.load(index);
    const bool has_errors =
        !row_.has_nan && std::isfinite(row_.top) && rules_.model.functions_limited;
    if (!has_errors || !sample(index, bands))
      std::fill(bands.begin(), bands.end(), Band{infinity, 0});
  }

 private:
  OwnErrors own_errors() {
    const Sorted& sorted = row_.sort();
    weigh(rules_, row_.top, sorted.values, weights_);
    const std::span<const double> values = std::span(sorted.values).first(row_.unmasked);
    OwnErrors errors;
    errors.tops = static_cast<double>(
        std::upper_bound(values.begin(), values.end(), row_.top, std::greater()) - values.begin());
    // The k-th of some equal values adds 2 k - 1 to the square of their number.
    std::int64_t pairs = 1;
    std::int64_t all_pairs = 0;
    std::int64_t most_pairs = 0;
    std::size_t commonest = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      pairs = i > 0 && values[i] == values[i - 1] ? pairs + 2 : 1;
      all_pairs += pairs;
      commonest = pairs > most_pairs ? i : commonest;
      most_pairs = std::max(most_pairs, pairs);
      const double weight = std::max(weights_.values[i], 0x1p-100 * scale) * (1 / scale);
      errors.variance += static_cast<double>(pairs) * weight * weight * weights_.variances[i];
    }
    errors.equal_pairs = static_cast<double>(all_pairs);
    errors.commonest = {weights_.values[commonest], static_cast<double>(most_pairs + 1) / 2};
    return errors;
  }

  bool sample(std::size_t index, std::span<Band> bands) {
    const OwnErrors own = own_errors();
    weigh(rules_, row_.top, row_.values, weights_);
    const Sample sum = sum_.of(row_.values, weights_.values, index);
    const double total = sum.centre.high;
    PerRun errors = sampled_reciprocal(rules_.model, 1, sum).errors;
    const double mean = std::accumulate(errors.begin(), errors.end(), 0.0) / sample_runs;
    double variance = 0;
    for (double& error : errors) {
      error = (error - mean) * total;
      variance += error * error / (sample_runs - 1);
    }
    const Accuracy& accuracy = rules_.model.functions[Operation::divide];
    const std::optional<FunctionError> division =
        accuracy.kind == Accuracy::Kind::correctly_rounded
            ? FunctionError{}
            : function_error(rules_.model, accuracy, Set<double>::point(total));
    const Shared shared{total,         own.tops,
                        own.commonest, variance + own.variance / (total * total),
                        mean * total,  division.value_or(FunctionError{})};
    if (!division || !std::isfinite(shared.variance)) return false;
    const double shares = write_bands(rules_, weights_, shared, bands);
    add_squares(index, own, errors, variance, variance > 0 ? shares : 0);
    return true;
  }

  /// The shared errors go together in the row, and so do those of equal values.
  void add_squares(std::size_t index, const OwnErrors& own, const PerRun& errors, double variance,
                   double shares) {
    const auto elements = static_cast<double>(row_.unmasked);
    const double together = std::sqrt(own.equal_pairs) / elements;
    Sample alike;
    add_noise(alike, 1, hash_of(own.variance));
    PerRun& squares = squares_[index / rows_in_piece_];
    for (std::size_t k = 0; k < sample_runs; ++k) {
      if (shares > 0) squares[k] += shares * errors[k] * errors[k] / variance;
      squares[k] += (elements - shares) * (1 - together + together * std::pow(alike.errors[k], 2));
    }
  }

  const Rules& rules_;
  std::size_t rows_in_piece_;
  std::vector<PerRun>& squares_;  ///< One for each piece, whichever thread takes it.
  Row row_;
  TypicalWeights weights_;
  TypicalSum sum_;
};

}  // namespace

Bands band_of(const Setting& setting, const Rules& rules, const Problem& problem) {
  std::vector<PerRun> squares(element_count(problem) / problem.columns / rows_in_piece(problem) +
                              1);
  Bands bands{row_by_row<Band, RowSampler>(problem, setting, rules, squares)};
  for (const PerRun& own : squares) {
    for (std::size_t k = 0; k < sample_runs; ++k) bands.squares[k] += own[k];
  }
  return bands;
}

}  // namespace errbound::bulk::softmax
