// Interval: Boost.Interval, with functions from MPFR.
// As in IEEE 1788, an interval holds reals only: it leaves out NaN, and may be empty.

#include <errbound/error.hpp>
#include <errbound/verify/text.hpp>

#include "number/forward.hpp"
#include "rules/boost_interval.hpp"
#include "rules/image.hpp"

namespace errbound::detail {
namespace {

constexpr Ends empty{infinity, -infinity};

Set<double> to_set(Ends x) { return {x.lo, x.hi}; }
BoostInterval to_boost(Ends x) { return {x.lo, x.hi}; }
Set<double> from_boost(const BoostInterval& x) {
  return boost::numeric::empty(x) ? Set<double>{} : Set<double>{x.lower(), x.upper()};
}

/// An infinity becomes the interval of all numbers beyond the largest.
Ends outward(const FormatInfo& format, const Set<double>& x) {
  if (!(x.lo <= x.hi)) return empty;
  return {std::min(-format_up(format, -x.lo), format.largest),
          std::max(format_up(format, x.hi), -format.largest)};
}

double middle(Ends x) {
  if (x.lo > x.hi) return not_a_number;
  return x.lo == -x.hi ? 0 : std::clamp(x.lo / 2 + x.hi / 2, x.lo, x.hi);
}

}  // namespace

template <>
class Calculator<Ends> {
 public:
  explicit Calculator(Target target) : context_(target) {}

  Ends round(const Set<double>& x) const { return outward(context_.model.format, x); }

  Ends constant(Nearest written) const { return round({below(written), above(written)}); }
  Ends input(double stored) const { return round({stored, stored}); }
  Ends convert(const Calculator&, Ends x) const { return round(to_set(x)); }

  Ends apply(Unary operation, Ends x) const {
    if (is_store(operation))
      return round(to_set(outward(info(context_.memory(operation)), to_set(x))));
    return round(exact_unary(operation, to_set(x), true));
  }

  Ends apply(Operation operation, Ends x) const {
    if (operation == Operation::sqrt) return round(from_boost(boost::numeric::sqrt(to_boost(x))));
    return round(image(operation, to_set(x)));
  }

  Ends apply(Binary operation, const Ends& a, const Ends& b) const {
    if (a.lo > a.hi || b.lo > b.hi) return empty;
    switch (operation) {
      case Binary::add:
        return round(from_boost(to_boost(a) + to_boost(b)));
      case Binary::subtract:
        return round(from_boost(to_boost(a) - to_boost(b)));
      case Binary::multiply:
        return round(
            from_boost(&a == &b ? square(to_boost(cut(a))) : to_boost(cut(a)) * to_boost(cut(b))));
      case Binary::divide:
        return round(from_boost(to_boost(a) / to_boost(b)));
      case Binary::min:
        return round(-exact_max(-to_set(a), -to_set(b)));
      case Binary::max:
        return round(exact_max(to_set(a), to_set(b)));
      default:
        return round(image(operation, to_set(a), to_set(b)));
    }
  }

  Ends fma(Ends a, Ends b, Ends c) const {
    const Set<Wide> product = exact_product(widened(to_set(cut(a))), widened(to_set(cut(b))));
    if (product.has_no_number() || c.lo > c.hi) return empty;
    return round(in_doubles<Wide>({sum_down<Wide>(product.lo, c.lo), sum_up(product.hi, c.hi)}));
  }

  Ends select(Condition, Ends a, Ends b) const { return round(hull(to_set(a), to_set(b))); }

  static Condition compare(Relation relation, const Ends& a, const Ends& b) {
    return compare_sets(relation, to_set(a), to_set(b), &a == &b,
                        relates(relation, middle(a), middle(b)));
  }

  static std::uint64_t to_integer(Ends x, IntegerRange range) {
    if (!common_integer(to_set(x), range)) note_undecided_branch();
    return truncated(middle(x), range).value_or(0);
  }

  static Bound bound(Ends x) { return {middle(x), x.lo, x.hi, x.lo > x.hi}; }

  static std::string text(Ends x) {
    return x.lo > x.hi ? "[empty]" : "[" + number_text(x.lo) + ", " + number_text(x.hi) + "]";
  }

 private:
  Ends cut(Ends factor) const { return outward(info(context_.operand()), to_set(factor)); }

  Context context_;
};

template struct Rules<Ends>;

State<Ends> interval_between(Target target, Literal lower, Literal upper) {
  return calculate<Ends>(target, [&](const auto& with) {
    const Set<double> ends{below(nearest(lower)), above(nearest(upper))};
    if (!(ends.lo <= ends.hi)) {
      throw Error("an interval's ends must be in order, but they are " + number_text(ends.lo) +
                  " and " + number_text(ends.hi));
    }
    return with.round(ends);
  });
}

}  // namespace errbound::detail
