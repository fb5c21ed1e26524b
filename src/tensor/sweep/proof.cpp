// Takes a state of balls through the steps, and turns it into bounds.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

#include "analysis/iterate/progress.hpp"
#include "rules/rounding.hpp"
#include "tensor/pages.hpp"
#include "tensor/sweep/scheme.hpp"

namespace errbound::detail::sweep {
namespace {

/// Claim: to nearest, nothing up to `end` is converted to more than this. The roundings on the way
/// total less than 2^-10 of half a gap (model.cpp), and the last is monotone. The rule of Bounded
/// would charge half a gap for the padding of an end that lies on a value of the format.
double highest_conversion(const Model& to, double end) {
  if (to.directed || to.may_truncate) return infinity;
  const double gap = std::max(binade(end) * to.format.epsilon, to.format.smallest_subnormal);
  const double before_last = sum_up(end, gap * 0x1p-11);
  const double last = round_to(to.format.format, {before_last}, Rounding::nearest);
  if (end < 0 && -end < to.format.smallest_normal) return 0;
  return std::max({before_last, last, -to.format.largest});  // An overflow may saturate.
}

class BallState {
 public:
  BallState(const Setting& setting, const Stretch& stretch, const Scheme& scheme)
      : setting_(setting), stretch_(stretch), scheme_(scheme) {}

  /// Goes back to the start.
  void load() {
    done_ = 0;
    tuned::in_shares(layout_.size, block_cells, [&](std::size_t begin, std::size_t end) {
      std::visit([&](auto values) { load_cells(values, begin, end); }, stretch_.start);
    });
  }

  void advance(std::size_t steps) {
    const auto on_cells = [&](std::size_t step, std::size_t begin, std::size_t end) {
      if (!is_in_scope()) return;
      const std::size_t after = done_ + step + 1;
      const Seen seen =
          bound_step(scheme_, {state_after(after - 1), state_after(after), planes_.stride(), begin,
                               end, allowed_.memory && stretch_.is_stored(after)});
      if (seen.may_leave_scope) may_leave_scope_ = true;
      raise_to(most_terms_, seen.most_terms);
    };
    sweep(layout_, 2 * parts_ * sizeof(double), steps, on_cells);
    done_ += steps;
  }

  bool is_in_scope() const { return !may_leave_scope_.load(std::memory_order_relaxed); }
  std::size_t most_terms() const { return most_terms_; }

  /// As `iterate` judges it.
  bool has_power() const {
    std::vector<double> references = tuned::large_vector<double>(layout_.size);
    std::vector<double> radii = tuned::large_vector<double>(layout_.size);
    tuned::in_shares(layout_.size, block_cells, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        const Bound bound = bound_at(i, false);
        references[i] = bound.reference;
        radii[i] = std::max(bound.hi - bound.reference, bound.reference - bound.lo);
      }
    });
    return Health(references, radii).has_power;
  }

  Gathered gather(std::optional<Format> output) const {
    std::atomic<Flags> flags = 0;
    const auto fill = [&](std::size_t first, std::span<Bound> piece) {
      flags |= fill_bounds(output, first, piece);
    };
    Gathered gathered;
    gathered.output.name = "result";
    gathered.output.format = output.value_or(setting_.declared.compute);
    gathered.output.bounds = tuned::large_filled<Bound>(layout_.size, fill);
    gathered.flags = flags;
    return gathered;
  }

 private:
  double* state_after(std::size_t steps) const { return planes_[steps % 2 * parts_]; }

  /// Loading from a narrower memory is a conversion, which may flush.
  Set<double> loaded(double value, std::size_t cell) const {
    Set<double> set = Set<double>::point(value);
    if (!stretch_.ranges.empty())
      set = hull(set, {stretch_.ranges[cell].lo, stretch_.ranges[cell].hi});
    if (!allowed_.memory) return set;
    const Formats formats = setting_.declared;
    return flushed(setting_.conversion(formats.compute),
                   flushed(setting_.conversion(formats.storage), set));
  }

  template <std::floating_point F>
  void load_cells(std::span<const F> values, std::size_t begin, std::size_t end) {
    const std::size_t stride = planes_.stride();
    const double scale = allowed_.scale;
    const double largest = info(setting_.declared.storage).largest;
    const double limit = std::min(largest, allowed_.operations.largest / scale);
    const bool are_points = stretch_.ranges.empty() && !allowed_.memory;
    bool are_in_range = true;
    double* cell = state_after(0) + begin;
    for (std::size_t i = begin; i < end; ++i, ++cell) {
      const double value = values[i];
      const double weight = layout_.kinds[i] == kind::hidden ? 0 : scale;
      double up = 0;
      double down = 0;
      if (!are_points) {
        const Set<double> set = loaded(value, i);
        are_in_range = are_in_range && -limit <= set.lo && set.hi <= limit;
        up = sum_up(set.hi, -value) * weight;
        down = sum_up(value, -set.lo) * weight;
      }
      are_in_range = are_in_range && std::fabs(value) <= limit;
      cell[plane::centre] = value * weight;
      cell[plane::up * stride] = up;
      cell[plane::down * stride] = down;
      if (allowed_.is_wide) cell[plane::low * stride] = 0;
    }
    if (!are_in_range) may_leave_scope_ = true;
  }

  /// Claim: rounding is monotone, so a result that is a double is within the doubles nearest to the
  /// ends. One that has another rounding to come needs the ends rounded outward.
  Bound bound_at(std::size_t i, bool is_outward) const {
    if (layout_.kinds[i] < kind::computed) {
      const double value =
          std::visit([i](auto values) -> double { return values[i]; }, stretch_.start);
      const Set<double> set = loaded(value, i);
      return {value, set.lo, set.hi};
    }
    const double* cell = state_after(done_) + i;
    const std::size_t stride = planes_.stride();
    const double unscale = 1 / allowed_.scale;
    double up = cell[plane::up * stride];
    double down = cell[plane::down * stride];
    if (allowed_.is_wide) {
      up = sum_up(up, cell[plane::low * stride]);
      down = sum_up(down, -cell[plane::low * stride]);
    }
    const double centre = cell[plane::centre];
    const double lo =
        is_outward ? -product_up(sum_up(down, -centre), unscale) : (centre - down) * unscale;
    const double hi =
        is_outward ? product_up(sum_up(centre, up), unscale) : (centre + up) * unscale;
    return {centre * unscale, std::max(lo, scheme_.results.lo) + 0.0,
            std::min(hi, scheme_.results.hi) + 0.0};
  }

  Flags fill_bounds(std::optional<Format> given, std::size_t first, std::span<Bound> piece) const {
    const Formats formats = setting_.declared;
    const Format output = given.value_or(formats.compute);
    const Model& to = setting_.conversion(output);
    const Model& from = setting_.conversion(formats.compute);
    const bool rounds = !covers(formats.compute, output);
    Flags flags = 0;
    for (std::size_t i = first; Bound & bound : piece) {
      const bool is_computed = layout_.kinds[i] >= kind::computed;
      bound = bound_at(i++, rounds || !given);
      if (output == formats.compute) continue;
      const bool is_held =
          (!is_computed || stretch_.stores_last) && covers(formats.storage, output);
      const Set<double> own{bound.lo, bound.hi};
      Set<double> set = is_held ? carried(to, from, own) : converted(to, from, own);
      if (rounds && !is_held && set.is_finite() && own.lo != own.hi) {
        const Set<double> read = flushed(from, own);
        set.lo = std::max(set.lo, -highest_conversion(to, -read.lo));
        set.hi = std::min(set.hi, highest_conversion(to, read.hi));
      }
      bound = {bound.reference, set.lo + 0.0, set.hi + 0.0, set.may_be_nan()};
      flags |= set.flags;
    }
    return flags;
  }

  const Setting& setting_;
  const Stretch& stretch_;
  const Scheme& scheme_;
  const Layout& layout_ = scheme_.layout;
  const Allowances& allowed_ = scheme_.allowed;
  std::size_t parts_ = allowed_.is_wide ? 4 : 3;
  Planes<double> planes_{layout_, 2 * parts_};
  std::size_t done_ = 0;
  std::atomic<bool> may_leave_scope_ = false;
  std::atomic<std::size_t> most_terms_ = 0;
};

/// Goes through the steps again, one at a time.
std::size_t last_step_with_power(BallState& state, const Stretch& stretch) {
  state.load();
  std::size_t last = stretch.first;
  for (std::size_t step = stretch.first + 1; step < stretch.last; ++step) {
    state.advance(1);
    if (state.has_power()) last = step;
  }
  return last;
}

std::optional<Swept> proven(const Job& job, const Stretch& stretch, const Scheme& scheme) {
  BallState state(job.setting, stretch, scheme);
  state.load();
  state.advance(stretch.steps());
  if (!state.is_in_scope()) return std::nullopt;
  const bool has_given_out = job.output && stretch.steps() > 1 && !state.has_power();
  Swept proof{state.gather(job.output), state.most_terms()};
  if (has_given_out) {
    proof.gathered.output.notes.push_back(
        giving_out_note(last_step_with_power(state, stretch) + 1, stretch.last));
    // An overflow of bounds that were already too wide says nothing about the kernel.
    proof.gathered.flags = 0;
  }
  return proof;
}

}  // namespace

std::optional<Swept> swept(const Job& job, const Stretch& stretch, const Scheme& scheme) {
  if (stretch.steps() == 0 || stretch.size() == 0) return std::nullopt;
  std::optional<Swept> all = proven(job, stretch, scheme);
  if (!all || !job.with_band) return all;
  Output& output = all->gathered.output;
  if (!std::all_of(output.bounds.begin(), output.bounds.end(), is_exact)) {
    add_band(job.setting, stretch, scheme, output);
  }
  return all;
}

}  // namespace errbound::detail::sweep
