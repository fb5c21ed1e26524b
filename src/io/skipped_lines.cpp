#include "io/ambiguity.hpp"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>

#include "io/field.hpp"
#include "io/numeral.hpp"

namespace errbound::detail {
namespace {

/// 1000, 0.01 or 1e-3, but not 1.
bool is_decimal_factor(std::string_view word) { return power_of_ten(word).value_or(0) != 0; }

/// 10^3 or 10³.
bool is_raised_ten(std::string_view word) {
  for (const std::string_view start : {"10^", "10\u00b2", "10\u00b3", "10\u00b9", "10\xe2\x81"}) {
    if (word.starts_with(start)) return true;
  }
  return false;
}

/// In lower case, with " * " for each sign of a product.
std::string with_plain_products(std::string_view title) {
  std::string plain = lower(title);
  for (const char* sign : {"*", "\u00d7", "\u00b7"}) boost::replace_all(plain, sign, " * ");
  return plain;
}

/// x1000 is a scale, unless it stands among names such as x1 and x2.
bool has_x_factor(const Fields& parts) {
  bool found = false;
  for (const std::string_view word : parts) {
    if (word.size() < 2 || word[0] != 'x' || !is_digit(word[1])) continue;
    if (!is_decimal_factor(word.substr(1)) && !is_raised_ten(word.substr(1))) return false;
    found = true;
  }
  return found;
}

bool carries_scale(std::string_view title) {
  const std::string plain = with_plain_products(title);
  const Fields parts = words(plain, " \t,;|\"'[]{}():=");
  bool names_scale = false;
  bool names_unit = false;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    std::string_view word = parts[i];
    if (word.ends_with('.')) word.remove_suffix(1);
    if (is_among(word, {"thousands", "millions", "billions", "thousandths", "1000s", "000s"}) ||
        is_raised_ten(word)) {
      return true;
    }
    if (names_scale && parse_numeral(word, Mark::point_or_comma) && power_of_ten(word) != 0) {
      return true;
    }
    // Neither "100 x 100" nor "** 100 runs **" is a scale.
    const bool multiplies = i > 0 && is_among(parts[i - 1], {"*", "x", "times", "/"}) &&
                            (i == 1 || !(parse_numeral(parts[i - 2]) || parts[i - 2] == "*"));
    const bool counts_in = i > 0 && parts[i - 1] == "in" && contains(word, "e");
    if ((names_unit || multiplies || counts_in) && is_decimal_factor(word)) return true;
    names_scale = names_scale || word.starts_with("multipl") || word.starts_with("divide") ||
                  is_among(word, {"scale", "scaled", "scaling"});
    names_unit = is_among(word, {"unit", "units", "factor"}) ||
                 (names_unit && is_among(word, {"of", "is", "are"}));
  }
  return has_x_factor(parts);
}

}  // namespace

void require_no_scale(const Text& text, std::string_view title) {
  if (carries_scale(title)) {
    text.refuse(title, quote(trimmed(title)) + " may give a scale, which would not be applied; " +
                           "print the values themselves, or start it with # if it does not");
  }
}

void require_no_hidden_cell(const Text& text) {
  // A cell is narrower than its number, and a double prints in 24 characters.
  constexpr std::size_t widest_cell = 23;
  if (!contains(text.contents(), "###")) return;
  const Fields lines = words(text.contents(), "\n");
  const auto has_remark = [&lines](std::size_t i) {
    if (i >= lines.size()) return false;
    const std::string_view line = trimmed(lines[i]);
    return line.starts_with('#') && std::any_of(line.begin(), line.end(), is_letter);
  };
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = trimmed(lines[i]);
    if (is_hashes(line) && line.size() <= widest_cell && !has_remark(i - 1) && !has_remark(i + 1)) {
      refuse_field(text, line);
    }
  }
}

void require_plain_octave_save(const Text& text) {
  if (!text.contents().starts_with("# Created by Octave")) return;
  std::size_t variables = 0;
  for (const std::string_view line : words(text.contents(), "\n")) {
    const bool is_type = line.starts_with("# type: ");
    const bool is_plain =
        is_type && is_among(trimmed(line.substr(8)),
                            {"matrix", "float matrix", "bool matrix", "scalar", "float scalar"});
    if (line.starts_with("# ndims: ") || (is_type && (!is_plain || ++variables > 1))) {
      text.refuse(line,
                  "of Octave's saved files, only one full matrix is read; use save -ascii -double");
    }
  }
}

}  // namespace errbound::detail
