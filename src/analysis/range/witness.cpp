#include "analysis/range/witness.hpp"

#include <algorithm>

#include <errbound/number/number.hpp>
#include <errbound/number/ordered_sum.hpp>

#include "analysis/range/recording.hpp"
#include "number/hash.hpp"

namespace errbound::detail::range {
namespace {

/// Of all runs, in operations.
constexpr double most_work_of_runs = 1 << 26;
constexpr double work_of_a_function = 64;

/// The operands that a run needs.
std::span<const Id> needed(const Node& node) {
  const bool takes_first = node.kind == Kind::either || node.kind == Kind::equivalent ||
                           node.kind == Kind::proven_by || node.kind == Kind::finish_dot;
  return node.used().first(takes_first ? 1 : node.used().size());
}

class Runner {
 public:
  Runner(const Graph& graph, Id element) : graph_(graph), computed_(element + 1) {
    std::vector<bool> is_needed(element + 1);
    is_needed[element] = true;
    for (Id id = element + 1; id-- > 0;) {
      if (!is_needed[id]) continue;
      const Node& node = graph.nodes[id];
      for (const Id operand : needed(node)) is_needed[operand] = true;
      (node.kind == Kind::input ? inputs_ : steps_).push_back(id);
      work_ += work_of(node);
    }
    std::ranges::reverse(steps_);
  }

  /// Of one run. Infinite if there is none.
  double work() const { return work_; }
  const std::vector<Id>& inputs() const { return inputs_; }

  /// The distance from the real result, which is computed in `real`.
  template <BeyondDouble Real>
  double error_at(std::span<const double> values, std::vector<Real>& real) {
    real.resize(computed_.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      real[inputs_[i]] = {computed_[inputs_[i]] = values[i]};
    for (const Id id : steps_) {
      computed_[id] = rounded_result(id);
      real[id] = real_result(id, real);
    }
    if (real.back() == Real{computed_.back()}) return 0;
    const double error = std::fabs(nearest(real.back() + Real{-computed_.back()}).value);
    return std::isnan(error) ? HUGE_VAL : error;
  }

 private:
  const Parameters& parameters_of(const Node& node) const {
    return graph_.parameters[node.parameters];
  }

  double work_of(const Node& node) const {
    const bool is_mixed = node.kind == Kind::iterated ||
                          (node.kind == Kind::one_of && node.operands[0] != node.operands[1]);
    const bool is_in_other_format =
        node.kind == Kind::finish_sum && node.format != graph_.setting->declared.compute;
    if (is_mixed || is_in_other_format || node.kind == Kind::estimate) return infinity;
    if (node.kind == Kind::repeat) return 2 * count_up(parameters_of(node).counts[0]);
    const bool is_function = node.kind == Kind::function || node.kind == Kind::weight ||
                             (node.kind == Kind::binary && Binary{node.operation} >= Binary::pow);
    return is_function ? work_of_a_function : 1;
  }

  /// What both kinds of run do alike. Any other node has the value of its first operand.
  template <Point Number>
  Number exact_result(Id id, const std::vector<Number>& all) const {
    const Node& node = graph_.nodes[id];
    const Number& a = all[node.operands[0]];
    const Number& b = all[node.operands[1]];
    const auto truth = [](bool is_true) { return Number{is_true ? 1.0 : 0.0}; };
    switch (node.kind) {
      case Kind::constant:
        return Number{graph_.values[id].real.may_be_nan() ? not_a_number
                                                          : graph_.values[id].real.lo};
      case Kind::compare:
        return truth(relates(Relation{node.operation}, a, b));
      case Kind::negation:
        return truth(a == truth(false));
      case Kind::conjunction:
        return a == truth(true) ? b : a;
      case Kind::select:
        return all[node.operands[2]] == truth(true) ? a : b;
      default:
        return a;
    }
  }

  template <BeyondDouble Real>
  Real real_result(Id id, const std::vector<Real>& all) const {
    const Node& node = graph_.nodes[id];
    const Real& a = all[node.operands[0]];
    const Real& b = all[node.operands[1]];
    switch (node.kind) {
      case Kind::unary:
        return apply_to_point(Unary{node.operation}, a);
      case Kind::function:
        return real_function(Operation{node.operation}, a);
      case Kind::binary:
        return apply_to_points(Binary{node.operation}, a, b);
      case Kind::add:
      case Kind::gather:
        return a + b;
      case Kind::product_on_cores:
        return a * b;
      case Kind::repeat:
        return a * Real{count_up(parameters_of(node).counts[0])};
      case Kind::weight:
        return real_function(Operation::exp, a + -b);
      default:
        return exact_result(id, all);
    }
  }

  double rounded_result(Id id) const {
    using R = Rules<double>;
    const Node& node = graph_.nodes[id];
    const Target target{node.format, false, Rounding::any};
    const State<double> a(computed_[node.operands[0]]);
    const State<double> b(computed_[node.operands[1]]);
    switch (node.kind) {
      case Kind::unary:
        return R::apply(target, Unary{node.operation}, a).value;
      case Kind::function:
        return R::apply(target, Operation{node.operation}, a).value;
      case Kind::convert:
        return R::input(target, a.value).value;
      case Kind::cut:
        return R::input(target,
                        R::input({Format{node.operation}, false, Rounding::any}, a.value).value)
            .value;
      case Kind::binary:
        if (parameters_of(node).flags[0]) {
          const auto [left, right, unused] = graph_.nodes[node.operands[0]].operands;
          return R::fma(target, State<double>(computed_[left]), State<double>(computed_[right]), b)
              .value;
        }
        return R::apply(target, Binary{node.operation}, a, b).value;
      case Kind::add:
      case Kind::gather:
        return R::apply(target, Binary::add, a, b).value;
      case Kind::product_on_cores:
        return R::apply(target, Binary::multiply, a, b).value;
      case Kind::repeat: {
        State<double> total = a;
        for (std::uint64_t i = 1; i < parameters_of(node).counts[0]; ++i)
          total = R::apply(target, Binary::add, total, a);
        return total.value;
      }
      case Kind::finish_sum:
        return in_order(node);
      case Kind::weight:
        return R::apply(target, Operation::exp, R::apply(target, Binary::subtract, a, b)).value;
      default:
        return exact_result(id, computed_);
    }
  }

  /// Adds a sum's terms again, as its order says.
  double in_order(const Node& sum) const {
    using T = Rounded<Declared, Rounding::any>;
    std::vector<double> terms;
    Id id = sum.operands[0];
    if (graph_.nodes[id].kind == Kind::finish_dot) id = graph_.nodes[id].operands[0];
    for (; graph_.nodes[id].kind == Kind::gather; id = graph_.nodes[id].operands[0]) {
      const Id term = graph_.nodes[id].operands[1];
      const Node& own = graph_.nodes[term];
      const bool repeats = own.kind == Kind::repeat;
      terms.insert(terms.end(), repeats ? parameters_of(own).counts[0] : 1,
                   computed_[repeats ? own.operands[0] : term]);
    }
    terms.push_back(computed_[id]);
    const std::size_t size = parameters_of(sum).counts[0];
    const T start = Access::input<T>(terms.size() > size ? terms[size] : 0);
    const auto term = [&](std::size_t i) { return Access::input<T>(terms[size - 1 - i]); };
    return static_cast<double>(ordered_sum<T>(
        term, size, parameters_of(sum).flags[0] ? &start : nullptr, parameters_of(sum).order));
  }

  const Graph& graph_;
  std::vector<Id> inputs_;
  std::vector<Id> steps_;
  std::vector<double> computed_;
  double work_ = 0;
};

/// Draws inputs near where the bound is largest.
class Candidates {
 public:
  struct Input {
    Range whole;
    Range focus;
    Format format;
    Id box;
    Id element;
  };

  Candidates(std::vector<Input> inputs, std::size_t runs)
      : inputs_(std::move(inputs)),
        first_nudge_(inputs_.size() > 8 ? runs / 8 + 1 : runs),
        first_ramp_(inputs_.size() > 8 ? runs - runs / 8 : runs) {
    for (const Input& input : inputs_) last_element_ = std::max(last_element_, input.element);
  }

  /// Equal values make a sum's errors go one way, and a change of a few keeps the others' errors.
  void draw(std::size_t round, std::span<const double> best, std::vector<double>& values) {
    // Ramps come last, since no nudge improves them.
    if (round >= first_ramp_) return ramp(values);
    if (round >= first_nudge_ && round % 8 != 7 && !inputs_.empty()) return nudge(best, values);
    const bool is_anywhere = round % 16 >= 13;
    const bool are_alike = round % 4 == 1;
    const bool changes_few = round % 2 == 0 && round > 0;
    const double margin = round == 0 ? 0 : std::exp2(-3 - 12 * fraction());
    const double common_share = round == 0 ? 0.5 : fraction();
    const double chance = std::max(1.5 / static_cast<double>(inputs_.size()), fraction() / 16);
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const auto& [whole, focus, format, box, element] = inputs_[i];
      const Range near = common(around(focus, margin * (whole.hi / 2 - whole.lo / 2)), whole);
      const double share = are_alike || round == 0 ? common_share : fraction();
      values[i] = changes_few && fraction() > chance
                      ? best[i]
                      : std::clamp(value_at(is_anywhere || near.has_no_number() ? whole : near,
                                            share, format),
                                   whole.lo, whole.hi);
    }
  }

 private:
  /// Each box is level, or falls from one end by equal steps. A stencil then repeats its errors.
  void ramp(std::vector<double>& values) {
    const std::uint64_t seed = ++draws_;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const auto& [whole, focus, format, box, element] = inputs_[i];
      const std::uint64_t bits = mixed(seed, box);
      const double end = bits % 4 == 0 ? whole.lo : whole.hi;
      const double gap = binade(most(whole)) * info(format).epsilon * (end == whole.lo ? 1 : -1);
      const auto step = static_cast<double>((bits >> 2) % 3 == 0 ? 0 : (bits >> 8) % 32);
      const Id place = (bits >> 7) % 2 == 0 ? element : last_element_ - element;
      values[i] = std::clamp(round_to(format, {end + gap * step * place}, Rounding::nearest),
                             whole.lo, whole.hi);
    }
  }

  /// A few ulps in one input leave most of a long program's roundings as they are.
  void nudge(std::span<const double> best, std::vector<double>& values) {
    values.assign(best.begin(), best.end());
    const auto i = static_cast<std::size_t>(fraction() * static_cast<double>(values.size()));
    const auto& [whole, focus, format, box, element] = inputs_[i];
    const double step = best[i] * info(format).epsilon * 4 * (2 * fraction() - 1);
    values[i] =
        std::clamp(round_to(format, {best[i] + step}, Rounding::nearest), whole.lo, whole.hi);
  }

  double fraction() { return static_cast<double>(mixed(1, ++draws_) >> 11) * 0x1p-53; }

  std::vector<Input> inputs_;
  std::size_t first_nudge_;
  std::size_t first_ramp_;
  Id last_element_ = 0;
  std::uint64_t draws_ = 0;
};

}  // namespace

Range values_for(const Box& box, std::size_t element, Format format) {
  const Ends ends = box.ranges[element < box.ranges.size() ? element : 0];
  const double first = format_up(info(format), ends.lo);
  const double last = -format_up(info(format), -ends.hi);
  return {std::min(first, last), std::max(first, last)};
}

double value_at(const Range& range, double share, Format format) {
  const double value = std::clamp(range.lo * (1 - share) + range.hi * share, range.lo, range.hi);
  return round_to(format, {value}, Rounding::nearest);
}

std::optional<Witness> find_witness(const Graph& graph, std::span<const Box* const> boxes,
                                    const Bisected& bisected, std::span<const double> gradient,
                                    std::size_t runs) {
  Runner runner(graph, bisected.worst);
  runs = static_cast<std::size_t>(
      std::min(static_cast<double>(runs), most_work_of_runs / runner.work()));
  if (runs == 0) return std::nullopt;
  std::vector<Candidates::Input> inputs;
  for (const Id id : runner.inputs()) {
    const Node& node = graph.nodes[id];
    const Box& box = *boxes[node.operands[0]];
    Range whole = values_for(box, node.operands[1], node.format);
    // One value then fills the box.
    for (std::size_t i = 0; node.operands[1] == Recording::any_element && i < box.ranges.size();
         ++i)
      whole = common(whole, values_for(box, i, node.format));
    if (whole.has_no_number()) return std::nullopt;
    // Errors grow with the values, so by default it is the end that makes the result large.
    const bool goes_up =
        whole.has(0) && gradient[id] != 0 ? gradient[id] > 0 : whole.hi >= -whole.lo;
    const auto own = bisected.focus.find(id);
    inputs.push_back(
        {whole,
         own != bisected.focus.end() ? own->second : Range::point(goes_up ? whole.hi : whole.lo),
         node.format, node.operands[0],
         node.operands[1] == Recording::any_element ? 0 : node.operands[1]});
  }
  Candidates candidates(std::move(inputs), runs);
  std::vector<double> best(runner.inputs().size());
  std::vector<double> values = best;
  std::vector<DoubleDouble> reals;
  double largest = -1;
  for (std::size_t round = 0; round < runs; ++round) {
    if (largest >= 0.9 * bisected.figures.error.largest) break;
    candidates.draw(round, best, values);
    if (const double error = runner.error_at(values, reals); error > largest) {
      largest = error;
      best = values;
    }
  }
  std::vector<Wide> precise;
  Witness witness{{}, runner.error_at(best, precise)};
  for (std::size_t i = 0; i < best.size(); ++i)
    witness.inputs.emplace_back(runner.inputs()[i], best[i]);
  return witness;
}

}  // namespace errbound::detail::range
