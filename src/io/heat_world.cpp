#include <errbound/io/heat_world.hpp>

#include <utility>

#include <errbound/error.hpp>
#include <errbound/verify/environment.hpp>

#include "io/numeral.hpp"
#include "io/readers.hpp"

namespace errbound {
namespace detail {
namespace {

void expect_line(const Text& text, std::string_view& rest, std::string_view expected) {
  const std::string_view line = take_filled_line(rest);
  if (line != expected) text.refuse_for(quote(expected), line);
}

Fields take_numbers(const Text& text, std::string_view& rest, std::size_t count,
                    const std::string& what) {
  const std::string_view line = take_filled_line(rest);
  Fields fields = words(line);
  if (fields.size() != count)
    text.refuse_for(count_text(count, "number") + " (" + what + ")", line);
  for (const std::string_view field : fields) {
    if (!parse_numeral(field)) text.refuse_for("a number (" + what + ")", field);
  }
  return fields;
}

std::size_t world_extent(const Text& text, std::string_view field, const std::string& what) {
  const std::int64_t value = whole(parse_numeral(field).value()).value_or(0);
  if (value < 1) text.refuse_for("a positive whole number as the " + what, field);
  return static_cast<std::size_t>(value);
}

Fields take_grid(const Text& text, std::string_view& rest, const Shape& shape,
                 const std::string& what) {
  expect_line(text, rest, "-");
  Fields fields;
  for (std::size_t row = 1; row <= shape[0]; ++row) {
    const Fields line =
        take_numbers(text, rest, shape[1], "row " + std::to_string(row) + " of the " + what);
    fields.insert(fields.end(), line.begin(), line.end());
  }
  return fields;
}

HeatWorld parse_heat_world(const Text& text) {
  std::string_view rest = text.contents();
  expect_line(text, rest, "HPCEHeatWorldV0");
  const Fields sizes = take_numbers(text, rest, 3, "width, height and alpha");
  const Shape shape{world_extent(text, sizes[1], "height"), world_extent(text, sizes[0], "width")};
  Fields flags = take_grid(text, rest, shape, "flags");
  for (const std::string_view flag : flags) {
    const std::int64_t value = whole(parse_numeral(flag).value()).value_or(-1);
    if (value < 0 || value > 2) {
      text.refuse(flag, quote(flag) + " is not a flag: 0 is free, 1 fixed and 2 an insulator");
    }
  }
  Fields state = take_grid(text, rest, shape, "values");
  expect_line(text, rest, "End");
  const std::string_view extra = take_filled_line(rest);
  if (!extra.empty()) text.refuse(extra, quote(extra) + " follows the end of the world");
  return {.flags = text_array(text, shape, std::move(flags)),
          .state = text_array(text, shape, std::move(state)),
          .alpha = text_array(text, {}, {sizes[2]})};
}

}  // namespace

std::optional<Array> parse_heat_state(const Text& text) {
  std::string_view rest = text.contents();
  // Other versions count too, so that they are refused by name and not read as a title.
  if (!take_filled_line(rest).starts_with("HPCEHeatWorld")) return std::nullopt;
  return parse_heat_world(text).state;
}

}  // namespace detail

HeatWorld read_heat_world(const std::filesystem::path& path) {
  const detail::DefaultEnvironment environment;
  const std::shared_ptr<detail::InputFile> file = detail::open_input(path);
  if (detail::is_npy(file->start())) {
    throw Error(file->origin() + ", header: a .npy file is not a heat world");
  }
  return detail::parse_heat_world(detail::Text(file->origin(), file->text()));
}

}  // namespace errbound
