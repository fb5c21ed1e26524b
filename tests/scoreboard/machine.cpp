#include "scoreboard/machine.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "scoreboard/rounding.hpp"

namespace errbound::scoreboard {

template <std::floating_point F>
Machine<F>::Machine(Style style, Bug bug, std::optional<Format> storage)
    : style_(style), bug_(bug), storage_(storage) {
  if (has(Bug::f32_operands)) operands_ = Format::f32;
  if (has(Bug::tf32_operands)) operands_ = Format::tf32;
  if (has(Bug::f16_operands)) operands_ = Format::f16;
  if (has(Bug::bf16_operands)) operands_ = Format::bf16;
  if (has(Bug::f32_accumulator)) accumulator_ = Format::f32;
  if (has(Bug::f16_accumulator)) accumulator_ = Format::f16;
  if (has(Bug::bf16_accumulator)) accumulator_ = Format::bf16;
}

template <std::floating_point F>
Machine<F> Machine<F>::keeping_all_terms() const {
  const bool miscounts = has(Bug::lost_term) || has(Bug::lost_update) || has(Bug::doubled_term) ||
                         has(Bug::lost_tail) || has(Bug::lost_block);
  return {style_, miscounts ? Bug::none : bug_, storage_};
}

template <std::floating_point F>
F Machine<F>::dot(Strided<F> a, Strided<F> b, std::size_t size) {
  const Terms terms{a, b, lost_terms(size)};
  const F total = style_ == Style::lanes      ? in_lanes(terms, size)
                  : style_ == Style::blocked  ? in_blocks(terms, size)
                  : style_ == Style::pairwise ? in_pairs(terms, {0, size})
                                              : serial(terms, {0, size});
  return has(Bug::doubled_term) ? add_term(total, terms, 0) : total;
}

template <std::floating_point F>
F Machine<F>::sum(const F* terms, std::size_t size) {
  const F one = 1;
  return dot({terms}, {&one, 0}, size);
}

template <std::floating_point F>
F Machine<F>::add(F total, F term) const {
  return accumulator_ ? rounded(*accumulator_, total + term) : total + term;
}

template <std::floating_point F>
F Machine<F>::operand(F x) const {
  return operands_ ? rounded(*operands_, x) : x;
}

template <std::floating_point F>
F Machine<F>::stored(F x) const {
  return storage_ ? rounded(*storage_, x) : x;
}

template <std::floating_point F>
F Machine<F>::exp(F x) const {
  if (!has(Bug::coarse_exp)) return std::exp(x);
  // A cubic for the fraction of the power of two, good to about 1e-4.
  const F power = std::max(x * std::numbers::log2e_v<F>, F(-2000));
  const F whole = std::floor(power);
  const F f = power - whole;
  return std::ldexp(1 + f * (F(0.695146) + f * (F(0.227564) + f * F(0.077119))),
                    static_cast<int>(whole));
}

template <std::floating_point F>
F Machine<F>::rsqrt(F x) const {
  if (!has(Bug::coarse_rsqrt)) return 1 / std::sqrt(x);
  // The well-known estimate from the bits. Two Newton steps leave up to 5e-6.
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(x));
  F y = std::bit_cast<float>(0x5f37'59dfU - (bits >> 1));
  for (int step = 0; step < 2; ++step) y *= F(1.5) - x / 2 * y * y;
  return y;
}

template <std::floating_point F>
F Machine<F>::divide(F x, F y) const {
  // A hardware estimate of 11 bits, without its Newton step.
  if (has(Bug::coarse_reciprocal)) return x * rounded(Format::tf32, 1 / y);
  return style_ == Style::fused ? x * (1 / y) : x / y;
}

template <std::floating_point F>
F Machine<F>::population(std::size_t size) const {
  return static_cast<F>(has(Bug::n_minus_one) ? size - 1 : size);
}

template <std::floating_point F>
std::size_t Machine<F>::steps(std::size_t wanted) const {
  return has(Bug::step_too_few) ? wanted - 1 : has(Bug::step_too_many) ? wanted + 1 : wanted;
}

template <std::floating_point F>
typename Machine<F>::Stretch Machine<F>::lost_terms(std::size_t size) {
  if (has(Bug::lost_term)) return {size - 1, size};
  if (has(Bug::lost_tail)) return {size - size % lane_count, size};
  // Short sums are not split into blocks.
  if (has(Bug::lost_block) && size > block_length) {
    return {size / 2 / block_length * block_length, (size / 2 / block_length + 1) * block_length};
  }
  if (has(Bug::lost_update) && !lost_an_update_) {
    lost_an_update_ = true;
    return {size / 3, size / 3 + 1};
  }
  return {};
}

template <std::floating_point F>
F Machine<F>::add_term(F total, const Terms& terms, std::size_t i) const {
  if (i >= terms.lost.first && i < terms.lost.last) return total;
  if (style_ == Style::fused) return std::fma(terms.a[i], terms.b[i], total);
  return add(total, operand(terms.a[i]) * operand(terms.b[i]));
}

template <std::floating_point F>
F Machine<F>::serial(const Terms& terms, Stretch stretch, F total) const {
  for (std::size_t i = stretch.first; i < stretch.last; ++i) total = add_term(total, terms, i);
  return total;
}

template <std::floating_point F>
F Machine<F>::in_lanes(const Terms& terms, std::size_t size) const {
  std::array<F, lane_count> lanes{};
  const std::size_t whole = size - size % lane_count;
  for (std::size_t i = 0; i < whole; ++i) {
    lanes[i % lane_count] = add_term(lanes[i % lane_count], terms, i);
  }
  F total = 0;
  for (const F lane : lanes) total = add(total, lane);
  return serial(terms, {whole, size}, total);
}

template <std::floating_point F>
F Machine<F>::in_blocks(const Terms& terms, std::size_t size) const {
  F total = 0;
  for (std::size_t first = 0; first < size; first += block_length) {
    total = add(total, serial(terms, {first, std::min(first + block_length, size)}));
  }
  return total;
}

template <std::floating_point F>
F Machine<F>::in_pairs(const Terms& terms, Stretch stretch) const {
  if (stretch.last - stretch.first <= 2) return serial(terms, stretch);
  const std::size_t middle = (stretch.first + stretch.last) / 2;
  return add(in_pairs(terms, {stretch.first, middle}), in_pairs(terms, {middle, stretch.last}));
}

template class Machine<float>;
template class Machine<double>;
template class Machine<long double>;

}  // namespace errbound::scoreboard
