#include "rules/pair_functions.hpp"
#include "source/encoding.hpp"
#include "source/machine/numbers.hpp"

namespace errbound::source {
namespace {

double combined(Binary operation, double a, double b) {
  switch (operation) {
    case Binary::add:
      return a + b;
    case Binary::subtract:
      return a - b;
    case Binary::multiply:
      return a * b;
    case Binary::divide:
      return a / b;
    case Binary::min:
      return std::fmin(a, b);
    case Binary::max:
      return std::fmax(a, b);
    default:
      return detail::function_of(operation).host(a, b);
  }
}

/// For what a double does not hold: by way of the nearest one, it would round twice.
std::uint64_t rounded_once(Format format, detail::Nearest x) {
  return encoded(format, x.side == 0 ? x.value : detail::round_to(format, x, Rounding::nearest));
}

}  // namespace

std::uint64_t on_host(const Instruction& instruction, std::uint64_t a, std::uint64_t b,
                      std::uint64_t c) {
  const Format format = instruction.format;
  const double x = decoded(format, a);
  switch (instruction.op) {
    case Op::binary:
      return encoded(format, combined(Binary{instruction.kind}, x, decoded(format, b)));
    case Op::fma:
      if (format == Format::f64)
        return encoded(format, std::fma(x, decoded(format, b), decoded(format, c)));
      // A double holds the product of narrower numbers.
      return rounded_once(format, detail::nearest_sum(x * decoded(format, b), decoded(format, c)));
    case Op::unary:
      return encoded(format, detail::apply_to_point(Unary{instruction.kind}, x));
    case Op::function:
      return encoded(format, detail::libm_function(Operation{instruction.kind}, x));
    case Op::convert:
      return encoded(format, decoded(Format{instruction.kind}, a));
    case Op::from_integer:
      return rounded_once(format,
                          detail::nearest(literal_of(a, instruction.bits, instruction.is_signed)));
    default:
      return a;
  }
}

Value HostNumbers::apply(const Instruction& instruction, const Value& a, const Value& b,
                         const Value& c) {
  return {on_host(instruction, a.bits, b.bits, c.bits)};
}

Condition HostNumbers::compare(Format format, Relation relation, const Value& a, const Value& b) {
  return detail::relates(relation, decoded(format, a.bits), decoded(format, b.bits));
}

Value HostNumbers::select(Format, Condition condition, const Value& a, const Value& b) {
  return condition.reference() ? a : b;
}

Value HostNumbers::accumulate(Format format, const Value& total, const Value& term) {
  return apply(instruction_for(Binary::add, format), total, term, {});
}

Bound HostNumbers::bound(Format format, const Value& x) {
  return detail::bound_of({decoded(format, x.bits)});
}

void HostNumbers::gather(Format format, Format, const Value& x, detail::Gathered& into) {
  into.output.bounds.push_back(bound(format, x));
}

}  // namespace errbound::source
