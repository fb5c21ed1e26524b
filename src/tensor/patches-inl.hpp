// The totals of a matrix product's elements, a patch at a time.

#include <atomic>
#include <mutex>

#include "rules/scales.hpp"
#include "tensor/operations.hpp"
#include "tensor/panels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

/// What all the threads of a matrix product share.
struct ProductPlan {
  Products products;
  Factors factors;
  std::optional<Looseness> looseness;
  std::uint64_t depth = 0;
  Accumulators accumulators{};
  std::size_t height = 1;  ///< Of a tile.
  std::size_t width = 1;   ///< Of a panel.
  /// Whether each column of the right factors has a pattern: 1, -1, or 0 until it is known.
  std::shared_ptr<std::vector<std::atomic<std::int8_t>>> patterns{};
};

/// An element whose totals do not tell all.
struct OddElement {
  std::size_t index;
  std::uint8_t oddities;
  Flags flags;
};

class PatchTotals {
 public:
  PatchTotals(const Node& node, const ProductPlan& plan, bool with_band)
      : context_(node.context()),
        model_(context_.model),
        plan_(plan),
        k_(plan.products.k),
        is_wide_(node.is_wide()),
        with_band_(with_band),
        stage_terms_(with_band ? std::max<std::size_t>(parts_of(k_, most_stages), 64) : k_),
        stages_(parts_of(k_, stage_terms_)),
        floats_(float_planes * plane_size),
        doubles_((double_planes + 2 * stages_) * plane_size) {}

  /// A patch of any size from the panels' corner, into the tile from a column on.
  std::vector<OddElement> compute(const Patch& whole, const Planes<double*>& tile,
                                  std::size_t column) {
    std::vector<OddElement> odd;
    Patch patch = whole;
    for (patch.row = 0; patch.row < whole.rows; patch.row += patch_rows) {
      patch.rows = std::min(patch_rows, whole.rows - patch.row);
      for (patch.column = 0; patch.column < whole.columns; patch.column += patch_columns) {
        patch.columns = std::min(patch_columns, whole.columns - patch.column);
        multiply_sizes(patch);
        multiply_references(patch);
        const std::size_t corner = patch.row * plan_.products.n + column + patch.column;
        prove(patch, tile, corner, odd);
        if (with_band_) add_band(patch, tile, corner);
      }
    }
    return odd;
  }

 private:
  /// The band sees the partial sums at the ends of so many stages.
  static constexpr std::size_t most_stages = 8;
  static constexpr std::size_t plane_size = patch_rows * patch_columns;
  enum FloatPlane : std::uint8_t {
    masses,
    radii,
    counts,
    squares,
    variances,
    commons,
    covariances,
    float_run,
    float_planes
  };
  enum DoublePlane : std::uint8_t {
    middles,
    offsets,
    double_run,
    running,
    gaps,
    losses = gaps + rungs,
    double_planes = losses + rungs
  };

  float* plane(FloatPlane which) const { return &floats_[which * plane_size]; }
  double* plane(DoublePlane which, std::size_t rung = 0) const {
    return &doubles_[(which + rung) * plane_size];
  }
  /// The total up to a stage's end. Only f64 has a low part.
  double* prefix(std::size_t stage, bool is_low = false) const {
    return plane(double_planes, 2 * stage + (is_low ? 1 : 0));
  }
  Pair prefix_at(std::size_t stage, std::size_t at) const {
    return {load(prefix(stage) + at), is_wide_ ? load(prefix(stage, true) + at) : 0};
  }

  /// Calls `visit(place in a plane, row, column, unit)` for each vector of the patch.
  template <std::invocable<std::size_t, std::size_t, std::size_t, Lanes> Visit>
  HWY_INLINE static void for_each_vector(const Patch& patch, const Visit& visit) {
    for (std::size_t i = 0; i < patch.rows; ++i) {
      const Lanes unit = patch.left.units[patch.row + i];
      for (std::size_t j = 0; j < patch.columns; j += lanes) {
        visit(i * patch_columns + j, i, j, unit * load(&patch.right.units[patch.column + j]));
      }
    }
  }

  void multiply_sizes(const Patch& patch) {
    const Panel& a = patch.left;
    const Panel& b = patch.right;
    const auto product = [&](const float* left, const float* right, FloatPlane to,
                             bool adds = false) HWY_ATTR {
      multiply<Into::added>(patch, left, right, 0, k_, adds ? plane(to) : nullptr, plane(to));
    };
    // The errors of each factor times some size of the other.
    const auto cross = [&](Buffer<float> Panel::*errors, Buffer<float> Panel::*sizes, FloatPlane to)
                           HWY_ATTR {
                             if (a.is_inexact) product((a.*errors).data(), (b.*sizes).data(), to);
                             if (b.is_inexact)
                               product((a.*sizes).data(), (b.*errors).data(), to, a.is_inexact);
                           };
    product(a.outer.data(), b.outer.data(), masses);
    cross(&Panel::radii, &Panel::outer, radii);
    // Floats count exactly so far.
    has_counts_ = a.has_zeros && b.has_zeros && k_ <= 1U << 24 && are_both_sparse(patch);
    if (has_counts_) {
      std::unique_lock lock(patch.left.mutex);
      const float* present = patch.left.presence();
      lock.unlock();
      product(present, patch.right.presence(), counts);
    }
    if (!with_band_) return;
    product(a.squares.data(), b.squares.data(), squares);
    cross(&Panel::variances, &Panel::squares, variances);
    cross(&Panel::commons, &Panel::values, commons);
    if (is_normalised(patch)) product(a.variances.data(), b.values.data(), covariances);
  }

  bool is_normalised(const Patch& patch) const {
    return plan_.looseness && plan_.looseness->normalised && patch.left.is_inexact;
  }

  /// A left factor's error counts by its partner's distance from the normalised result.
  void cancel_shared_errors(const Patch& patch) {
    for_each_vector(patch, [&](std::size_t at, std::size_t i, std::size_t j, Lanes) HWY_ATTR {
      const auto& [total, variance, common] = patch.left.totals[patch.row + i];
      const Lanes result = total == 0 ? 0
                                      : load(prefix(stages_ - 1) + at) /
                                            (total * load(&patch.right.units[patch.column + j]));
      const Lanes own = load(plane(variances) + at);
      const Lanes uncut = *plan_.looseness->normalised / patch.left.deviation_unit() * 0.5;
      // The floats' own errors must not cancel what there is.
      store(own * (1 + 0x1p-12) + result * (result * variance - 2 * load(plane(covariances) + at)) +
                uncut * uncut * load(plane(squares) + at),
            plane(variances) + at);
      store(load(plane(commons) + at) - result * common, plane(commons) + at);
    });
  }

  /// Otherwise the lesser of two lines' counts is within a sixteenth of the terms'.
  bool are_both_sparse(const Patch& patch) const {
    const auto is_sparse = [this](const Panel& own, std::size_t first, std::size_t count) {
      return *std::min_element(&own.nonzeros[first], &own.nonzeros[first + count]) <
             static_cast<double>(k_) * 15 / 16;
    };
    return is_sparse(patch.left, patch.row, patch.rows) &&
           is_sparse(patch.right, patch.column, patch.columns);
  }

  void multiply_references(const Patch& patch) {
    const Panel& a = patch.left;
    const Panel& b = patch.right;
    double* const highs = plane(double_run);
    if (is_wide_) {
      std::fill_n(prefix(0, true), rounded_up(patch.rows, register_rows) * patch_columns, 0);
      for_each_vector(patch, [&](std::size_t at, std::size_t, std::size_t, Lanes unit) HWY_ATTR {
        const Lanes offset = 16 * binade(load(plane(masses) + at)) * unit;
        store(offset, plane(offsets) + at);
        store(offset, highs + at);
      });
    }
    for (std::size_t stage = 0; stage < stages_; ++stage) {
      const std::size_t first = stage * stage_terms_;
      const std::size_t end = std::min(first + stage_terms_, k_);
      double* const totals = prefix(stage, is_wide_);
      if (!is_wide_) {
        multiply<Into::added>(patch, a.reference.data(), b.reference.data(), first, end,
                              stage > 0 ? prefix(stage - 1) : nullptr, totals);
        continue;
      }
      if (stage > 0) std::copy_n(prefix(stage - 1, true), plane_size, totals);
      multiply_in_pairs(patch, first, end, highs, totals);
      if (a.is_inexact)
        multiply<Into::added>(patch, a.low.data(), b.reference.data(), first, end, totals, totals);
      if (b.is_inexact)
        multiply<Into::added>(patch, a.reference.data(), b.low.data(), first, end, totals, totals);
      for (std::size_t at = 0; at < plane_size; ++at)
        prefix(stage)[at] = highs[at] - plane(offsets)[at];
    }
    if (!a.is_lopsided && !b.is_lopsided) return;
    multiply<Into::added>(patch, (a.is_lopsided ? a.middle : a.reference).data(),
                          (b.is_lopsided ? b.middle : b.reference).data(), 0, k_, nullptr,
                          plane(middles));
  }

  /// The step of an element's terms, or 0 if it is below `needed`.
  double step_of_terms(const Patch& patch, std::size_t row, std::size_t column,
                       double needed) const {
    std::unique_lock lock(patch.left.mutex);
    const double of_lines = patch.left.step(row) * patch.right.step(column);
    lock.unlock();
    if (of_lines >= needed) return of_lines;
    Lanes step = infinity;
    for (std::size_t t = 0; t < k_ && any(step >= needed); ++t) {
      step = min(step, step_of(patch.left.at(row, t)) * step_of(patch.right.at(column, t)));
    }
    return any(step >= needed) ? least_of(step) : 0;
  }

  static void store_in(const Patch& patch, std::size_t j, Lanes x, double* to) {
    if (HWY_LIKELY(j + lanes <= patch.columns)) return store(x, to);
    std::copy_n(each_of(x).begin(), patch.columns - j, to);
  }

  std::uint64_t roundings_of_a_term() const {
    return plan_.looseness                  ? plan_.looseness->roundings + 1
           : plan_.factors.multiply_exactly ? 0
                                            : 1;
  }

  /// Claim: with M at least the total of the terms' sizes, S the product of the centres and R that
  /// of the radii, the real terms total S within R, and the positive ones at most (M + S + R) / 2.
  /// Rounding them moves each by a share of its size, and by what underflow may lose.
  ///
  /// A term of the host's products passes through at most `passes` roundings, its factors'
  /// conversions to float included. In f64 the products of the low parts, below 2^-52 M, have as
  /// many, and one of them is left out.
  void prove(const Patch& patch, const Planes<double*>& tile, std::size_t corner,
             std::vector<OddElement>& odd) const {
    const Panel& a = patch.left;
    const Panel& b = patch.right;
    const auto k = static_cast<double>(k_);
    const std::size_t runs = k_ / run_terms + stages_;
    const auto passes = static_cast<double>(std::min(k_, run_terms) + 2 * runs + 8);
    const double of_floats = 1 + growth(passes * 0x1p-23);
    const double host = is_wide_ ? (k + passes) * (k + passes) * 0x1p-99 : passes * 0x1p-52;
    const Looseness loose = plan_.looseness.value_or(Looseness());
    const Model& operand = context_.setting.conversion(context_.operand());
    const double share = looseness_of(model_, operand, roundings_of_a_term(), 0, 1).relative;
    const bool may_underflow =
        plan_.looseness || !(a.least * b.least > model_.format.smallest_normal);
    const double each_lost =
        may_underflow
            ? looseness_of(model_, operand, 0, plan_.looseness ? 2 : 1, loose.least_scale).absolute
            : 0;
    const double factor_lost =
        looseness_of(model_, operand, 0, loose.roundings, loose.least_scale).absolute;
    const double headroom = loose.largest_scale * (2 + growth(2 * k * model_.addition.unit));
    const bool is_lopsided = a.is_lopsided || b.is_lopsided;
    const double finest =
        std::max({model_.format.smallest_subnormal, model_.flush_below, 0x1p-900});
    Factors lifts = plan_.factors;
    for (Factor* own : {&lifts.a, &lifts.b})
      own->lift = detail::quotient_up(own->lift, loose.least_scale);
    const bool has_oddities =
        is_odd(a, patch.row, patch.rows) || is_odd(b, patch.column, patch.columns);
    for_each_vector(patch, [&](std::size_t at, std::size_t i, std::size_t j, Lanes unit) HWY_ATTR {
      const std::size_t row = patch.row + i;
      const std::size_t column = patch.column + j;
      const std::size_t index = corner + i * plan_.products.n + j;
      Pair total = prefix_at(stages_ - 1, at);
      if (is_wide_) total = exact_sum(total.high, total.low);
      const Lanes scaled_mass = load(plane(masses) + at);
      const Lanes mass = scaled_mass * of_floats * unit;
      const Lanes spread = a.is_inexact || b.is_inexact
                               ? load(plane(radii) + at) * (of_floats * a.error_unit()) * unit
                               : 0;
      const Lanes skew = is_lopsided ? load(plane(middles) + at) - total.high : total.low;
      Lanes count =
          where(scaled_mass > 0, has_counts_ ? load(plane(counts) + at)
                                             : min(a.nonzeros[row], load(&b.nonzeros[column])));
      const Lanes largest = max(a.largest[row], load(&b.largest[column]));
      const Lanes lost =
          count * (each_lost + 2 * factor_lost * (largest + factor_lost)) * (1 + share);
      // The last term is for the host's own underflow.
      Lanes error = padded(spread + (host + share) * mass + lost + abs(skew) * 0x1p-51 +
                           where(count > 0, k * 0x1p-1022));
      const Lanes centre = total.high + (is_lopsided ? skew : 0);
      Lanes positive = padded((mass + centre) * 0.5 + mass * 0x1p-51 + error);
      Lanes negative = padded((mass - centre) * 0.5 + mass * 0x1p-51 + error);
      Lanes resolution = where(count > 0, infinity);
      // An exact total is a multiple of the step that it needs.
      const Lanes needed = max(max(positive, negative) * (model_.format.epsilon / 2), finest);
      const Lanes steps = total.high * inverse_of_power(binade(needed));
      const Mask may_be_exact = count > 0 && spread == 0 && skew == 0 && rint(steps) == steps &&
                                all_lanes(!plan_.looseness && !is_lopsided);
      if (any(may_be_exact)) {
        std::array<double, lanes> found{};
        for_each_in(may_be_exact, j, patch.columns, [&](std::size_t own) HWY_ATTR {
          found[own - j] = step_of_terms(patch, row, patch.column + own, each_of(needed)[own - j]);
        });
        const Lanes step = load(found.data());
        resolution = where(step > 0, 1 / step, resolution);
        error = where(step == 0, error);
      }
      // A lone rounding is charged by its binade, and without a look at the terms' own overflow.
      const Mask may_overflow =
          !(max(mass, plan_.looseness ? largest * loose.largest_sum : 0) * headroom <=
            model_.format.largest);
      count = where(count > 0 && (may_overflow || all_lanes(plan_.looseness.has_value())),
                    max(count, 3), count);
      const auto put = [&](double* Planes<double*>::*which, Lanes x)
                           HWY_ATTR { store_in(patch, j, x, tile.*which + index); };
      put(&Room::reference, total.high);
      if (is_wide_) put(&Room::low, total.low);
      put(&Room::lo_rest, skew - error);
      put(&Room::hi_rest, skew + error);
      put(&Room::positive, positive);
      put(&Room::negative, negative);
      put(&Room::count, count);
      put(&Room::resolution, resolution);
      if (lifts.a.lift > 0) {
        put(&Room::lifted,
            lifted_product(lifts, {a.least, b.least}, {a.largest[row], load(&b.largest[column])}));
      }
      // Sizes that were raised may be most of such a mass.
      const Mask is_lost =
          plan_.looseness
              ? may_overflow || !(largest * loose.largest_scale <= operand.format.largest)
              : scaled_mass > 0 && scaled_mass < k * Panel::scaled_floor * Panel::scaled_top * 64;
      for_each_in(
          is_lost || all_lanes(has_oddities), j, patch.columns, [&](std::size_t own) HWY_ATTR {
            const std::size_t line = patch.column + own;
            const bool lacks_totals = each_of(where(is_lost, 1))[own - j] != 0;
            const auto oddities = static_cast<std::uint8_t>(a.oddities[row] | b.oddities[line] |
                                                            (lacks_totals ? extreme : 0));
            const Flags flags = a.flags[row] | b.flags[line];
            if (oddities != 0 || flags != 0) odd.push_back({index + own - j, oddities, flags});
          });
    });
  }

  static bool is_odd(const Panel& own, std::size_t first, std::size_t count) {
    for (std::size_t line = first; line < first + count; ++line) {
      if (own.oddities[line] != 0 || own.flags[line] != 0) return true;
    }
    return false;
  }

  /// A search of every element would take a hundred times as long as the rest. So each line with a
  /// pattern meets a few partners, and stands for its elements in proportion to their size.
  void find_resonances(const Patch& patch) {
    rows_found_.assign(patch.rows, {});
    columns_found_.assign(patch.columns, {});
    std::vector<std::size_t> rows;
    std::vector<std::size_t> columns;
    const auto find_rows = [&] {
      const std::lock_guard lock(patch.left.mutex);
      for (std::size_t i = 0; i < patch.rows; ++i) {
        if (patch.left.has_pattern(patch.row + i)) rows.push_back(i);
      }
      return !rows.empty();
    };
    const auto find_columns = [&] {
      for (std::size_t j = 0; j < patch.columns; ++j) {
        std::atomic<std::int8_t>& known = (*plan_.patterns)[patch.first_column + patch.column + j];
        if (known == 0) known = patch.right.has_pattern(patch.column + j) ? 1 : -1;
        if (known > 0) columns.push_back(j);
      }
      return !columns.empty();
    };
    const bool rows_first = plan_.products.m < plan_.products.n;
    resonates_ = k_ >= least_resonant_terms &&
                 (rows_first ? find_rows() && find_columns() : find_columns() && find_rows());
    if (!resonates_) return;
    std::vector<double> terms(k_);
    const auto search = [&](std::size_t i, std::size_t j, std::optional<Resonance>& most) {
      const std::size_t at = i * patch_columns + j;
      const double unit = patch.left.units[patch.row + i] * patch.right.units[patch.column + j];
      const double size = std::sqrt(plane(squares)[at]) * unit;
      if (!most) most.emplace();
      if (size == 0 || is_one_sided(prefix(stages_ - 1)[at], plane(masses)[at] * unit)) return;
      for (std::size_t t = 0; t < k_; ++t)
        terms[t] = patch.left.at(patch.row + i, t) * patch.right.at(patch.column + j, t);
      const Resonance own = resonance_of(model_, terms, 1);
      most = {std::max(most->reach, own.reach / size), std::max(most->joining, own.joining / size),
              std::max(most->drift, own.drift / size)};
    };
    static constexpr std::size_t tries = 3;
    const auto partner = [](const std::vector<std::size_t>& all, std::size_t of, std::size_t turn) {
      return all[(of + turn * all.size() / std::min(tries, all.size())) % all.size()];
    };
    for (std::size_t turn = 0; turn < tries; ++turn) {
      for (const std::size_t i : rows) {
        if (turn < columns.size()) search(i, partner(columns, i, turn), rows_found_[i]);
      }
      for (const std::size_t j : columns) {
        if (turn < rows.size()) search(partner(rows, j, turn), j, columns_found_[j]);
      }
    }
  }

  HWY_INLINE Course course_at(std::size_t at, std::size_t i, std::size_t j, Lanes unit,
                              Lanes count) const {
    Course course{count, 0, load(plane(squares) + at) * unit * unit, 0, 0, 0};
    for (std::size_t stage = 0; stage < stages_; ++stage)
      course.as_written = max(course.as_written, abs(load(prefix(stage) + at)));
    if (!resonates_ || !rows_found_[i]) return course;
    const Lanes size = sqrt(course.squares);
    const auto figure = [&](double Resonance::*which) HWY_ATTR {
      std::array<double, lanes> all{};
      for (std::size_t own = j; own < std::min(j + lanes, columns_found_.size()); ++own) {
        if (columns_found_[own])
          all[own - j] = std::max(*rows_found_[i].*which, *columns_found_[own].*which);
      }
      return load(all.data()) * size;
    };
    return {count,
            course.as_written,
            course.squares,
            figure(&Resonance::reach),
            figure(&Resonance::joining),
            figure(&Resonance::drift)};
  }

  /// A sum that starts at 1.5 2^p gaps rounds each term to that gap, so one product of matrices
  /// finds the losses of all elements.
  template <std::floating_point F>
  void find_losses(const Patch& patch, const F* a, const F* b, F* run, std::size_t rung) {
    constexpr double offset = 1.5 / std::numeric_limits<F>::epsilon();
    const auto part_at = [&](std::size_t stage, std::size_t at) HWY_ATTR {
      const Pair end = prefix_at(stage, at);
      const Pair start = stage > 0 ? prefix_at(stage - 1, at) : Pair{0, 0};
      return Pair{end.high - start.high, end.low - start.low};
    };
    for (std::size_t stage = 0; stage < stages_; ++stage) {
      for_each_vector(patch, [&](std::size_t at, std::size_t, std::size_t, Lanes unit) HWY_ATTR {
        const Lanes start = load(plane(gaps, rung) + at) * offset - part_at(stage, at).high * 0.5;
        store(is_wide_ ? start : min(start * inverse_of_power(unit), 0x1p100), run + at);
        store(load(run + at), plane(offsets) + at);
      });
      multiply<Into::continued>(patch, a, b, stage * stage_terms_,
                                std::min((stage + 1) * stage_terms_, k_), run, run);
      for_each_vector(patch, [&](std::size_t at, std::size_t, std::size_t, Lanes unit) HWY_ATTR {
        const Pair part = part_at(stage, at);
        const Lanes added = load(run + at) - load(plane(offsets) + at);
        const Lanes lost = (stage > 0 ? load(plane(running) + at) : 0) +
                           ((is_wide_ ? added : added * unit) - part.high - part.low);
        store(lost, plane(running) + at);
        store(stage == 0 ? lost : farther(load(plane(losses, rung) + at), lost),
              plane(losses, rung) + at);
      });
    }
  }

  void add_band(const Patch& patch, const Planes<double*>& tile, std::size_t corner) {
    const Panel& a = patch.left;
    const Panel& b = patch.right;
    find_resonances(patch);
    if (is_normalised(patch)) cancel_shared_errors(patch);
    const auto count_at = [&](std::size_t i, std::size_t j) HWY_ATTR {
      return min(a.nonzeros[patch.row + i], load(&b.nonzeros[patch.column + j]));
    };
    const auto inherited_at = [&](std::size_t at, Lanes unit) HWY_ATTR {
      if (!a.is_inexact && !b.is_inexact) return Moments{0, 0, 0};
      return Moments{load(plane(variances) + at), load(plane(commons) + at), 0} *
             (unit * a.deviation_unit());
    };
    // Terms of random signs are as likely to round up as down, so their losses only wander. Beside
    // far larger errors of the factors, the drift is taken to be that of equal terms.
    const bool is_patterned = resonates_ || k_ < least_resonant_terms;
    const auto assumed_drift = [&](Lanes count) HWY_ATTR {
      return is_patterned ? count * 0.125 : sqrt(count * 0.125);
    };
    bool drift_matters = false;
    for_each_vector(patch, [&](std::size_t at, std::size_t i, std::size_t j, Lanes unit) HWY_ATTR {
      const Lanes total = load(prefix(stages_ - 1) + at);
      const Lanes sizes = load(plane(squares) + at) * unit * unit;
      // Each factor's signs may be random and yet the same as the other's.
      Mask matters = total * total > 25 * sizes;
      if (is_patterned) {
        const Lanes drift = assumed_drift(count_at(i, j)) * model_.format.epsilon;
        matters = inherited_at(at, unit).variance < drift * drift * max(sizes, total * total);
      }
      drift_matters = drift_matters || any(before(patch.columns, j) && matters);
    });
    // Equal terms at an unknown scale may lose any share of a gap. A far coarser gap gives a second
    // draw of that share, if the terms span many of it.
    const bool is_redrawn =
        plan_.looseness && static_cast<double>(k_) * model_.format.epsilon < 1.0 / 64;
    if (drift_matters) {
      for_each_vector(
          patch, [&](std::size_t at, std::size_t i, std::size_t j, Lanes unit) HWY_ATTR {
            PerRung own = gaps_of(model_.format, course_at(at, i, j, unit, count_at(i, j)),
                                  plan_.accumulators);
            if (is_redrawn) own[1] = own[0] * 16;
            for (std::size_t r = 0; r < rungs; ++r) store(own[r], plane(gaps, r) + at);
          });
    }
    for (std::size_t r = 0; r < rungs && drift_matters; ++r) {
      if (is_wide_) {
        find_losses(patch, a.reference.data(), b.reference.data(), plane(double_run), r);
      } else {
        find_losses(patch, a.values.data(), b.values.data(), plane(float_run), r);
      }
    }
    const double joining_drift =
        static_cast<double>(plan_.accumulators.groups + plan_.accumulators.tail) / 4;
    for_each_vector(patch, [&](std::size_t at, std::size_t i, std::size_t j, Lanes unit) HWY_ATTR {
      const Course course = course_at(at, i, j, unit, count_at(i, j));
      const Lanes total = load(prefix(stages_ - 1) + at);
      PerRung lost{0, 0, 0};
      if (drift_matters) {
        lost = {load(plane(losses, 0) + at),
                load(plane(losses, 1) + at) * (is_redrawn ? 1.0 / 16 : 1),
                load(plane(losses, 2) + at)};
      } else {
        lost[0] = copysign(
            assumed_drift(course.count) * gaps_of(model_.format, course, plan_.accumulators)[0],
            total);
      }
      const ChainFigures chain = figures_of(model_, course, total, plan_.accumulators,
                                            static_cast<double>(plan_.depth), lost, joining_drift);
      const Moments of_terms =
          inherited_at(at, unit) + products_errors(model_, roundings_of_a_term(), total,
                                                   course.squares, load(plane(masses) + at) * unit);
      const Moments errors = inherited_errors(of_terms, total, course.squares) + chain.inner;
      const auto put = [&](double* Planes<double*>::*which, Lanes x) HWY_ATTR {
        store_in(patch, j, x, tile.*which + corner + i * plan_.products.n + j);
      };
      put(&Room::variance, errors.variance);
      put(&Room::common, errors.common);
      put(&Room::bias, errors.bias);
      put(&Room::reach, chain.reach);
      put(&Room::squares, course.squares);
      put(&Room::drift, chain.drift);
    });
  }

  Context context_;
  const Model& model_;
  const ProductPlan& plan_;
  std::size_t k_;
  bool is_wide_;
  bool with_band_;
  std::size_t stage_terms_;
  std::size_t stages_;
  Buffer<float> floats_;
  Buffer<double> doubles_;
  bool has_counts_ = false;
  bool resonates_ = false;
  // Relative to the root of the terms' squares. None for a line without a pattern.
  std::vector<std::optional<Resonance>> rows_found_;
  std::vector<std::optional<Resonance>> columns_found_;
};

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
