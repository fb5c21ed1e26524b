#pragma once

// What the rules of Affine are made of. docs/proofs/iteration.md has the proofs in full.
//
// Every rule keeps one invariant. Given the step's state, a form has one ideal value
// R = centre + weight * deviation(node), and |R - centre| <= radius. In each allowed execution the
// value is finite and within `error` of R, and so is whatever it becomes if it is rounded later.
// Only ideal values cancel. Errors never do, so two readers may see different roundings of a value.

#include <algorithm>
#include <cmath>
#include <utility>

#include "number/tape.hpp"
#include "rules/rounding.hpp"

namespace errbound::detail::affine {

using Form = AffineForm;

/// Any number, or NaN. The centre still follows the real result.
inline Form unbounded(double centre) { return {.centre = centre, .error = infinity}; }

inline bool is_bounded(const Form& x) { return std::fabs(x.centre) + x.error < infinity; }
inline bool is_exact(const Form& x) { return x.radius == 0 && x.error == 0; }
inline bool is_exactly(const Form& x, double value) { return x.centre == value && is_exact(x); }

/// How far from the centre an execution may be.
inline Upper reach(const Form& x) { return Upper(x.radius) + x.error; }
inline Upper greatest(const Form& x) { return Upper::size_of(x.centre) + reach(x); }
/// Not above any execution's size; negative if zero is within reach.
inline double least(const Form& x) { return sum_down(std::fabs(x.centre), -reach(x).value()); }

inline Set<double> around(double centre, Upper distance) {
  return {sum_down(centre, -distance.value()), sum_up(centre, distance.value())};
}

inline Set<double> range(const Form& x) {
  if (is_exact(x)) return Set<double>::point(x.centre);
  return is_bounded(x) ? around(x.centre, reach(x)) : Set<double>::anything(flag::overflow);
}

inline Upper farthest(const Set<double>& set, double from) {
  return std::max({sum_up(set.hi, -from), sum_up(from, -set.lo), 0.0});
}

/// A set from Bounded's rules. Its ideal value is the constant `centre`.
inline Form enclosing(const Set<double>& set, double centre) {
  if (set.is(centre)) return {.centre = centre};
  if (!set.is_finite() || !std::isfinite(centre)) return unbounded(centre);
  return {.centre = centre, .error = farthest(set, centre).value()};
}

inline Form with_error(Form x, Upper more) {
  x.error = (Upper(x.error) + more).value();
  return x;
}

inline Form negated(Form x) {
  x.centre = -x.centre;
  x.weight = -x.weight;
  std::swap(x.positive, x.negative);
  x.is_state = false;
  return x;
}

/// How far the host's result of one operation is from the real one: half a gap.
inline Upper host_error(double result) {
  return std::max(binade(result) * host_unit, least_double);
}

/// The tape that has the form's node, if any. A form may have been kept from an earlier step.
inline Tape* tape_of(const Form& x) {
  Tape* tape = Tape::running();
  return x.node != 0 && tape != nullptr && tape->stamp() == x.stamp ? tape : nullptr;
}

/// Builds a form whose ideal value is a centre plus multiples of two others' deviations, plus a
/// remainder. What the tape cannot take becomes error.
class Combination {
 public:
  /// Adds factor * (R - centre) of x. It may be called twice.
  Combination& plus(double factor, const Form& x) {
    if (x.node == 0 || factor == 0) return *this;
    const bool is_unit = std::fabs(factor) == 1;
    const Upper radius = is_unit ? Upper(x.radius) : Upper::size_of(factor) * x.radius;
    const double weight = factor * x.weight;
    if (tape_of(x) == nullptr || !std::isnormal(weight)) {
      error_ += radius;
      return *this;
    }
    if (!is_unit) {
      const Upper by_host = radius * host_unit;  // The weight is rounded.
      error_ += by_host;
      radius_ += by_host;
    }
    radius_ += radius;
    parts_[count_++] = {x.node, weight};
    return *this;
  }

  /// At least the size of the sum, by the operands' radii.
  Upper size() const { return radius_ + error_; }
  /// The same, with what cancels on the way back to the state.
  Upper tight_size() const {
    if (count_ == 0) return size();
    return tighter_of(radius_, Tape::running()->spread(parts_[0], parts_[1])) + error_;
  }

  /// `remainder` bounds a number that the ideal values of the operands determine.
  Form form(double centre, Upper error, Upper remainder = 0) const {
    Form result{.centre = centre, .radius = (radius_ + remainder).value()};
    if (count_ == 1 && remainder.value() == 0) {
      result.node = parts_[0].index;
      result.weight = parts_[0].weight;
    } else if (count_ > 0) {
      result.node = Tape::running()->record({{parts_[0].index, parts_[1].index},
                                             {parts_[0].weight, parts_[1].weight},
                                             remainder.value(),
                                             result.radius});
      result.weight = 1;
    }
    if (result.node == 0) {
      error += std::exchange(result.radius, 0);
    } else {
      result.stamp = Tape::running()->stamp();
    }
    result.error = (error + error_).value();
    return greatest(result).is_finite() ? result : unbounded(centre);
  }

 private:
  std::array<Slope, 2> parts_{};
  std::size_t count_ = 0;
  Upper radius_;
  Upper error_;
};

/// At least the distance between the deviations of two forms.
inline Upper spread_between(const Form& a, const Form& b) {
  return Combination().plus(1, a).plus(-1, b).tight_size();
}

/// x, with the radius that is left after cancellation.
inline Form tightened(Form x) {
  if (Tape* tape = tape_of(x))
    x.radius = tighter_of(x.radius, tape->spread({x.node, x.weight})).value();
  return x;
}

/// Whether a remainder is worth a trace through the tape. No bound's truth depends on this.
inline bool matters(Upper remainder, Upper error) { return 16 * remainder.value() > error.value(); }

}  // namespace errbound::detail::affine
