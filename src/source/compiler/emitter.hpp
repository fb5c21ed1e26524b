#pragma once

// Writes the instructions of one function.

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "source/encoding.hpp"
#include "source/program.hpp"

namespace errbound::source {

class Emitter;

inline constexpr Type boolean{1};
inline constexpr Type int32{32, {}, true};
inline constexpr Type uint32{32};
inline constexpr Type uint64{64};

inline Type type_of(Format format) {
  return {static_cast<std::uint8_t>(info(format).stored_bits), format};
}

/// A slot with a type. Its operators emit what C's would do.
struct Term {
  Emitter* emitter = nullptr;
  Slot slot = 0;
  Type type;

  /// The same bits.
  Term as(Type other) const { return {emitter, slot, other}; }
  Term with_sign(bool is_signed) const { return as({type.bits, type.format, is_signed}); }
  /// A constant of this type.
  Term like(double value) const;
};

/// The scalars of a value.
using Terms = std::vector<Term>;

class Emitter {
 public:
  explicit Emitter(Program& program) : program_(program) {}

  Program& program() const { return program_; }
  Function& function() { return function_; }
  std::size_t position() const { return function_.code.size(); }
  void move_to(Location location) { location_ = location; }

  Term fresh(Type type) { return {this, function_.slots++, type}; }
  Term constant(Type type, std::uint64_t bits) { return known(type, bits, false); }
  Term unset(Type type) { return known(type, 0, true); }

  /// It gets a fresh result.
  Term value(Instruction instruction, Type type) {
    const Term result = fresh(type);
    instruction.result = result.slot;
    instruction.location = location_;
    function_.code.push_back(instruction);
    return result;
  }

  /// Returns its position.
  std::size_t effect(Instruction instruction) {
    if (instruction.result == 0) instruction.count = 0;
    instruction.location = location_;
    function_.code.push_back(instruction);
    return position() - 1;
  }

  /// Makes the jump or the branch at `from` lead here.
  void land(std::size_t from) {
    function_.code[from].immediate = static_cast<std::int64_t>(position());
  }

  std::int64_t list(const Terms& terms) {
    std::vector<Slot>& slots = function_.lists.emplace_back();
    for (const Term& term : terms) slots.push_back(term.slot);
    return static_cast<std::int64_t>(function_.lists.size() - 1);
  }

  /// Calls the function at this address. Its results have the types of these fields.
  Terms call(Term address, const Terms& arguments, const std::vector<Field>& fields) {
    Terms results;
    for (const Field& field : fields) results.push_back(fresh(field.type));
    effect({.op = Op::call,
            .count = static_cast<std::uint16_t>(results.size()),
            .result = results.empty() ? 0 : results.front().slot,
            .a = address.slot,
            .immediate = list(arguments)});
    return results;
  }

  /// The run ends if it gets here.
  void refuse(const std::string& message) {
    effect({.op = Op::refuse, .immediate = static_cast<std::int64_t>(program_.messages.size())});
    program_.messages.push_back(message);
  }

 private:
  Term known(Type type, std::uint64_t bits, bool is_unset) {
    const auto [place, is_new] =
        constants_.try_emplace({bits, type.format, is_unset ? location_ + 1 : 0}, function_.slots);
    if (is_new) {
      function_.constants.push_back({function_.slots++, bits, type.format, location_, is_unset});
    }
    return {this, place->second, type};
  }

  Program& program_;
  Function function_;
  Location location_ = 0;
  std::map<std::tuple<std::uint64_t, std::optional<Format>, Location>, Slot> constants_;
};

inline Term Term::like(double value) const {
  if (type.format) return emitter->constant(type, encoded(*type.format, value));
  return emitter->constant(type, static_cast<std::int64_t>(value) & mask_of(type.bits));
}

inline Term integer(Op op, Term a, Term b) {
  return a.emitter->value(
      {.op = op, .bits = a.type.bits, .is_signed = a.type.is_signed, .a = a.slot, .b = b.slot},
      op == Op::equal || op == Op::less ? boolean : a.type);
}

template <class Kind>
requires std::is_enum_v<Kind> Term numeric(Op op, Kind kind, Grade grade, Term a, Slot b = 0,
                                           Slot c = 0) {
  return a.emitter->value({.op = op,
                           .kind = static_cast<std::uint8_t>(kind),
                           .format = *a.type.format,
                           .grade = grade,
                           .a = a.slot,
                           .b = b,
                           .c = c},
                          op == Op::compare ? boolean : a.type);
}

inline Term apply(Unary operation, Term x) { return numeric(Op::unary, operation, Grade::full, x); }
inline Term apply(Operation operation, Term x, Grade grade = Grade::full) {
  return numeric(Op::function, operation, grade, x);
}
inline Term apply(Binary operation, Term a, Term b, Grade grade = Grade::full) {
  return numeric(Op::binary, operation, grade, a, b.slot);
}
inline Term fused(Term a, Term b, Term c) {
  return numeric(Op::fma, Binary::add, Grade::full, a, b.slot, c.slot);
}
inline Term related(Relation relation, Term a, Term b) {
  return numeric(Op::compare, relation, Grade::full, a, b.slot);
}

inline Term arithmetic(Binary of_numbers, Op of_integers, Term a, Term b) {
  return a.type.format ? apply(of_numbers, a, b) : integer(of_integers, a, b);
}
inline Term operator+(Term a, Term b) { return arithmetic(Binary::add, Op::add, a, b); }
inline Term operator-(Term a, Term b) { return arithmetic(Binary::subtract, Op::subtract, a, b); }
inline Term operator*(Term a, Term b) { return arithmetic(Binary::multiply, Op::multiply, a, b); }
inline Term operator/(Term a, Term b) { return arithmetic(Binary::divide, Op::divide, a, b); }
inline Term operator-(Term x) { return x.type.format ? apply(Unary::negate, x) : x.like(0) - x; }
inline Term operator&(Term a, Term b) { return integer(Op::bit_and, a, b); }
inline Term operator|(Term a, Term b) { return integer(Op::bit_or, a, b); }
inline Term operator^(Term a, Term b) { return integer(Op::bit_xor, a, b); }
inline Term operator<<(Term a, Term b) { return integer(Op::shift_left, a, b); }
inline Term operator>>(Term a, Term b) { return integer(Op::shift_right, a, b); }
inline Term operator~(Term x) {
  return x ^ x.emitter->constant({x.type.bits}, mask_of(x.type.bits));
}

inline Term less(Term a, Term b) {
  return a.type.format ? related(Relation::less, a, b) : integer(Op::less, a, b);
}
inline Term at_most(Term a, Term b) {
  return a.type.format ? related(Relation::less_equal, a, b) : ~integer(Op::less, b.as(a.type), a);
}
inline Term equal(Term a, Term b) {
  return a.type.format ? related(Relation::equal, a, b) : integer(Op::equal, a, b);
}
inline Term is_negative(Term x) {
  const Term bits = x.as({x.type.bits, {}, true});
  return less(bits, bits.like(0));
}

inline Term select(Term condition, Term a, Term b) {
  return a.emitter->value({.op = Op::select, .a = condition.slot, .b = a.slot, .c = b.slot},
                          a.type);
}
inline Term smaller(Term a, Term b) {
  return a.type.format ? apply(Binary::min, a, b) : select(less(a, b), a, b);
}
inline Term larger(Term a, Term b) {
  return a.type.format ? apply(Binary::max, a, b) : select(less(a, b), b, a);
}
inline Term magnitude(Term x) {
  if (x.type.format) return apply(Unary::abs, x);
  return x.type.is_signed ? select(is_negative(x), -x, x) : x;
}

/// As a cast does it.
inline Term converted(Term x, Type to) {
  Instruction instruction{
      .op = Op::resize, .bits = to.bits, .is_signed = x.type.is_signed, .a = x.slot};
  if (x.type.format && to.format) {
    instruction.op = Op::convert;
    instruction.kind = static_cast<std::uint8_t>(*x.type.format);
  } else if (to.format) {
    instruction.op = Op::from_integer;
    instruction.bits = x.type.bits;
  } else if (x.type.format) {
    instruction.op = Op::to_integer;
    instruction.is_signed = to.is_signed;
  } else {
    instruction.immediate = x.type.bits;
  }
  if (x.type.format == to.format && x.type.bits == to.bits) return x.as(to);
  instruction.format = to.format.value_or(x.type.format.value_or(Format::f64));
  return x.emitter->value(instruction, to);
}

inline Term advanced(Term address, Term index, std::int64_t stride) {
  return address.emitter->value({.op = Op::offset,
                                 .bits = index.type.bits,
                                 .a = address.slot,
                                 .b = index.slot,
                                 .immediate = stride},
                                uint64);
}
inline Term advanced(Term address, std::uint64_t bytes) {
  return bytes == 0 ? address : advanced(address, address.emitter->constant(uint64, bytes), 1);
}

inline Term load(Term address, Type type, std::uint64_t alignment = 1) {
  return address.emitter->value({.op = Op::load,
                                 .bits = type.bits,
                                 .a = address.slot,
                                 .immediate = static_cast<std::int64_t>(alignment)},
                                type);
}
inline void store(Term address, Term x, std::uint64_t alignment = 1) {
  x.emitter->effect({.op = Op::store,
                     .bits = x.type.bits,
                     .a = address.slot,
                     .b = x.slot,
                     .immediate = static_cast<std::int64_t>(alignment)});
}
inline void copy(Term to, Term from, Term size, std::uint64_t alignment = 1) {
  to.emitter->effect({.op = Op::copy,
                      .a = to.slot,
                      .b = from.slot,
                      .c = size.slot,
                      .immediate = static_cast<std::int64_t>(alignment)});
}

/// Gives what was there before. `is_used` says whether anything reads that.
inline Term atomic(Atomic kind, Term address, Term operand, bool is_used, Slot expected = 0) {
  return address.emitter->value({.op = Op::atomic,
                                 .kind = static_cast<std::uint8_t>(kind),
                                 .bits = operand.type.bits,
                                 .is_signed = operand.type.is_signed,
                                 .format = operand.type.format.value_or(Format::f64),
                                 .a = address.slot,
                                 .b = operand.slot,
                                 .c = expected,
                                 .immediate = is_used ? 1 : 0},
                                operand.type);
}

}  // namespace errbound::source
