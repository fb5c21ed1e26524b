#include "property/maps.hpp"

#include <cmath>
#include <utility>

#include "property/device.hpp"
#include "property/generate.hpp"

namespace property {
namespace {

class MapBuilder {
 public:
  MapBuilder(std::size_t size, Random& random) : size_(size), random_(random) {
    Program& program = map_.program;
    program.compute = program.storage = random.pick({Format::f32, Format::f32, Format::f64});
    if (random.chance(0.15)) program.storage = random.pick({Format::f16, Format::f32});
    if (random.chance(0.05)) program.operand = Format::tf32;
    if (random.chance(0.15)) program.order = Order::source();
    for (std::size_t i = 0; i < size; ++i) input(2 * random.fraction() - 1);
  }

  Map take() && { return std::move(map_); }

  /// As a dot in some order, or as a chain.
  std::size_t weighted_sum(const std::vector<double>& weights) {
    std::vector<std::size_t> elements;
    std::vector<std::size_t> factors;
    for (std::size_t i = 0; i < size_; ++i) {
      if (weights[i] == 0) continue;
      elements.push_back(i);
      factors.push_back(constant(weights[i]));
    }
    if (random_.chance(0.3)) {
      elements.insert(elements.end(), factors.begin(), factors.end());
      return append({.step = Step::dot,
                     .operands = elements,
                     .order = random_.pick({Order::any(), Order::lanes(2), Order::compensated()})});
    }
    std::size_t total = append({Step::multiply, {elements[0], factors[0]}});
    for (std::size_t i = 1; i < elements.size(); ++i) {
      total = append({Step::fma, {elements[i], factors[i], total}});
    }
    return total;
  }

  /// gain (u + r (left - u + right - u)) on a ring.
  std::size_t diffused(std::size_t i, double gain) {
    const std::size_t left = append({Step::subtract, {(i + size_ - 1) % size_, i}});
    const std::size_t right = append({Step::subtract, {(i + 1) % size_, i}});
    const std::size_t flow =
        append({Step::multiply, {append({Step::add, {left, right}}), constant(0.4)}});
    return append({Step::multiply, {append({Step::add, {i, flow}}), constant(gain)}});
  }

  void add_result(std::size_t linear) {
    const bool bends = random_.chance(0.4);
    map_.results.push_back(bends ? append({Step::fma, {bend(), constant(0.02), linear}}) : linear);
  }

 private:
  std::size_t append(Node node) {
    map_.program.nodes.push_back(std::move(node));
    return map_.program.nodes.size() - 1;
  }
  std::size_t input(double value) {
    return append({.value = grid_of(map_.program.storage).round(value).to_double()});
  }
  std::size_t constant(double value) {
    return random_.coin() ? input(value) : append({.step = Step::literal, .value = value});
  }

  /// A function of the state that grows no faster than the state does.
  std::size_t bend() {
    using enum Operation;
    const std::size_t a = random_.below(size_);
    const std::size_t b = random_.below(size_);
    const std::size_t kind = random_.below(6);
    if (kind == 0) return append({random_.pick({Step::min, Step::max}), {a, b}});
    if (kind == 1) return append({Step::select, {a, b, a, append({Step::abs, {b}})}});
    const std::size_t positive = append({Step::fma, {b, b, constant(1)}});
    if (kind == 2) return append({Step::divide, {a, positive}});
    if (kind == 3) return append({Step::pow, {positive, constant(0.3)}});
    if (kind == 4)
      return append({.step = Step::function,
                     .operands = {positive},
                     .function = random_.pick({sqrt, rsqrt, log, log2, log1p})});
    return append({.step = Step::function,
                   .operands = {append({Step::negate, {positive}})},
                   .function = random_.pick({exp, exp2, expm1, sin, cos, tanh, erf})});
  }

  std::size_t size_;
  Random& random_;
  Map map_;
};

}  // namespace

Linear random_rotation(std::size_t size, double gain, Random& random) {
  Linear rows(size, std::vector<double>(size));
  for (std::size_t i = 0; i < size; ++i) rows[i][i] = gain;
  for (std::size_t turn = 0; size > 1 && turn < size; ++turn) {
    const std::size_t first = random.below(size);
    const std::size_t second = (first + 1 + random.below(size - 1)) % size;
    const double angle = 3 * random.fraction();
    for (std::size_t j = 0; j < size; ++j) {
      const double a = rows[first][j];
      const double b = rows[second][j];
      rows[first][j] = std::cos(angle) * a - std::sin(angle) * b;
      rows[second][j] = std::sin(angle) * a + std::cos(angle) * b;
    }
  }
  return rows;
}

Map random_map(double gain, Random& random) {
  // The largest size takes the sparse method, at least at first.
  const auto size = random.pick<std::size_t>({1, 2, 2, 3, 3, 4, 6, 18});
  MapBuilder builder(size, random);
  const bool diffuses = random.chance(0.3);
  const Linear linear = random_rotation(size, gain, random);
  for (std::size_t i = 0; i < size; ++i) {
    builder.add_result(diffuses ? builder.diffused(i, gain) : builder.weighted_sum(linear[i]));
  }
  return std::move(builder).take();
}

Unrolled unrolled(const Map& map, std::size_t steps, bool stores) {
  const std::size_t size = map.results.size();
  Unrolled whole{map.program, {{}}};
  std::vector<Node>& nodes = whole.program.nodes;
  nodes.resize(size);
  for (std::size_t i = 0; i < size; ++i) whole.states[0].push_back(i);
  for (std::size_t step = 0; step < steps; ++step) {
    std::vector<std::size_t> places = whole.states.back();
    for (std::size_t i = size; i < map.program.nodes.size(); ++i) {
      places.push_back(nodes.size());
      for (std::size_t& operand : nodes.emplace_back(map.program.nodes[i]).operands)
        operand = places[operand];
    }
    std::vector<std::size_t>& state = whole.states.emplace_back();
    for (const std::size_t result : map.results) {
      state.push_back(nodes.size());
      // A sum of one term ends a chain of additions, and does not round.
      nodes.push_back({.step = stores ? Step::stored : Step::sum,
                       .operands = {places[result]},
                       .order = Order::depth(1)});
    }
  }
  return whole;
}

}  // namespace property
