#include "bulk/sums/chain.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "bulk/sums/block_statistics.hpp"

namespace errbound::bulk::sums {
namespace {

using detail::Sample;

/// What cutting their factors does to the total of some terms, in the chain's unit.
struct CutErrors {
  double nearest = 0;
  double up = 0;
  double down = 0;
  double toward_zero = 0;
  double variance = 0;

  void add(const CutErrors& more) {
    *this = {nearest + more.nearest, up + more.up, down + more.down, toward_zero + more.toward_zero,
             variance + more.variance};
  }

  /// To first order. `weight` is the other factor.
  void add(const FormatInfo& format, double factor, double weight) {
    const double gap = detail::gap_at(format, factor);
    const double gaps = factor / gap;
    const double error = detail::whole(gaps) - gaps;
    const double step = std::fabs(factor) > format.largest ? detail::not_a_number : gap * weight;
    const double rise = error + static_cast<double>(error < 0);
    const double fall = error - static_cast<double>(error > 0);
    nearest += error * step;
    up += rise * step;
    down += fall * step;
    toward_zero += (error - std::copysign(static_cast<double>(error * gaps > 0), gaps)) * step;
    variance += (rise - fall) * step * step / 12;
  }
};

template <std::floating_point T>
class ChainSampler {
 public:
  ChainSampler(const Rows& rows, Strand strand, const ChainSetting& setting)
      : rows_(rows),
        strand_(strand),
        setting_(setting),
        scale_(detail::scale_of(setting.mass)),
        unit_(detail::power_of_two(-scale_)),
        width_(width_for(strand.size)) {}

  Sample sample(double start, std::uint64_t seed) const {
    const Survey survey = survey_terms(start * unit_);
    Sample x;
    x.centre = {survey.total / unit_};
    x.held = setting_.model.format.format;
    x.generation = rows_.b ? 1 : 0;
    x.exact = survey.sizes == 0;
    if (x.exact) return x;
    const int reach = std::max(detail::scale_of(survey.reach), least_reach);
    x.chain.count = strand_.size + (start != 0 ? 1 : 0);
    x.chain.scale = scale_ + reach;
    x.chain.squares = std::ldexp(survey.squares, -2 * reach);
    x.chain.drift = drift_at(x.chain.scale);
    x.chain.seed = static_cast<std::uint32_t>(first_terms_hash());
    add_roundings(x, survey, survey.total - start * unit_, seed);
    if (setting_.cut != nullptr) {
      add_cuts(x, detail::mixed(seed, 1), false);
      add_cuts(x, detail::mixed(seed, 2), true);
    }
    return x;
  }

 private:
  /// A chain that is smaller, beside its row, adds no error to speak of.
  static constexpr int least_reach = -40;

  /// In the unit.
  struct Survey {
    double total = 0;
    double squares = 0;
    double sizes = 0;
    double reach = 0;  ///< The largest partial sum.
  };

  /// Partial sums are seen only between blocks. Within about sqrt(n) terms they move no further
  /// than those of the shuffled terms do, which count anyway.
  static std::size_t width_for(std::size_t size) {
    const auto periods = static_cast<std::size_t>(std::sqrt(static_cast<double>(size)) / 12);
    return lane_period * std::clamp<std::size_t>(periods, 1, block_size / lane_period);
  }

  template <std::invocable<Block<T>, std::size_t> Measure>
  auto per_block(const Measure& measure) const {
    std::vector<std::invoke_result_t<Measure, Block<T>, std::size_t>> all(strand_.parts(width_));
    in_threads(all.size(), [&](std::size_t i) {
      BlockBuffer<T> buffer;
      all[i] = measure(buffer.load(rows_, strand_.part(i, width_)), i * width_);
    });
    return all;
  }

  Survey survey_terms(double start) const {
    Survey survey{start, start * start, 0, std::fabs(start)};
    detail::Chain strides;
    decltype(strides.lanes) peaks{};
    const auto shape = [this](Block<T> block, std::size_t first) {
      return shape_of(block, first, static_cast<T>(unit_));
    };
    for (const BlockShape& block : per_block(shape)) {
      survey.total += block.total;
      survey.squares += block.squares;
      survey.sizes += block.sizes;
      survey.reach = std::max(survey.reach, std::fabs(survey.total));
      for (std::size_t j = 0; j < peaks.size(); ++j) {
        peaks[j] = std::max(peaks[j], std::fabs(strides.lanes[j] += block.lanes[j]));
      }
    }
    const float lane =
        std::max(*std::max_element(peaks.begin(), peaks.end()), detail::largest_fold(strides));
    survey.reach = std::max<double>({survey.reach, lane, std::sqrt(survey.squares)});
    if (strand_.size < 4 * width_) survey.reach = std::max(survey.reach, largest_prefix(start));
    return survey;
  }

  double largest_prefix(double total) const {
    BlockBuffer<T> buffer;
    const Block<T> block = buffer.load(rows_, strand_);
    double largest = 0;
    for (std::size_t i = 0; i < block.size; ++i) {
      total += block.a[i] * block.second(i) * unit_;
      largest = std::max(largest, std::fabs(total));
    }
    return largest;
  }

  float drift_at(int scale) const {
    const auto points = static_cast<T>(detail::points_per_unit(setting_.model.format) *
                                       detail::power_of_two(-scale));
    const auto rungs = [points](Block<T> block, std::size_t) { return rungs_of(block, points); };
    detail::Chain chain;
    for (const Rungs& block : per_block(rungs)) {
      for (std::size_t j = 0; j < block.size(); ++j) chain.ladder[j] += block[j];
      detail::note_drift(chain);
    }
    return chain.drift;
  }

  std::uint64_t first_terms_hash() const {
    BlockBuffer<T> buffer;
    const Block<T> block = buffer.load(rows_, strand_.part(0, detail::short_chain));
    std::uint64_t hash = 0;
    for (std::size_t i = 0; i < block.size; ++i) {
      hash = detail::mixed(hash, detail::hash_of(block.a[i] * block.second(i)));
    }
    return hash;
  }

  /// A rounding has a deviation of a fifth of epsilon, and a directed one a mean of 0.36 epsilon.
  /// Those of equal terms go together, so a part is in proportion to the total.
  void add_roundings(Sample& x, const Survey& survey, double total, std::uint64_t seed) const {
    if (setting_.roundings == 0) return;
    const detail::Model& model = setting_.model;
    const double epsilon = model.format.epsilon / unit_;
    const double deviation = epsilon / 5 * std::sqrt(setting_.roundings);
    const double positive = (survey.sizes + total) / 2;
    const double negative = (survey.sizes - total) / 2;
    detail::add_noise(x, deviation * std::sqrt(survey.squares), seed);
    // Terms of few sizes, such as 0.1 and -0.3, err together even where they cancel.
    const double per_term = survey.sizes / static_cast<double>(strand_.size);
    const bool is_level = per_term * survey.sizes > 0.8 * survey.squares;
    detail::add_noise(x, deviation * (is_level ? 0.7 * survey.sizes : std::fabs(total) / 2), 1);
    for (std::size_t k = 0; model.directed && k < detail::sample_runs; ++k) {
      x.errors[k] +=
          0.36 * epsilon * setting_.roundings *
          (detail::lean_of(model, 1, k) * positive + detail::lean_of(model, -1, k) * negative);
    }
  }

  /// The cuts are carried out, since they may outweigh all other errors. A device may cut only one
  /// of the factors, so theirs must not cancel.
  void add_cuts(Sample& x, std::uint64_t seed, bool of_second) const {
    const detail::Model& cut = *setting_.cut;
    const auto errors_in = [&](Block<T> block, std::size_t) {
      if (of_second) std::swap(block.a, block.b);
      CutErrors errors;
      for (std::size_t i = 0; i < block.size; ++i) {
        errors.add(cut.format, block.a[i], block.b[i] * unit_);
      }
      return errors;
    };
    CutErrors all;
    for (const CutErrors& block : per_block(errors_in)) all.add(block);
    detail::add_noise(x, std::sqrt(all.variance) / unit_, seed);
    detail::add_noise(x, all.nearest / 2 / unit_, of_second ? 3 : 2);
    for (std::size_t k = 0; (cut.directed || cut.may_truncate) && k < detail::sample_runs; ++k) {
      const double lean = detail::lean_of(cut, 1, k);
      const double one_way = lean > 0 ? all.up : all.down;
      x.errors[k] += (lean == detail::lean_of(cut, -1, k) ? one_way : all.toward_zero) / unit_;
    }
  }

  const Rows& rows_;
  Strand strand_;
  const ChainSetting& setting_;
  int scale_;
  double unit_;
  std::size_t width_;
};

template <std::floating_point T>
Sample sample_in(const Rows& rows, Strand strand, double start, const ChainSetting& setting,
                 std::uint64_t seed) {
  if (strand.size > block_size) return ChainSampler<T>(rows, strand, setting).sample(start, seed);
  // It is read several times, so it is gathered once.
  BlockBuffer<T> buffer;
  const Block<T> block = buffer.load(rows, strand);
  Rows gathered{std::span(block.a, block.size), {}};
  if (rows.b) gathered.b = std::span(block.b, block.size);
  return ChainSampler<T>(gathered, {0, block.size}, setting).sample(start, seed);
}

}  // namespace

Sample sampled_chain(const Rows& rows, Strand strand, double start, const ChainSetting& setting,
                     std::uint64_t seed) {
  return setting.model.format.format == Format::f32
             ? sample_in<float>(rows, strand, start, setting, seed)
             : sample_in<double>(rows, strand, start, setting, seed);
}

}  // namespace errbound::bulk::sums
