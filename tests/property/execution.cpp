#include "property/execution.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "property/summation.hpp"

namespace property {
namespace {

class Executor {
 public:
  Executor(const Program& program, const Device& device)
      : program_(program),
        device_(device),
        traces_(program.nodes.size()),
        open_(traces_.size()),
        copied_(traces_.size()),
        factors_(traces_.size(), Format::f64) {}

  Execution run() && {
    for (; current_ < traces_.size(); ++current_) step(current_);
    const Big result = receive(device_.in(program_.output), value(traces_.size() - 1));
    return {std::move(traces_), result, clamped_};
  }

 private:
  Big convert(const Device& to, const Device& from, const Big& x) {
    clamped_ = clamped_ || to.clamps(x);
    return to.convert(from, x);
  }

  Big fetch(const Device& memory, const Big& x) {
    clamped_ = clamped_ || device_.clamps(x);
    return device_.fetch(memory, x);
  }

  Big receive(const Device& memory, const Big& x) {
    clamped_ = clamped_ || memory.clamps(x);
    return memory.receive(device_, x);
  }

  /// A sum is grouped when something first reads it.
  const Big& value(std::size_t index) {
    std::optional<Big>& known = traces_[index].value;
    if (!known) known = add_up(device_.in_dot_of(factors_[index]), Order::any(), open_[index]);
    return *known;
  }

  /// Adds a node to a sum: as its own terms, or as one.
  void gather(std::vector<Big>& terms, std::size_t index, bool negate = false) {
    if (open_[index].empty() || device_.is_real() || device_.random().chance(0.2)) {
      terms.push_back(negate ? -value(index) : value(index));
    } else {
      for (const Big& term : open_[index]) terms.push_back(negate ? -term : term);
      if (device_.in_dot_of(factors_[index]).rounds_to_odd()) factors_[current_] = factors_[index];
    }
  }

  void step(std::size_t index) {
    const Node& node = program_.nodes[index];
    const std::vector<std::size_t>& from = node.operands;
    std::vector<Big>& terms = open_[index];
    copied_[index] = index;
    if (node.step == Step::negate) {
      gather(terms, from[0], true);
    } else if (node.step == Step::select) {
      const Big a = device_.read(value(from[0]));
      const bool outcome =
          compare(node.comparison, a,
                  copied_[from[0]] == copied_[from[1]] ? a : device_.read(value(from[1])));
      traces_[index].outcome = outcome;
      gather(terms, from[outcome ? 2 : 3]);
      copied_[index] = copied_[from[outcome ? 2 : 3]];
    } else if (node.step == Step::add || node.step == Step::subtract || node.step == Step::fma) {
      addition(node, index);
    } else if (node.step == Step::sum || node.step == Step::dot) {
      reduction(node, index);
    } else {
      traces_[index].value = node.step <= Step::literal ? leaf(node) : operation(node);
      if (node.step == Step::min || node.step == Step::max) {
        // The winner's copy may have been rounded, but is not compared with a wider one.
        const auto order = value(from[0]) <=> value(from[1]);
        if (std::is_lt(order) || std::is_gt(order)) {
          copied_[index] = copied_[from[std::is_lt(order) == (node.step == Step::min) ? 0 : 1]];
        }
      }
    }
    if (terms.size() == 1) traces_[index].value = terms[0];
  }

  void addition(const Node& node, std::size_t index) {
    const std::vector<std::size_t>& from = node.operands;
    const bool negate = node.step == Step::subtract;
    std::vector<Big>& terms = open_[index];
    if (program_.order == Order::source()) {
      const Big first = node.step == Step::fma ? product(from[0], from[1]) : value(from[0]);
      const Big& second = value(from.back());
      traces_[index].value = device_.add(first, negate ? -second : second);
      return;
    }
    if (node.step == Step::fma) {
      terms.push_back(product(from[0], from[1]));
    } else {
      gather(terms, from[0]);
    }
    gather(terms, from.back(), negate);
  }

  void reduction(const Node& node, std::size_t index) {
    const bool is_open = node.order == Order::any();
    const std::size_t distinct = node.operands.size() / (node.step == Step::dot ? 2 : 1);
    std::vector<Big> terms;
    for (std::size_t i = 0; i < (node.repeats > 0 ? node.repeats : distinct); ++i) {
      const std::size_t first = node.operands[i % distinct];
      if (node.step == Step::dot) {
        terms.push_back(product(first, node.operands[distinct + i % distinct]));
      } else if (is_open) {
        gather(terms, first);
      } else {
        terms.push_back(value(first));
      }
    }
    const bool is_fixed = node.order == Order::source() || node.order == Order::compensated();
    if (node.step == Step::dot && !is_fixed && !terms.empty()) {
      if (const std::optional<Format> format = format_of_factors(node)) factors_[index] = *format;
    }
    if (is_open) {
      if (node.start) gather(terms, *node.start);
      open_[index] = std::move(terms);
    } else {
      const std::optional<Big> start = node.start ? value(*node.start) : std::optional<Big>();
      traces_[index].value =
          add_up(device_.in_dot_of(factors_[index]), node.order, std::move(terms), start);
    }
  }

  /// The narrow format that all the factors of a dot are cut to, loaded from or cast to.
  std::optional<Format> format_of_factors(const Node& dot) const {
    if (program_.operand) return program_.operand;
    const auto format_of = [this](std::size_t index) {
      const Node& node = program_.nodes[index];
      if (node.step == Step::input) return program_.storage;
      return node.step == Step::cast ? node.via : Format::f64;
    };
    const Format first = format_of(dot.operands.front());
    const auto is_alike = [&](std::size_t index) { return format_of(index) == first; };
    if (!std::all_of(dot.operands.begin(), dot.operands.end(), is_alike)) return std::nullopt;
    return first;
  }

  Big product(std::size_t a, std::size_t b) {
    const Big& first = value(a);
    return device_.multiply(first, value(b), program_.operand);
  }

  Big leaf(const Node& node) {
    if (node.step == Step::literal) return device_.literal(node.value);
    return fetch(device_.in(program_.storage), node.value);
  }

  Big integral(const Big& x, mpfr_rnd_t mode) const {
    Big whole = device_.read(x);
    mpfr_rint(whole.get(), whole.get(), mode);
    return device_.finish(whole);
  }

  Big operation(const Node& node) {
    const Big& a = value(node.operands.front());
    const Big& b = value(node.operands.back());
    switch (node.step) {
      case Step::abs:
        return abs(device_.read(a));
      case Step::floor:
        return integral(a, MPFR_RNDD);
      case Step::ceil:
        return integral(a, MPFR_RNDU);
      case Step::trunc:
        return integral(a, MPFR_RNDZ);
      case Step::rint:
        return integral(a, device_.direction_of_rint());
      case Step::round:
        return integral(a, MPFR_RNDNA);
      case Step::stored: {
        const Device memory = device_.in(program_.storage);
        return fetch(memory, receive(memory, a));
      }
      case Step::cast: {
        const Device other = device_.in(node.via);
        return convert(device_, other, convert(other, device_, a));
      }
      case Step::function:
        return device_.function(node.function, a);
      case Step::multiply:
        return device_.multiply(a, b, program_.operand);
      case Step::divide:
        return device_.divide(a, b);
      case Step::pow:
        return device_.pow(a, b);
      case Step::pair:
        return device_.function(node.pair, a, b);
      case Step::detour: {
        const Device other = device_.in(node.via);
        const Big first = convert(other, device_, a);
        const Big second = convert(other, device_, b);
        return convert(device_, other, other.multiply(first, second, program_.operand));
      }
      default:
        return device_.extreme(node.step == Step::max, a, b);
    }
  }

  const Program& program_;
  const Device& device_;
  std::vector<Trace> traces_;
  std::vector<std::vector<Big>> open_;  ///< The terms of the nodes that a later sum may regroup.
  std::vector<std::size_t> copied_;     ///< The node that each is a copy of, or else itself.
  std::vector<Format> factors_;         ///< Of the dot products among those terms.
  std::size_t current_ = 0;
  bool clamped_ = false;
};

}  // namespace

Execution execute(const Program& program, const errbound::Profile& profile, const Habits& habits,
                  Random& random) {
  const Device device(profile, program.compute, habits, random);
  return Executor(program, device).run();
}

}  // namespace property
