#include <errbound/arithmetic/format.hpp>
#include <errbound/arithmetic/rounding.hpp>

#include "arithmetic/by_name.hpp"

namespace errbound {

Format parse_format(std::string_view text) {
  const auto name_of = [](const FormatInfo& format) { return format.name; };
  return detail::by_name(formats, name_of, text, "format").format;
}

Rounding parse_rounding(std::string_view text) {
  const auto name_of = [](Rounding rounding) { return name(rounding); };
  return detail::by_name(roundings, name_of, text, "rounding");
}

}  // namespace errbound
