#pragma once

// The machine's seam to a number type. It is virtual, so that the machine compiles once.

#include <memory>
#include <optional>

#include <errbound/analysis/evaluate.hpp>

#include "rules/point.hpp"
#include "source/encoding.hpp"
#include "source/machine/value.hpp"

namespace errbound::source {

/// How the code's arithmetic is taken.
struct Reading {
  Format widest = Format::f64;   ///< Wider operations are carried out in this format.
  std::optional<Format> only{};  ///< All are carried out in this one.
  bool has_fast_forms = true;    ///< Otherwise each function has the profile's limit.
  bool limits_native = false;    ///< OpenCL's native_ functions keep the relaxed limits.
  Rounding direction = Rounding::nearest;

  Format operator()(Format written) const {
    return only.value_or(holds(widest, written) ? written : widest);
  }
};

/// Operands are plain or numbers, and each format is the one that the code names.
class Numbers {
 public:
  Numbers() = default;
  Numbers(const Numbers&) = delete;
  Numbers& operator=(const Numbers&) = delete;
  virtual ~Numbers() = default;

  virtual Value literal(Format, std::uint64_t bits) { return {bits}; }
  /// An element of an input that has a range. Only a worst case has more than its sample.
  virtual Value input(Format, const detail::Box&, std::size_t, std::uint64_t sample) {
    return {sample};
  }
  /// For the instructions from `from_integer` to `widen`.
  virtual Value apply(const Instruction& instruction, const Value& a, const Value& b,
                      const Value& c) = 0;
  virtual Condition compare(Format format, Relation relation, const Value& a, const Value& b) = 0;
  virtual Value select(Format format, Condition condition, const Value& a, const Value& b) = 0;
  /// One step of a sum whose terms may come in any order.
  virtual Value accumulate(Format format, const Value& total, const Value& term) = 0;
  virtual Bound bound(Format format, const Value& x) = 0;
  /// Adds an element to an output.
  virtual void gather(Format format, Format stored, const Value& x, detail::Gathered& into) = 0;

  /// Where a number stands for a range, so that none is the reference: each integer is a path.
  virtual std::optional<std::uint64_t> branch_to_integer(Format, const Value&,
                                                         detail::IntegerRange) {
    return std::nullopt;
  }
  virtual bool has_ranges() const { return false; }

  /// Whether an output's elements have bands, or tags of sums, beside their bounds.
  virtual bool has_bands() const { return false; }
  virtual bool has_sums() const { return false; }

  /// The identity of the latest number.
  std::uint64_t count() const { return count_; }
  /// Whether a function was called whose error has no limit.
  bool has_unlimited() const { return has_unlimited_; }

 protected:
  std::uint64_t count_ = 0;
  bool has_unlimited_ = false;
};

enum class NumberKind : std::uint8_t {
  balls,
  sets,
  precise_sets,
  sampled,
  replayed,
  rounded,
  multiprecision,
  intervals,
  exact,
  ranged,
  precise_exact,
};

/// They need a Session, and must outlive their values.
std::unique_ptr<Numbers> make_numbers(NumberKind kind, const Reading& reading);

/// The bits that the host's own arithmetic gives, in the formats that the code names.
std::uint64_t on_host(const Instruction& instruction, std::uint64_t a, std::uint64_t b,
                      std::uint64_t c);

/// One allowed execution, all of whose values are plain.
class HostNumbers : public Numbers {
 public:
  Value apply(const Instruction& instruction, const Value& a, const Value& b,
              const Value& c) override;
  Condition compare(Format format, Relation relation, const Value& a, const Value& b) override;
  Value select(Format format, Condition condition, const Value& a, const Value& b) override;
  Value accumulate(Format format, const Value& total, const Value& term) override;
  Bound bound(Format format, const Value& x) override;
  void gather(Format format, Format stored, const Value& x, detail::Gathered& into) override;
};

/// The integer that a value of so many bits stands for.
inline detail::Literal literal_of(std::uint64_t value, int bits, bool is_signed) {
  return is_signed ? detail::literal(with_sign(value, bits)) : detail::literal(value);
}

inline Instruction instruction_for(Binary operation, Format format) {
  return {.op = Op::binary, .kind = static_cast<std::uint8_t>(operation), .format = format};
}
inline Instruction instruction_for(Unary operation, Format format) {
  return {.op = Op::unary, .kind = static_cast<std::uint8_t>(operation), .format = format};
}

[[noreturn]] void refuse_bits();

}  // namespace errbound::source
