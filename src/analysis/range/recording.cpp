#include "analysis/range/recording.hpp"

#include <algorithm>
#include <atomic>

#include <fmt/core.h>
#include <omp.h>

#include "number/hash.hpp"

namespace errbound::detail {
namespace {

using range::Kind;
using range::Node;

/// Each takes about 300 bytes.
constexpr std::size_t most_nodes = 1 << 23;
constexpr std::size_t most_nodes_before_summaries = 1 << 20;
/// In a recording that summarises, a tensor of given numbers is listed up to this size.
constexpr std::size_t largest_list = 1 << 12;
constexpr std::size_t largest_tensor_before_summaries = 1 << 16;
constexpr std::size_t most_paths = 1 << 10;
constexpr std::size_t most_forks_on_a_path = 256;
/// Of all paths, in operations.
constexpr std::uint64_t most_work_of_paths = 1 << 24;
constexpr std::uint64_t work_of_a_choice = 16;
/// A kernel that goes on for longer after any trouble is stopped.
constexpr std::uint64_t most_work_in_vain = 1 << 18;

std::atomic<std::uint32_t> recordings{0};

std::uint64_t tag_of(Kind kind, unsigned detail, Format format) {
  return static_cast<std::uint64_t>(kind) << 16 | detail << 8 | static_cast<unsigned>(format);
}

}  // namespace

Recording::Recording(std::span<const Box* const> boxes, bool summarises)
    : boxes_(boxes), summarises_(summarises), serial_(++recordings), graph_{&running().setting} {
  graph_.parameters = parameters_;
  append({Kind::constant}, range::stored_in(Format::f64, range::Range::point(0)));
  running().recording = this;
}

Recording::~Recording() { running().recording = nullptr; }

Recording::Id Recording::append(const Node& node, const std::optional<range::Value>& given) {
  const bool may_start_again = could_summarise_ && !summarises_;
  if (graph_.nodes.size() >= (may_start_again ? most_nodes_before_summaries : most_nodes))
    trouble_ =
        trouble_ == Trouble::none && paths_ > 1 ? Trouble::too_many_paths : Trouble::too_long;
  if (trouble_ != Trouble::none) return zero;
  const auto id = static_cast<Id>(graph_.nodes.size());
  graph_.nodes.push_back(node);
  graph_.values.push_back(given.value_or(range::Value{}));
  if (!given) graph_.values.back() = step_of(graph_, id).value;
  return id;
}

/// An exception must not leave a thread of the kernel, or a region of OpenMP.
void Recording::count_work(std::uint64_t work) {
  has_guests_ = has_guests_ || (this_place.owner & by_guest) != 0;
  if (trouble_ == Trouble::none) {
    if ((work_ += work) > most_work_of_paths && !forks_.empty()) trouble_ = Trouble::too_many_paths;
  } else if (++work_in_vain_ > most_work_in_vain && !has_guests_ && omp_get_level() == 0) {
    throw Error("the recording has stopped");
  }
}

Recording::Id Recording::add(Node node, const range::Parameters& parameters) {
  count_work(node.kind == Kind::select ? work_of_a_choice : 1);
  const auto& [numbers, counts, flags, order] = parameters;
  const std::array<std::uint64_t, 7> key{
      hash_of(numbers[0]),
      hash_of(numbers[1]),
      counts[0],
      counts[1],
      order.count(),
      order.width(),
      static_cast<unsigned>(order.kind()) << 2 | (flags[0] ? 2U : 0U) | (flags[1] ? 1U : 0U)};
  const auto [place, is_new] = known_parameters_.try_emplace(key, parameters_.size());
  if (is_new) {
    parameters_.push_back(parameters);
    graph_.parameters = parameters_;
  }
  node.parameters = place->second;
  if (next_operation_ < operations_.size() && graph_.nodes[operations_[next_operation_]] == node)
    return operations_[next_operation_++];
  if (trouble_ != Trouble::none) return zero;
  operations_.resize(next_operation_++);
  return operations_.emplace_back(append(node));
}

Recording::Id Recording::add_condition(const Node& node) {
  count_work(1);
  const auto [place, is_new] = known_nodes_.try_emplace(
      {tag_of(node.kind, node.operation, node.format), node.operands[0], node.operands[1]});
  if (is_new) return place->second = append(node);
  // It may have been bounded on another path.
  if (place->second != zero) graph_.values[place->second] = step_of(graph_, place->second).value;
  return place->second;
}

Recording::Id Recording::add_constant(Format format, Nearest written,
                                      const std::function<range::Value()>& value) {
  const auto [place, is_new] = known_nodes_.try_emplace(
      {tag_of(Kind::constant, static_cast<unsigned>(written.side + 1), format),
       hash_of(written.value), 0});
  return is_new ? place->second = append({Kind::constant, 0, format}, value()) : place->second;
}

Recording::Id Recording::add_input(const Box& box, Id element, Format format) {
  const auto number = static_cast<Id>(std::ranges::find(boxes_, &box) - boxes_.begin());
  const auto [place, is_new] =
      known_nodes_.try_emplace({tag_of(Kind::input, 0, format), number, element});
  if (!is_new) return place->second;
  range::Range ends;
  const bool is_one = element != any_element && box.ranges.size() > 1;
  for (const Ends& own : is_one ? std::span(&box.ranges[element], 1) : std::span(box.ranges)) {
    ends = hull(ends, {-format_up(info(format), -own.lo), format_up(info(format), own.hi)});
    if (range::most(ends) <= info(format).largest) continue;
    refuse(
        fmt::format("the range from {} to {} is too large for {}", own.lo, own.hi, name(format)));
    break;
  }
  return place->second = append({Kind::input, 0, format, Grade::full, {number, element}},
                                range::stored_in(format, ends));
}

bool Recording::summarises(std::size_t size, bool has_ranges) {
  could_summarise_ = true;
  if (!summarises_ && size > largest_tensor_before_summaries) trouble_ = Trouble::too_long;
  return (summarises_ || trouble_ != Trouble::none) && size > (has_ranges ? 1 : largest_list);
}

/// Claim: in one execution a condition has one outcome.
bool Recording::take(Id condition) {
  const std::span taken = std::span(forks_).first(next_fork_);
  const auto known = std::ranges::find(taken, condition, &Fork::condition);
  if (trouble_ == Trouble::none && known != taken.end()) return known->outcome;
  if (next_fork_ == forks_.size()) forks_.push_back({condition, next_operation_, true});
  // Threads may meet their branches in another order.
  const bool is_lost = forks_[next_fork_].condition != condition || condition == zero;
  if (trouble_ == Trouble::none && (is_lost || next_fork_ == most_forks_on_a_path))
    trouble_ = Trouble::too_many_paths;
  if (trouble_ != Trouble::none) return mixed(0, ++guesses_) % 2 == 0;  // Chance ends any loop.
  narrow_to(forks_[next_fork_]);
  return forks_[next_fork_++].outcome;
}

/// So that no later branch goes where neither the real nor a computed run does. Either of the two
/// may be on this path without the other.
void Recording::narrow_to(const Fork& fork) {
  for (const range::Fact& fact : facts_of(graph_, fork.condition, fork.outcome)) {
    const auto real = given(graph_, fact, fact.finding, std::nullopt);
    const auto computed = given(graph_, fact, std::nullopt, fact.finding);
    if (!real && !computed) continue;
    range::Value both = real ? *real : *computed;
    both.real = hull(both.real, computed.value_or(both).real);
    both.computed = hull(both.computed, computed.value_or(both).computed);
    both.error = graph_.values[fact.value].error;
    both.unshared = graph_.values[fact.value].unshared;
    of_path_.set(fact.value, both);
  }
}

/// Claim: in one execution, a value has one order beside a constant.
range::Range Recording::as_compared(Id id, range::Range values) const {
  using enum range::Finding;
  for (const Fork& fork : std::span(forks_).first(next_fork_)) {
    for (const range::Fact& fact : facts_of(graph_, fork.condition, fork.outcome)) {
      const range::Value& bar = graph_.values[fact.other];
      if (fact.value != id || !bar.is_constant() || fact.finding == unequal) continue;
      const double end = bar.real.lo;
      if (fact.finding <= equal)
        values.hi = std::min(values.hi, fact.finding == below ? -next_up(-end) : end);
      if (fact.finding >= equal)
        values.lo = std::max(values.lo, fact.finding == above ? next_up(end) : end);
    }
  }
  return values.has_no_number() ? range::Range::point(values.hi).with(values.flags) : values;
}

Evaluation Recording::follow(const std::function<Evaluation()>& run) { return follow_from(0, run); }

/// The forks before this one are planned.
Evaluation Recording::follow_from(std::size_t fork, const std::function<Evaluation()>& run) {
  next_operation_ = next_fork_ = 0;
  ++paths_;
  Evaluation all = run();
  of_path_.withdraw();
  if (trouble_ == Trouble::none && next_fork_ < fork) trouble_ = Trouble::too_many_paths;
  for (std::size_t last = next_fork_; last-- > fork && trouble_ == Trouble::none;) {
    if (paths_ == most_paths) trouble_ = Trouble::too_many_paths;
    forks_.resize(last + 1);
    forks_.back().outcome = false;
    const Id condition = forks_.back().condition;
    operations_.resize(std::min(operations_.size(), forks_.back().operations));
    const Evaluation other = follow_from(last + 1, run);
    const auto are_alike = [](const Gathered& a, const Gathered& b) {
      return a.output.shape == b.output.shape && a.output.bounds.size() == b.output.bounds.size();
    };
    if (trouble_ != Trouble::none) break;
    if (!std::ranges::equal(all.outputs, other.outputs, are_alike))
      throw Error("the kernel's outputs have other shapes for some inputs in the range");
    const DefaultEnvironment environment;
    for (std::size_t k = 0; k < all.outputs.size(); ++k) {
      Output& output = all.outputs[k].output;
      for (std::size_t i = 0; i < output.bounds.size(); ++i) {
        const std::array sides{node_of(output.bounds[i]),
                               node_of(other.outputs[k].output.bounds[i]), condition};
        if (sides[0] == sides[1]) continue;
        output.bounds[i].reference = append({Kind::select, 0, output.format, Grade::full, sides});
      }
    }
    all.findings = other.findings;  // A Session adds them up.
  }
  return all;
}

}  // namespace errbound::detail
