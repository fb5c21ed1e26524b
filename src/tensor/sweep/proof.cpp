// Takes a state of balls through the steps, and turns it into bounds.

#include "tensor/sweep/proof.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <vector>

#include "analysis/iterate/progress.hpp"
#include "number/host.hpp"
#include "rules/rounding.hpp"
#include "tensor/sweep/sweep.hpp"

namespace errbound::detail::sweep {
namespace {

/// Enough to see that bounds have power, if they have it by a wide margin.
struct Margin {
  void add(double reference, double radius) {
    if (radius == 0) return;
    squares += reference * reference;
    widest = std::max(widest, radius);
    ++inexact;
  }
  void add(const Margin& other) {
    squares += other.squares;
    widest = std::max(widest, other.widest);
    inexact += other.inexact;
  }
  bool is_wide() const {
    return inexact == 0 || (std::isnormal(squares) &&
                            8 * widest < std::sqrt(squares / static_cast<double>(inexact)));
  }

  double squares = 0;
  double widest = 0;
  std::size_t inexact = 0;
};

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
  BallState(const Setting& setting, const Stretch& stretch, const Layout& layout,
            const BoundStepping& stepping)
      : setting_(setting),
        stretch_(stretch),
        layout_(layout),
        stepping_(stepping),
        allowed_(stepping.allowed),
        parts_(allowed_.is_wide ? 4 : 3),
        planes_(layout, 2 * parts_) {}

  /// Goes back to the start.
  void load() {
    done_ = 0;
    for_each_block(layout_.size, [&](std::size_t begin, std::size_t end) {
      std::visit([&](auto values) { load_cells(values, begin, end); }, stretch_.start);
    });
  }

  void advance(std::size_t steps) {
    const auto on_cells = [&](std::size_t step, std::ptrdiff_t begin, std::ptrdiff_t end) {
      if (!is_in_scope()) return;
      const std::size_t before = done_ + step;
      const Slice<double> slice{state_after(before),
                                state_after(before + 1),
                                planes_.stride(),
                                layout_.kinds.data(),
                                begin,
                                end};
      note(stepping_.step(slice));
      if (allowed_.memory && is_stored(before + 1)) note(bound_store(allowed_, slice));
    };
    sweep(layout_, 2 * parts_ * sizeof(double), steps, on_cells);
    done_ += steps;
  }

  bool is_in_scope() const { return !may_leave_scope_.load(std::memory_order_relaxed); }
  std::size_t most_terms() const { return most_terms_; }

  /// As `iterate` judges it.
  bool has_power() const {
    const double* state = state_after(done_);
    const std::ptrdiff_t stride = planes_.stride();
    const double unscale = 1 / allowed_.scale;
    const auto reference_and_radius = [&](std::size_t i) {
      if (layout_.kinds[i] == kind::hidden) {
        const Bound bound = at_start(i);
        return std::pair(bound.reference, reach_of(bound).value());
      }
      const double* cell = state + i;
      return std::pair(*cell * unscale,
                       std::max(cell[plane::up * stride], cell[plane::down * stride]) * unscale);
    };
    std::vector<Margin> margins(block_count(layout_.size));
    for_each_block(layout_.size, [&](std::size_t begin, std::size_t end) {
      Margin margin;
      for (std::size_t i = begin; i < end; ++i) {
        const auto [reference, radius] = reference_and_radius(i);
        margin.add(reference, radius);
      }
      margins[begin / block_cells] = margin;
    });
    Margin whole;
    for (const Margin& margin : margins) whole.add(margin);
    if (whole.is_wide()) return true;
    std::vector<double> references(layout_.size);
    std::vector<double> radii(layout_.size);
    for (std::size_t i = 0; i < layout_.size; ++i) {
      std::tie(references[i], radii[i]) = reference_and_radius(i);
    }
    return Health(references, radii).has_power;
  }

  Gathered gather(Format output) const {
    std::atomic<Flags> flags = 0;
    const auto fill = [&](std::size_t first, std::span<Bound> piece) {
      flags |= fill_bounds(output, first, piece);
    };
    Gathered gathered;
    gathered.output.name = "result";
    gathered.output.format = output;
    gathered.output.bounds = tuned::large_filled<Bound>(layout_.size, fill);
    gathered.flags = flags;
    return gathered;
  }

 private:
  double* state_after(std::size_t steps) const { return planes_[steps % 2 * parts_]; }

  bool is_stored(std::size_t steps) const {
    return stretch_.stores_last || steps < stretch_.steps();
  }

  void note(const Seen& seen) {
    if (seen.may_leave_scope) may_leave_scope_ = true;
    std::size_t most = most_terms_.load(std::memory_order_relaxed);
    while (seen.most_terms > most && !most_terms_.compare_exchange_weak(most, seen.most_terms)) {
    }
  }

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

  Bound at_start(std::size_t cell) const {
    const double value =
        std::visit([cell](auto values) -> double { return values[cell]; }, stretch_.start);
    const Set<double> set = loaded(value, cell);
    return {value, set.lo, set.hi};
  }

  template <std::floating_point F>
  void load_cells(std::span<const F> values, std::size_t begin, std::size_t end) {
    const std::ptrdiff_t stride = planes_.stride();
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
  Bound computed_at(const double* cell, bool is_outward) const {
    const std::ptrdiff_t stride = planes_.stride();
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
    return {centre * unscale, std::max(lo, stepping_.results.lo) + 0.0,
            std::min(hi, stepping_.results.hi) + 0.0};
  }

  Flags fill_bounds(Format output, std::size_t first, std::span<Bound> piece) const {
    const Formats formats = setting_.declared;
    const Model& to = setting_.conversion(output);
    const Model& from = setting_.conversion(formats.compute);
    const bool rounds = !covers(formats.compute, output);
    const double* state = state_after(done_);
    Flags flags = 0;
    for (std::size_t i = first; Bound & bound : piece) {
      const bool is_computed = layout_.kinds[i] >= kind::computed;
      bound = is_computed ? computed_at(state + i, rounds) : at_start(i);
      ++i;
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
  const Layout& layout_;
  const BoundStepping& stepping_;
  const Allowances& allowed_;
  std::size_t parts_;
  Planes<double> planes_;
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

}  // namespace

std::optional<Proof> prove_stretch(const Setting& setting, Format output, const Stretch& stretch,
                                   const Layout& layout, const BoundStepping& stepping) {
  BallState state(setting, stretch, layout, stepping);
  state.load();
  state.advance(stretch.steps());
  if (!state.is_in_scope()) return std::nullopt;
  Proof proof{state.gather(output), state.most_terms()};
  if (stretch.steps() > 1 && !state.has_power()) {
    proof.note = giving_out_note(last_step_with_power(state, stretch) + 1, stretch.last);
    // An overflow of bounds that were already too wide says nothing about the kernel.
    proof.gathered.flags = 0;
  }
  return proof;
}

}  // namespace errbound::detail::sweep
