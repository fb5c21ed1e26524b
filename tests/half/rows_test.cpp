// scan and stencil.

#include <bit>
#include <utility>

#include "half/device.hpp"
#include "half/tally.hpp"

namespace half {
namespace {

Values serial_scan(const Device& device, Values x) {
  for (std::size_t i = 1; i < x.size(); ++i) x[i] = device.add(x[i - 1], x[i]);
  return x;
}

Values sklansky_scan(const Device& device, Values x) {
  for (std::size_t step = 1; step < x.size(); step *= 2) {
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (i / step % 2 == 1) x[i] = device.add(x[i / step * step - 1], x[i]);
    }
  }
  return x;
}

Values hillis_steele_scan(const Device& device, Values x) {
  for (std::size_t step = 1; step < x.size(); step *= 2) {
    for (std::size_t i = x.size() - 1; i >= step; --i) x[i] = device.add(x[i - step], x[i]);
  }
  return x;
}

Values blelloch_scan(const Device& device, const Values& x) {
  Values tree = x;
  tree.resize(std::bit_ceil(x.size()));
  for (std::size_t step = 1; step < tree.size(); step *= 2) {
    for (std::size_t i = 2 * step - 1; i < tree.size(); i += 2 * step) {
      tree[i] = device.add(tree[i - step], tree[i]);
    }
  }
  tree.back() = 0;
  for (std::size_t step = tree.size() / 2; step > 0; step /= 2) {
    for (std::size_t i = 2 * step - 1; i < tree.size(); i += 2 * step) {
      tree[i - step] = std::exchange(tree[i], device.add(tree[i], tree[i - step]));
    }
  }
  tree.resize(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) tree[i] = device.add(tree[i], x[i]);
  return tree;
}

Values kahan_scan(const Device& device, Values x) {
  double total = 0;
  double excess = 0;
  for (double& term : x) {
    const double corrected = device.add(term, -excess);
    term = device.add(total, corrected);
    excess = device.add(device.add(term, -total), -corrected);
    total = term;
  }
  return x;
}

TEST_CASE("no scan escapes the bound of its order") {
  Random random(502);
  Tally tally;
  for (std::size_t trial = 0; trial < trials(200); ++trial) {
    const Format format = random.pick({Format::f32, Format::f32, Format::f16});
    const Values x = strained_row(random, format, any_size(random));
    const Device device(on_cuda, random, format);
    Setup setup("cuda", format, format);
    setup.precise = trial % 16 == 0;
    const auto check = [&](Order order, std::initializer_list<Values> results) {
      setup.arithmetic.order = order;
      const Bounds bounds = scan_bounds(setup, x);
      for (const Values& got : results) tally.add(bounds, got, trial);
    };
    const std::uint64_t levels = std::max<std::uint64_t>(std::bit_width(x.size() - 1), 1);
    check(Order::any(),
          {serial_scan(device, x), sklansky_scan(device, x), blelloch_scan(device, x)});
    check(Order::source(), {serial_scan(device, x)});
    check(Order::depth(levels), {sklansky_scan(device, x), hillis_steele_scan(device, x)});
    check(Order::depth(2 * levels), {blelloch_scan(device, x)});
    check(Order::compensated(), {kahan_scan(device, x)});
  }
  tally.check_sound("scan");
}

TEST_CASE("the bound of scan is near the textbook's, and planted bugs fail") {
  Random random(503);
  const Values x(1024, input_in(Format::f32, 0.1));
  Truths truths(x.begin(), x.end());
  std::partial_sum(truths.begin(), truths.end(), truths.begin());
  Setup setup("portable");
  check_references(scan_bounds(setup, x), truths);
  CHECK(widest(scan_bounds(setup, x)) < 1.01 * 1023 * u32 * 102.4);
  setup.arithmetic.order = Order::depth(10);
  const Bounds bounds = scan_bounds(setup, x);
  CHECK(widest(bounds) < 1.01 * 10 * u32 * 102.4);
  CHECK(escapes(bounds, serial_scan(Device(on_host, random), x)) > 0);
  Values exclusive = x;
  exclusive[0] = 0;
  CHECK(escapes(bounds, sklansky_scan(Device(on_host, random), exclusive)) == x.size());
}

/// `combine` gives a cell's value from its weights and neighbours.
template <std::invocable<const Products&> Combine>
Values stepped(const Stencil& problem, const Values& state, const Combine& combine) {
  const auto place = [](std::size_t i, const Extents& extents) {
    return Extents{i / extents[2] / extents[1], i / extents[2] % extents[1], i % extents[2]};
  };
  Values next = state;
  for (std::size_t i = 0; i < state.size(); ++i) {
    Products products;
    for (std::size_t w = 0; w < problem.weights.size(); ++w) {
      Extents at = place(i, problem.grid);
      bool inside = true;
      for (std::size_t axis = 0; axis < 3; ++axis) {
        at[axis] += place(w, problem.window)[axis] - problem.window[axis] / 2;
        inside = inside && at[axis] < problem.grid[axis];
      }
      if (!inside) break;
      products.push_back(
          {problem.weights[w], state[(at[0] * problem.grid[1] + at[1]) * problem.grid[2] + at[2]]});
    }
    if (products.size() == problem.weights.size()) next[i] = combine(products);
  }
  return next;
}

Values swept(const Device& device, const Stencil& problem, Format storage) {
  const bool skips_zeros = device.random().coin();
  Values state = problem.start;
  for (std::size_t step = 1; step <= problem.steps; ++step) {
    state = stepped(problem, state, [&](Products products) {
      if (skips_zeros) std::erase_if(products, [](const Factors& x) { return x.a == 0; });
      device.random().shuffle(products);
      return round_in(step < problem.steps ? storage : Format::f32, device.dot(products));
    });
  }
  return state;
}

TEST_CASE("no stencil escapes its bound") {
  Random random(504);
  Tally tally;
  for (std::size_t trial = 0; trial < trials(120); ++trial) {
    const Promises& promises = random.among(scalar_devices);
    Setup setup(promises.profile, random.pick({Format::f32, Format::f16, Format::bf16}));
    setup.precise = trial % 16 == 0;
    Stencil problem{{}, {}, {1, 1, 1}, {1, 1, 1}, random.below(5)};
    for (std::size_t axis = random.below(3); axis < 3; ++axis) {
      problem.window[axis] = random.pick<std::size_t>({1, 3, 3, axis == 2 ? 5U : 1U});
      problem.grid[axis] = problem.window[axis] + random.below(3);
    }
    const auto cells = [](const Extents& extents) { return extents[0] * extents[1] * extents[2]; };
    problem.start = strained_row(random, setup.storage, cells(problem.grid));
    if (random.chance(0.2)) problem.start[0] = random.pick({inf, std::nan("")});
    problem.weights = filled(Format::f32, cells(problem.window), [&](std::size_t) {
      return random.pick({0.0, 1.0, scattered(random, -4, -1), scattered(random, -4, -1)});
    });
    const Bounds bounds = bounds_of(setup, problem);
    for (int run = 0; run < 2; ++run) {
      tally.add(bounds, swept(Device(promises, random), problem, setup.storage), trial);
    }
  }
  tally.check_sound("stencil");
}

TEST_CASE("the bound of stencil is near the textbook's, and planted bugs fail") {
  Random random(505);
  Stencil problem{uniform(random, Format::f32, 48, 0, 1),
                  {0, 0.125, 0, 0.25, 0.375, 0.0625, 0, 0.1875, 0},
                  {1, 6, 8},
                  {1, 3, 3},
                  1};
  const Values exact = stepped(problem, problem.start, [](const Products& products) {
    long double total = 0;
    for (const Factors& x : products) total += x.a * x.b;
    return static_cast<double>(total);
  });
  check_references(bounds_of(Setup("portable"), problem), {exact.begin(), exact.end()});
  problem.steps = 10;
  const Bounds bounds = bounds_of(Setup("portable"), problem);
  CHECK(widest(bounds) < 10 * 5 * u32);
  std::reverse(problem.weights.begin(), problem.weights.end());
  CHECK(escapes(bounds, swept(Device(on_host, random), problem, Format::f32)) == 24);
}

}  // namespace
}  // namespace half
