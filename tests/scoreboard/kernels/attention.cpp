#include <cmath>
#include <limits>
#include <span>

#include "scoreboard/kernels/weights.hpp"
#include "scoreboard/subject.hpp"

namespace errbound::scoreboard {
namespace {

/// The queries are the last of a sequence, as in decoding with a cache.
Problem pose_attention(const Recipe& recipe, Source& source) {
  const std::size_t keys = recipe.size;
  const std::size_t queries = affordable(4'096, keys, 4);
  const std::size_t d = keys <= 100 ? 64 : keys < 10'000 ? 16 : keys < 100'000 ? 4 : 2;
  const std::size_t width = std::min<std::size_t>(d, 8);
  Problem problem{recipe,
                  {queries, width},
                  {{"q", source.normal(queries * d, 0, 1), {queries, d}},
                   {"k", source.columns(keys, d), {keys, d}},
                   {"v", source.columns(keys, width), {keys, width}}}};
  if (source.coin()) {
    problem.inputs.push_back(count_input("causal", 1));
    problem.inputs.push_back(count_input("offset", keys - queries));
  }
  return problem;
}

template <std::floating_point F>
void attend_in_two_passes(std::span<F> scores, const F* v, std::span<F> output,
                          Machine<F>& machine) {
  const F total = exponentiate(scores, machine);
  for (std::size_t c = 0; c < output.size(); ++c) {
    output[c] =
        machine.divide(machine.dot({scores.data()}, {v + c, output.size()}, scores.size()), total);
  }
}

/// As FlashAttention-2 does.
template <std::floating_point F>
void attend_online(std::span<F> scores, const F* v, std::span<F> output, Machine<F>& machine) {
  RunningMaximum<F> largest(scores[0]);
  F total = 0;
  for (std::size_t first = 0; first < scores.size(); first += block_length) {
    const std::span<F> block = scores.subspan(first, std::min(block_length, scores.size() - first));
    const F factor = largest.raise(block, machine);
    for (F& score : block) score = machine.exp(score - largest.value());
    if (!machine.has(Bug::missing_rescale)) total *= factor;
    total += machine.sum(block.data(), block.size());
    for (std::size_t c = 0; c < output.size(); ++c) {
      const Strided<F> values{v + first * output.size() + c, output.size()};
      output[c] = output[c] * factor + machine.dot({block.data()}, values, block.size());
    }
  }
  for (F& value : output) value /= total;
}

/// Four parts of the keys, each normalised, are merged by their log-sum-exp.
template <std::floating_point F>
void attend_in_parts(std::span<F> scores, const F* v, std::span<F> output, Machine<F>& machine) {
  const std::size_t length = (scores.size() + 3) / 4;
  const std::size_t width = output.size();
  std::vector<F> logs;
  std::vector<F> outputs;
  for (std::size_t first = 0; first < scores.size() && std::isfinite(scores[first]);
       first += length) {
    const std::span<F> part = scores.subspan(first, std::min(length, scores.size() - first));
    const F largest = *std::max_element(part.begin(), part.end());
    outputs.resize(outputs.size() + width);
    attend_in_two_passes(part, v + first * width, std::span(outputs).last(width), machine);
    logs.push_back(largest + std::log(machine.sum(part.data(), part.size())));
  }
  std::vector<F> weights = logs;
  const F whole =
      *std::max_element(logs.begin(), logs.end()) + std::log(exponentiate<F>(weights, machine));
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    output[i % width] += machine.exp(logs[i / width] - whole) * outputs[i];
  }
}

template <std::floating_point F>
std::vector<F> attention_loops(const Problem& problem, Machine<F>& machine) {
  const std::vector<F> q = problem.array<F>("q");
  const std::vector<F> k = problem.array<F>("k");
  const std::vector<F> v = problem.array<F>("v");
  const std::size_t d = problem.columns("q");
  const std::size_t width = problem.columns("v");
  const F scale = machine.coefficient(machine.rsqrt(static_cast<F>(d)));
  // Terms get lost in the long sums, over the keys.
  Machine<F> short_sums = machine.keeping_all_terms();
  std::vector<F> scores(problem.rows("k"));
  std::vector<F> result(problem.rows("q") * width);
  for (std::size_t i = 0; i < problem.rows("q"); ++i) {
    std::size_t seen = scores.size();
    if (problem.has("causal")) {
      seen = problem.count("offset") + i + (machine.has(Bug::mask_off_by_one) ? 0 : 1);
    }
    for (std::size_t j = 0; j < scores.size(); ++j) {
      scores[j] = j < seen ? short_sums.dot({&q[i * d]}, {&k[j * d]}, d) * scale
                           : -std::numeric_limits<F>::infinity();
    }
    const auto attend = machine.style() == Style::online   ? attend_online<F>
                        : machine.style() == Style::merged ? attend_in_parts<F>
                                                           : attend_in_two_passes<F>;
    attend(scores, v.data(), {&result[i * width], width}, machine);
  }
  return result;
}

}  // namespace

Subject attention_subject() {
  using enum Bug;
  return {Kernel::attention,
          pose_attention,
          attention_loops,
          attention_loops,
          attention_loops,
          sum_styles({Style::online, Style::merged}),
          sum_bugs({tf32_operands, coarse_exp, coarse_reciprocal, unshifted_exp, missing_rescale,
                    mask_off_by_one, wrong_coefficient})};
}

}  // namespace errbound::scoreboard
