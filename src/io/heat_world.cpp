#include <errbound/io/heat_world.hpp>

#include <utility>

#include <errbound/error.hpp>
#include <errbound/verify/environment.hpp>

#include "io/numeral.hpp"
#include "io/readers.hpp"

namespace errbound {
namespace detail {
namespace {

constexpr std::string_view tag = "HPCEHeatWorldV0";

class WorldParser {
 public:
  explicit WorldParser(std::shared_ptr<const Text> text)
      : text_(std::move(text)), rest_(text_->contents()) {}

  HeatWorld parse() {
    expect(tag);
    const Fields sizes = numbers(3, "width, height and alpha");
    const Shape shape{extent(sizes[1], "height"), extent(sizes[0], "width")};
    expect("-");
    Fields flags = grid(shape, "flags");
    for (const std::string_view flag : flags) {
      const std::int64_t value = whole(parse_numeral(flag).value()).value_or(-1);
      if (value < 0 || value > 2) {
        text_->refuse(flag, quote(flag) + " is not a flag: 0 is free, 1 fixed and 2 an insulator");
      }
    }
    expect("-");
    Fields state = grid(shape, "values");
    expect("End");
    const std::string_view extra = take_filled_line(rest_);
    if (!extra.empty()) text_->refuse(extra, quote(extra) + " follows the end of the world");
    return {.flags = text_array(text_, shape, std::move(flags)),
            .state = text_array(text_, shape, std::move(state)),
            .alpha = text_array(text_, {}, {sizes[2]})};
  }

 private:
  void expect(std::string_view expected) {
    const std::string_view line = take_filled_line(rest_);
    if (line != expected) text_->refuse_for(quote(expected), line);
  }

  Fields numbers(std::size_t count, const std::string& what) {
    const std::string_view line = take_filled_line(rest_);
    Fields fields = words(line);
    if (fields.size() != count) {
      text_->refuse_for(count_text(count, "number") + " (" + what + ")", line);
    }
    for (const std::string_view field : fields) {
      if (!parse_numeral(field)) text_->refuse_for("a number (" + what + ")", field);
    }
    return fields;
  }

  std::size_t extent(std::string_view field, const std::string& what) const {
    const std::int64_t value = whole(parse_numeral(field).value()).value_or(0);
    if (value < 1) text_->refuse_for("a positive whole number as the " + what, field);
    return static_cast<std::size_t>(value);
  }

  Fields grid(const Shape& shape, const std::string& what) {
    Fields fields;
    for (std::size_t row = 1; row <= shape[0]; ++row) {
      const Fields line = numbers(shape[1], "row " + std::to_string(row) + " of the " + what);
      fields.insert(fields.end(), line.begin(), line.end());
    }
    return fields;
  }

  std::shared_ptr<const Text> text_;
  std::string_view rest_;
};

}  // namespace

bool is_heat_world(const Text& text) {
  std::string_view rest = text.contents();
  // Other versions count too, so that they are refused by name and not read as a title.
  return take_filled_line(rest).starts_with("HPCEHeatWorld");
}

HeatWorld parse_heat_world(const std::shared_ptr<const Text>& text) {
  return WorldParser(text).parse();
}

}  // namespace detail

HeatWorld read_heat_world(const std::filesystem::path& path) {
  const detail::DefaultEnvironment environment;
  const std::shared_ptr<detail::InputFile> file = detail::open_input(path);
  if (detail::is_npy(file->start())) {
    throw Error(file->origin() + ", header: a .npy file is not a heat world");
  }
  return detail::parse_heat_world(
      std::make_shared<const detail::Text>(file->origin(), file->text()));
}

}  // namespace errbound
