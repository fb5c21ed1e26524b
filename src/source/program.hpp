#pragma once

// A source file's function, as the machine runs it: scalar instructions on untyped slots.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <errbound/number/rules.hpp>

namespace errbound::source {

using detail::Binary;
using detail::Grade;
using detail::Relation;
using detail::Unary;

enum class Language : std::uint8_t { c, cpp, opencl, cuda };

/// A register of a call. Slot 0 holds zero.
using Slot = std::uint32_t;

/// A line of the user's code, as an index of Program::locations. Library code has 0.
using Location = std::uint32_t;

/// A block's generation, its index, and an offset from the middle of the range of offsets, so that
/// a pointer still names its block when it has left it.
using Address = std::uint64_t;
inline constexpr int offset_bits = 36;
inline constexpr int index_bits = 20;
inline constexpr Address first_offset = Address{1} << (offset_bits - 1);

constexpr Address address_of_global(std::size_t index) {
  return (index + 1) << offset_bits | first_offset;
}
constexpr std::size_t index_of_global(Address address) { return (address >> offset_bits) - 1; }
/// No block has the index 0.
constexpr Address address_of_function(std::size_t index) { return first_offset + index; }

enum class Op : std::uint8_t {
  // Of integers of `bits` bits, which slots hold without sign extension.
  add,
  subtract,
  multiply,
  high_product,
  divide,
  remainder,
  shift_left,
  shift_right,
  bit_and,  ///< With `kind` 1 it clears a bit field, whose word may be unset.
  bit_or,
  bit_xor,
  equal,
  less,
  count_ones,
  leading_zeros,
  resize,  ///< From `immediate` bits.
  offset,  ///< The address a, plus b times `immediate`.

  // Of numbers in `format`. `kind` is a Unary, an Operation, a Binary or a Relation.
  from_integer,
  unary,
  function,
  binary,
  fma,
  convert,  ///< From the format `kind`.
  widen,    ///< a, which a device may miss by |b| times the double in `immediate`.
  compare,
  to_integer,
  exponent,  ///< As frexp gives it.

  select,
  move,
  load,  ///< Of `bits` bits, at a multiple of `immediate`. With `kind` 1 it is volatile.

  // These have effects.
  store,   ///< b, at a.
  jump,    ///< To `immediate`.
  branch,  ///< To `immediate`, unless a.
  call,    ///< The function at a. Its arguments are a list, and it gives `count` slots.
  give,    ///< Returns a list.
  allocate_local,
  count_locals,
  free_locals,  ///< All but the first a.
  allocate,
  reallocate,
  free,
  copy,  ///< c bytes from b to a.
  fill,  ///< c bytes at a, with b.
  /// `kind` is an Atomic, on the address a and the operand b. It expects c. `immediate` says
  /// whether its result is used.
  atomic,
  barrier,  ///< Gives the number of work-items whose a is not 0.
  shuffle,  ///< Gives the c of lane b. The lanes of the mask a take part.
  ballot,   ///< Gives the lanes of the mask a whose b is not 0.
  refuse,   ///< With the message `immediate`.
};

enum class Atomic : std::uint8_t {
  add,
  add_number,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  increment,  ///< It wraps after b, as CUDA's does.
  decrement,
  exchange,
  compare_exchange,
  load,
};

/// A mask that stands for whichever lanes reach the instruction together.
inline constexpr std::uint64_t converged_lanes = 0;

struct Instruction {
  Op op = Op::move;
  std::uint8_t kind = 0;
  std::uint8_t bits = 64;
  bool is_signed = false;
  Format format = Format::f64;
  Grade grade = Grade::full;
  std::uint16_t count = 1;  ///< Of its results, whose slots follow each other.
  Slot result = 0;
  Slot a = 0;
  Slot b = 0;
  Slot c = 0;
  Location location = 0;
  std::int64_t immediate = 0;
};

struct Constant {
  Slot slot = 0;
  std::uint64_t bits = 0;
  std::optional<Format> format{};  ///< Of a floating-point literal.
  Location location = 0;           ///< Of its first use.
  bool is_unset = false;
};

struct Function {
  std::vector<Instruction> code;
  std::vector<Constant> constants;
  /// Of calls and returns, whose `immediate` is an index here.
  std::vector<std::vector<Slot>> lists;
  Slot slots = 1;
  Slot parameters = 0;  ///< They take the slots from 1 on.
};

/// An integer, or with a format a number.
struct Type {
  std::uint8_t bits = 64;
  std::optional<Format> format{};
  bool is_signed = false;

  std::size_t size() const { return (bits + 7U) / 8; }
};

struct Field {
  std::size_t offset = 0;
  Type type;
};

/// What an array is made of.
struct Record {
  std::size_t size = 0;
  std::vector<Field> fields;  ///< None for `void`.
};

struct Global {
  enum class Space : std::uint8_t { global, untracked, shared, dynamic_shared };

  std::string name;
  Space space = Space::global;
  std::size_t size = 0;
  std::size_t element_size = 1;    ///< Above 1 only for the user's own variables.
  std::vector<std::byte> bytes{};  ///< The rest are zeros.
  std::vector<Field> literals{};
  bool is_unset = false;
};

/// The first global has three 32-bit figures for each of these.
enum class Geometry : std::uint8_t { local_id, group_id, local_size, groups, axes };

constexpr Address address_of(Geometry figure) {
  return address_of_global(0) + 12 * static_cast<Address>(figure);
}

/// What the user gives by name: a parameter, a member of one, or a global variable.
struct Parameter {
  enum class Kind : std::uint8_t {
    value,     ///< `count` records, which lie at the address themselves.
    returned,  ///< The same, for the function's result.
    pointer,
    rows,    ///< A pointer to pointers.
    vector,  ///< A std::vector.
    span,    ///< A std::span.
    local,   ///< A pointer to an OpenCL group's own memory.
    dynamic_shared,
  };

  std::string name;
  Kind kind = Kind::value;
  Address address = 0;
  Record record{};
  std::size_t count = 1;
  bool is_const = false;
  bool is_optional = false;
};

struct Place {
  std::string file;
  unsigned line = 0;
};

using Extents = std::array<std::uint32_t, 3>;

struct Program {
  std::string name;
  Language language = Language::c;
  bool is_kernel = false;
  std::optional<Extents> required_size;  ///< Of a group.
  Location location = 0;
  std::vector<Function> functions;
  std::size_t entry = 0;  ///< It takes nothing: its arguments are in globals.
  std::vector<std::size_t> constructors;
  std::vector<Global> globals;
  std::vector<Parameter> parameters;
  std::vector<std::size_t> arguments;  ///< The globals that hold them, in order.
  std::vector<Place> locations{Place{}};
  std::vector<std::string> messages;
  /// What a report should say of the compilation.
  std::vector<std::string> notes;

  /// For none, the function's own.
  const Place& place(Location where) const { return locations[where == 0 ? location : where]; }
  std::string describe(Location where) const {
    return place(where).file + ":" + std::to_string(place(where).line);
  }
};

struct Launch {
  Extents groups{1, 1, 1};
  Extents size{1, 1, 1};
  std::uint32_t axes = 1;

  static std::uint64_t total(const Extents& all) { return std::uint64_t{all[0]} * all[1] * all[2]; }
  static Extents coordinates(const Extents& all, std::uint64_t number) {
    return {static_cast<std::uint32_t>(number % all[0]),
            static_cast<std::uint32_t>(number / all[0] % all[1]),
            static_cast<std::uint32_t>(number / all[0] / all[1])};
  }
};

}  // namespace errbound::source
