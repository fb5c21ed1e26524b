#include <cmath>
#include <optional>
#include <utility>

#include "io/elements.hpp"
#include "io/numeral.hpp"
#include "io/text.hpp"

namespace errbound::detail {
namespace {

/// Keeps the digits, so that each use rounds them once.
class TextElements final : public Elements {
 public:
  TextElements(Text text, Fields fields, std::size_t columns)
      : text_(std::move(text)), fields_(std::move(fields)), columns_(columns) {}

  Nearest nearest(std::size_t index) const override { return detail::nearest(numeral(index)); }
  std::optional<std::int64_t> whole(std::size_t index) const override {
    return detail::whole(numeral(index));
  }

  Array::Result result() const override {
    intervals_ = printed_intervals(fields_, columns_);
    for (std::size_t i = 0; i < intervals_.size(); ++i) {
      if (std::isinf(intervals_[i].value) && numeral(i).kind != Numeral::Kind::infinite) {
        throw Error(describe(i) + " is too large for f64");
      }
    }
    return std::span<const Printed>(intervals_);
  }

  std::string describe(std::size_t index) const override {
    return text_.place(fields_[index]) + quote(fields_[index]);
  }

 private:
  Numeral numeral(std::size_t index) const {
    return parse_numeral(fields_[index], Mark::point_or_comma).value();
  }

  Text text_;
  Fields fields_;
  std::size_t columns_;
  mutable std::vector<Printed> intervals_;
};

}  // namespace

Array text_array(const Text& text, Shape shape, Fields fields, bool from_one_printer) {
  const std::size_t columns = from_one_printer || shape.empty() ? 1 : shape.back();
  return {text.origin(), std::move(shape),
          std::make_shared<TextElements>(text, std::move(fields), columns)};
}

}  // namespace errbound::detail
