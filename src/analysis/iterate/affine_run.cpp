// Runs each step in Affine, over all the states that the earlier steps may have left.

#include <algorithm>
#include <limits>
#include <optional>

#include "analysis/iterate/deviations.hpp"
#include "analysis/iterate/progress.hpp"
#include "number/affine_rules.hpp"
#include "number/setting.hpp"

namespace errbound::detail {
namespace {

using affine::Form;

/// The state between two steps. A Session must be in force.
class AffineState {
 public:
  AffineState(Target target, const Start& start, Method method)
      : target_(target),
        context_(target),
        method_(method),
        forms_(start.values.size()),
        centres_(start.values),
        deviations_(first_radii(start), method),
        tape_(forms_.size(),
              [this](std::span<const Slope> slopes) { return deviations_.reach(slopes); }) {}

  [[gnu::flatten]] void take_step(const Advance<Form>& advance, std::size_t earlier_steps) {
    tape_.restart(deviations_.radii());
    for (std::size_t i = 0; i < forms_.size(); ++i) forms_[i] = State<Form>(as_read(i));
    {
      const SavedEnvironment environment;  // The step may leave other modes behind.
      advance(earlier_steps, forms_);
    }
    gather();
  }

  Health health() const { return {centres_, deviations_.radii()}; }

  /// Whether the box has grown far beyond the sum of all roundings, and the dense method is
  /// affordable. Without cancellation across steps, that method would do no better.
  bool wants_dense_method(const Health& health) const {
    constexpr std::size_t most_visits = std::size_t{1} << 28;
    return method_ == Method::sparse && forms_.size() <= Deviations::most_dense_elements &&
           forms_.size() * tape_.size() <= most_visits && health.widest > 4 * roundings_;
  }

  std::vector<Bound> bounds(Format output, bool by_way_of_storage) const {
    const Model& own = conversion(context_.format());
    const Model& memory = conversion(context_.storage);
    std::vector<Bound> result;
    for (std::size_t i = 0; i < centres_.size(); ++i) {
      Set<double> set = affine::range(ball(i));
      if (by_way_of_storage && output != context_.storage) {
        set = converted(own, memory, converted(memory, own, set));
      }
      set = converted(conversion(output), own, set);
      result.push_back({centres_[i], set.lo + 0.0, set.hi + 0.0, set.may_be_nan()});
    }
    return result;
  }

 private:
  const Model& conversion(Format format) const { return context_.setting.conversion(format); }

  std::vector<double> first_radii(const Start& start) {
    std::vector<double> radii;
    for (std::size_t i = 0; i < start.values.size(); ++i) {
      const Form form = start_element<Form>(target_, start, i).value;
      radii.push_back(affine::is_bounded(form) ? form.error : infinity);
      if (affine::is_bounded(form)) roundings_ = std::max(roundings_, form.error);
    }
    return radii;
  }

  Form ball(std::size_t element) const {
    const double radius = deviations_.radii()[element];
    if (radius == infinity) return affine::unbounded(centres_[element]);
    return {.centre = centres_[element], .radius = radius};
  }

  /// The ideal value is what the last step computed. That may have been kept wide, and any reader
  /// may see it rounded, or as memory holds it.
  Form as_read(std::size_t element) const {
    Form form = ball(element);
    if (form.radius != 0) {
      form.node = Tape::node_of(element);
      form.weight = 1;
      form.stamp = tape_.stamp();
    }
    if (context_.storage != context_.format()) {
      form =
          affine::through_memory(conversion(context_.storage), conversion(context_.format()), form);
    }
    form = affine::rounded(context_.model, form);
    form.origin = context_.setting.origin;
    form.is_state = form.node != 0;
    return form;
  }

  /// With its additions charged, and a literal made a value. A foreign value is refused.
  Form finished(const State<Form>& state) const {
    meet(state.owner);
    if (!state.computed || state.value.origin != context_.setting.origin) {
      return Rules<Form>::apply(target_, Unary::stored, state).value;
    }
    if (state.value.count > 2) note_unordered_sum(state.value.count);
    return affine::closed(context_.additions(context_.units(), {}), state.value);
  }

  void gather() {
    // A sum over the whole state would otherwise cost every element a walk over all the others.
    const std::size_t budget = method_ == Method::dense ? std::numeric_limits<std::size_t>::max()
                                                        : 256 + 64 * (tape_.size() / forms_.size());
    double rounding = 0;
    for (std::size_t i = 0; i < forms_.size(); ++i) {
      const Form form = finished(forms_[i]);
      centres_[i] = form.centre;
      if (!affine::is_bounded(form)) {
        deviations_.add_row({}, infinity);
        continue;
      }
      rounding = std::max(rounding, form.error);
      if (affine::tape_of(form) == nullptr) {
        deviations_.add_row({}, affine::reach(form));
      } else if (form.is_state && context_.storage == context_.format()) {
        // A copy of an element is that element, with no new error, unless memory narrowed it.
        const Slope itself{form.node - Tape::node_of(0), 1};
        deviations_.add_row({&itself, 1}, 0);
      } else {
        const Expansion& expansion = tape_.expand({form.node, form.weight}, {}, budget);
        deviations_.add_row(expansion.slopes, expansion.remainder + form.error);
      }
    }
    roundings_ += rounding;
    deviations_.advance();
  }

  Target target_;
  Context context_;
  Method method_;
  double roundings_ = 0;  ///< The total of each step's largest.
  std::vector<State<Form>> forms_;
  std::vector<double> centres_;
  Deviations deviations_;
  Tape tape_;
};

/// Nothing, if the dense method should take over.
std::optional<Progress> run_by(Method method, const Iteration& iteration,
                               const Advance<Form>& advance, const Start& start,
                               const Schedule& schedule) {
  AffineState state(iteration.target, start, method);
  Progress progress;
  Endurance endurance{start.step};
  double largest = state.health().largest;
  bool is_of_use = true;
  std::size_t step = start.step;
  for (const std::size_t wanted : schedule.steps()) {
    for (; step < wanted && is_of_use; ++step) {
      state.take_step(advance, step);
      const Health health = state.health();
      if (state.wants_dense_method(health)) return std::nullopt;
      const bool decided = !Session::finish().undecided_branch;
      endurance.add(step + 1, health, decided);
      largest = std::max(largest, health.largest);
      progress.widest = std::max(progress.widest, health.worst());
      is_of_use = decided && (health.has_power || health.worst() <= largest);
    }
    Snapshot& snapshot = progress.snapshots.emplace_back();
    snapshot.endurance = endurance;
    snapshot.decided = step == wanted && !Session::finish().undecided_branch;
    if (snapshot.decided)
      snapshot.bounds = state.bounds(iteration.output(), is_stored(iteration, schedule, wanted));
    if (endurance.last_with_power != wanted) progress.widest = infinity;
  }
  progress.findings = Session::finish();
  return progress;
}

}  // namespace

Progress run_affine(const Iteration& iteration, const Start& start, const Schedule& schedule) {
  // Up to here the dense method costs little more than the step itself.
  constexpr std::size_t small_state = 16;
  const Advance<Form> advance = iteration.affine();
  if (start.values.size() > small_state) {
    std::optional<Progress> sparse = run_by(Method::sparse, iteration, advance, start, schedule);
    if (sparse) return std::move(*sparse);
  }
  return run_by(Method::dense, iteration, advance, start, schedule).value();
}

}  // namespace errbound::detail
