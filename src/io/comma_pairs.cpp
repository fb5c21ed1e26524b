// Lines such as 1,5 and 2,25 may be two columns of integers or one with decimal commas.

#include <utility>

#include <errbound/error.hpp>

#include "io/ambiguity.hpp"
#include "io/elements.hpp"
#include "io/field.hpp"
#include "io/numeral.hpp"

namespace errbound::detail {
namespace {

/// A result is safe to read as integers: the other reading has half as many elements, so the
/// output's shape refuses the wrong one. Nothing checks an input in that way.
class OnlyAsResult final : public Elements {
 public:
  OnlyAsResult(Array integers, std::string refusal)
      : integers_(std::move(integers)), refusal_(std::move(refusal)) {}

  Nearest nearest(std::size_t) const override { throw Error(refusal_); }
  std::optional<std::int64_t> whole(std::size_t) const override { throw Error(refusal_); }
  Array::Result result() const override { return integers_.as_result(); }
  std::string describe(std::size_t) const override { return integers_.origin(); }

 private:
  Array integers_;
  std::string refusal_;
};

}  // namespace

bool may_have_decimal_commas(const Fields& pairs, std::size_t columns) {
  if (columns % 2 != 0) return false;
  // Only printf puts commas between numbers that have decimal commas, and it gives six decimals.
  const std::size_t fewest_decimals = columns == 2 ? 1 : 6;
  std::optional<std::size_t> length;
  bool lengths_vary = false;
  bool keeps_zeros = false;
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    const std::string_view left = pairs[i];
    const std::string_view right = pairs[i + 1];
    const std::string_view decimals = right.substr(0, right.find_first_of("eEdD"));
    if (left.data() + left.size() + 1 != right.data() || !is_integer(left) ||
        !is_integer(decimals) || decimals.front() == '-' || decimals.size() < fewest_decimals) {
      return false;
    }
    if (decimals != right) continue;  // Numbers with an exponent have a format of their own.
    lengths_vary = lengths_vary || length.value_or(right.size()) != right.size();
    length = right.size();
    keeps_zeros = keeps_zeros || (right.size() > 1 && right.back() == '0');
  }
  // A printer gives every number as many decimals, or else drops their trailing zeros.
  if (lengths_vary && keeps_zeros) return false;
  // 1,2 above 3,4 is everyone's first matrix.
  const std::optional<std::int64_t> first = whole(parse_numeral(pairs.front()).value());
  return pairs.size() == 2 || !first || *first < 0 ||
         !counts_up(pairs, static_cast<std::size_t>(*first));
}

Array only_as_result(const Text& text, std::string_view first_line, const Array& integers) {
  return {
      integers.origin() + " (its commas read as separators, not as decimal commas)",
      integers.shape(),
      std::make_shared<OnlyAsResult>(
          integers, text.place(first_line) + quote(trimmed(first_line)) +
                        " may hold separate numbers or have a decimal comma; put a space after a " +
                        "comma that separates, or use decimal points")};
}

}  // namespace errbound::detail
