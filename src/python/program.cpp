#include "python/program.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string_view>

#include <errbound/analysis/between.hpp>
#include <errbound/tensor.hpp>
#include <errbound/tensor/eager.hpp>

#include "operations/gemm_partials.hpp"
#include "tensor/progress.hpp"

namespace errbound::python {
namespace {

using detail::Binary;
using detail::NumberType;
using detail::Unary;

const std::map<std::string_view, Unary> exact_functions{
    {"negate", Unary::negate}, {"abs", Unary::abs},     {"floor", Unary::floor},
    {"ceil", Unary::ceil},     {"trunc", Unary::trunc}, {"rint", Unary::rint}};

#define ERRBOUND_ROW(name, ...) {#name, Binary::name},
const std::map<std::string_view, Binary> pair_functions{{"add", Binary::add},
                                                        {"subtract", Binary::subtract},
                                                        {"multiply", Binary::multiply},
                                                        {"divide", Binary::divide},
                                                        {"min", Binary::min},
                                                        {"max", Binary::max},
                                                        ERRBOUND_PAIR_FUNCTIONS(ERRBOUND_ROW)};
#undef ERRBOUND_ROW

/// The first list is the origin and each axis's stride. Each further one is the offsets along an
/// axis, where a negative one gives 0, or is empty.
detail::Move move_of(const Instruction& own, std::size_t source_size) {
  detail::Move move{own.shape, {{}, own.integers[0][0]}};
  std::int64_t first = move.arrangement.origin;
  std::int64_t last = first;
  for (std::size_t i = 0; i < own.shape.size(); ++i) {
    detail::Axis axis{own.shape[i], own.integers[0][i + 1]};
    for (const std::int64_t offset : own.integers[i + 1]) {
      axis.offsets.push_back(offset < 0 ? detail::outside : offset);
    }
    if (axis.extent == 0) return {own.shape, {{axis}}};
    first += axis.offsets.empty() ? std::min(axis[0], axis[axis.extent - 1]) : 0;
    last += axis.offsets.empty() ? std::max(axis[0], axis[axis.extent - 1])
                                 : std::ranges::max(axis.offsets);
    move.arrangement.axes.push_back(std::move(axis));
  }
  if (first < 0 || last >= detail::signed_size(source_size)) {
    throw Error("a view reaches beyond its tensor");
  }
  return move;
}

template <NumberType T>
class Step {
 public:
  Step(const Instruction& own, const Algorithms& algorithms,
       const std::vector<std::optional<Tensor<T>>>& earlier)
      : own_(own), algorithms_(algorithms) {
    for (const auto& operand : own.operands) {
      given_.push_back(operand ? earlier[*operand] : std::nullopt);
    }
  }

  Tensor<T> result() const {
    for (const auto kind :
         {&Step::moving, &Step::each, &Step::rounding, &Step::summing, &Step::along_axes}) {
      if (std::optional<Tensor<T>> found = (this->*kind)(own_.operation)) return *found;
    }
    throw Error("there is no operation '" + own_.operation + "'");
  }

 private:
  const Tensor<T>& x(std::size_t which = 0) const { return given_[which].value(); }
  std::int64_t integer(std::size_t which = 0) const { return own_.integers[0][which]; }
  int axis() const { return static_cast<int>(integer()); }
  T number(std::size_t which = 0) const { return T(own_.numbers[which]); }
  Format format() const { return own_.format.value(); }

  std::optional<Tensor<T>> moving(std::string_view name) const {
    if constexpr (detail::RangedType<T>) {
      if (own_.box) return detail::tensor_in_box<T>(*own_.box, own_.shape);
    }
    if (name == "input") return detail::input_in<T>(format(), own_.values, own_.shape);
    if (name == "literal") return Tensor<T>(number());
    if (name == "reshape") return detail::with_shape(x(), own_.shape);
    if (name == "move") return detail::moved(x(), move_of(own_, x().size()));
    if (name != "concatenate") return std::nullopt;
    std::vector<Tensor<T>> parts;
    for (std::size_t i = 0; i < given_.size(); ++i) parts.push_back(x(i));
    return concatenate(parts, axis());
  }

  template <class Kind>
  requires std::is_enum_v<Kind>
  static auto in_tuned(Kind kind) {
    return [kind](const auto&... all) { return detail::tuned::apply(kind, all...); };
  }
  template <class Kind>
  requires std::is_enum_v<Kind>
  static auto in_twin(Kind kind) {
    return [kind](const auto&... all) { return detail::Access::apply(kind, all...); };
  }

  std::optional<Tensor<T>> each(std::string_view name) const {
    if (const auto found = pair_functions.find(name); found != pair_functions.end()) {
      return detail::each(name, in_tuned(found->second), in_twin(found->second), x(0), x(1));
    }
    if (const auto found = exact_functions.find(name); found != exact_functions.end()) {
      return detail::each_of(in_tuned(found->second), in_twin(found->second), x());
    }
    for (const Operation function : detail::math_functions) {
      if (name == errbound::name(function)) {
        return detail::each_of(in_tuned(function), in_twin(function), x());
      }
    }
    if (name == "power") return detail::power(x(), own_.numbers[0]);
    if (name == "less") return x(0) < x(1);
    if (name == "less_equal") return x(0) <= x(1);
    if (name == "equal") return x(0) == x(1);
    if (name == "where") return where(x(0), x(1), x(2));
    if (name == "either") return either(x(0), x(1));
    if (name == "within") {
      if constexpr (!detail::RangedType<T>) {
        return x();
      } else {
        const auto known = [this](const T& own) {
          return detail::known_within(own, own_.numbers[0], own_.numbers[1]);
        };
        return detail::each_of(nullptr, known, x());
      }
    }
    if (name == "equivalent") return detail::equivalent(x(0), x(1));
    if (name == "normalised") return detail::normalised_by(x(0), x(1), x(2), given_[3], given_[4]);
    return std::nullopt;
  }

  std::optional<Tensor<T>> rounding(std::string_view name) const {
    if (name == "round") return detail::rounded_to(format(), x());
    if (name == "loosen" && own_.format) return detail::loosened_in(format(), x(), integer());
    if (name == "loosen") return detail::loosened_each(x(), integer());
    if (name == "narrow") return detail::narrowed_each(x(), format());
    if (name == "quantise") return detail::quantised(format(), x());
    return std::nullopt;
  }

  using Summands = detail::Summands<T>;

  std::optional<Tensor<T>> addend(const Summands& own) const {
    return given_[2] ? std::optional(own.stored(x(2))) : std::nullopt;
  }

  Tensor<T> gemm(const Summands& own) const {
    const auto factor = [&](std::size_t which, int along) {
      const bool is_quantised = algorithms_.blocks && x(which).size() > 0;
      return is_quantised ? block_scaled(x(which), *algorithms_.blocks, along) : x(which);
    };
    return detail::gemm_of(own, factor(0, -1), factor(1, -2), own_.numbers[0], own_.numbers[1],
                           given_[2] ? std::optional(x(2)) : std::nullopt);
  }

  Tensor<T> convolution(const Summands& own) const {
    if (algorithms_.partials && algorithms_.conv != ConvAlgorithm::direct)
      throw Error(
          "partials= needs a direct convolution, since a transform enlarges what they lose");
    const auto& lists = own_.integers;
    return conv(own.factor(x(0)), own.stored(x(1)),
                {addend(own), lists[1], lists[2], lists[3], integer(0), integer(1) != 0, lists[4],
                 algorithms_.conv});
  }

  Tensor<T> sparse(const Summands& own) const {
    const Sparsity sparsity({own_.shape[0], x(1).shape()[0]}, own_.integers[1], own_.integers[2]);
    return matmul(sparsity, own.factor(x(0)), own.stored(x(1)), addend(own));
  }

  Tensor<T> total(const Summands& own) const { return sum(own.stored(x())); }
  Tensor<T> scan(const Summands& own) const { return cumsum(own.stored(x())); }

  /// An instruction's own format is that of its partial sums, unless one is declared.
  std::optional<Tensor<T>> summing(std::string_view name) const {
    using detail::SumSize;
    const auto stored = [&](Tensor<T> (Step::*sums)(const Summands&) const, SumSize size) {
      std::optional<Partials> partials = algorithms_.partials;
      if (!partials && own_.format) partials = Partials{format()};
      return detail::with_partials<T>(partials, size,
                                      [&](const Summands& own) { return (this->*sums)(own); });
    };
    if (name == "sum") return stored(&Step::total, SumSize::of_sum(x().shape().back()));
    if (name == "cumsum") return stored(&Step::scan, SumSize::of_sum(x().shape().back()));
    if (name == "gemm") {
      return stored(&Step::gemm, SumSize::of_product(x().shape().back(), own_.numbers[0]));
    }
    if (name == "sparse") return stored(&Step::sparse, SumSize::of_product(integer()));
    if (name == "conv") return stored(&Step::convolution, SumSize::of_product(integer(2)));
    return std::nullopt;
  }

  Tensor<T> fourier() const {
    detail::Transform transform{
        {integer(0), static_cast<FftNorm>(integer(1))}, integer(2) != 0, integer(3) != 0};
    if (transform.is_inverse && transform.is_real) {
      transform.options.length = detail::signed_size(own_.shape.back());
    }
    return detail::fourier(x(), transform);
  }

  std::optional<Tensor<T>> along_axes(std::string_view name) const {
    if (name == "fourier") return fourier();
    if (name == "moments") return detail::moments(x());
    if (name == "softmax") return softmax(x());
    if (name == "log_softmax") return log_softmax(x());
    if (name == "scatter_add") return scatter_add(x(0), own_.integers[1], x(1), axis());
    if (name == "layer_norm") return layer_norm(x(), number(), {given_[1], given_[2]});
    if (name == "rms_norm") return rms_norm(x(), number(), {given_[1]});
    if (name != "attention") return std::nullopt;
    Attention<T> options{.causal = integer() != 0, .mask = given_[3]};
    if (!own_.numbers.empty()) options.scale = number();
    return attention(x(0), x(1), x(2), options);
  }

  const Instruction& own_;
  const Algorithms& algorithms_;
  std::vector<std::optional<Tensor<T>>> given_;
};

/// It lets go of each tensor after its last use, since a tensor may hold much memory.
template <NumberType T>
std::vector<detail::NamedTensor<T>> carry_out(const Program& program) {
  const std::size_t count = program.instructions.size();
  std::vector<std::size_t> last_use(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (const auto& operand : program.instructions[i].operands) {
      if (operand) last_use[*operand] = i;
    }
  }
  for (const Returned& output : program.outputs) last_use[output.instruction] = count;
  std::vector<std::optional<Tensor<T>>> tensors;
  for (const Instruction& own : program.instructions) {
    if (auto* progress = detail::tuned::Progress::of_this_thread()) progress->add(0);
    tensors.emplace_back(Step<T>(own, program.algorithms, tensors).result());
    for (const auto& operand : own.operands) {
      if (operand && last_use[*operand] == tensors.size() - 1) tensors[*operand].reset();
    }
  }
  std::vector<detail::NamedTensor<T>> outputs;
  for (const Returned& output : program.outputs) {
    outputs.push_back({output.name, tensors[output.instruction].value(), output.format});
  }
  return outputs;
}

/// A kernel learns its number type from its arguments, and this one's inputs are in the program.
const auto no_input = tensor(std::array<float, 0>{});

auto kernel_of(const Program& program) {
  return [&program]<NumberType T>(const Tensor<T>&) { return carry_out<T>(program); };
}

}  // namespace

Tolerance analyze(const Program& program, const Arithmetic& arithmetic, std::optional<Need> need) {
  const auto kernel = kernel_of(program);
  return detail::analyze_for<detail::Declared, Fast>(need, arithmetic, program.formats, kernel,
                                                     no_input);
}

WorstCase worst_case(const Program& program, const Search& search) {
  std::vector<const detail::Box*> boxes;
  for (const Instruction& own : program.instructions) {
    if (own.box) boxes.push_back(own.box.get());
  }
  const auto kernel = kernel_of(program);
  return detail::worst_case_in<detail::Declared>(program.arithmetic, program.formats, search, boxes,
                                                 kernel, no_input);
}

detail::Subject subject_of(const Program& program) {
  return {program.arithmetic, program.formats,
          [&program](const Arithmetic& other) { return analyze(program, other, std::nullopt); },
          [&program](const detail::Fault& fault) {
            const auto kernel = kernel_of(program);
            return detail::replay_in<detail::Declared>(program.arithmetic, program.formats, fault,
                                                       kernel, no_input);
          }};
}

}  // namespace errbound::python
