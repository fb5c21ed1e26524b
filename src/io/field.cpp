#include "io/field.hpp"

#include <algorithm>

#include "io/numeral.hpp"

namespace errbound::detail {
namespace {

bool is_missing_value(std::string_view word) {
  if (is_among(lower(word), {"na", "n/a", "<na>", "null", "none", "-", "?", "..."})) return true;
  return word.size() > 3 && word.starts_with('#') && word[1] != ' ' &&
         (word == "#N/A" || word.ends_with('!') || word.ends_with('?'));
}

bool starts_with_fullwidth_digit(std::string_view word) {
  const std::string_view character = word.substr(0, 3);
  return character >= "\uff10" && character <= "\uff19";
}

/// Fortran writes 0.1D-119 as 0.1-119, and lets fixed-width fields touch.
bool has_inner_sign(std::string_view field) {
  const std::size_t sign = field.find_last_of("+-");
  return sign != std::string_view::npos && sign > 0 && is_digit(field[sign - 1]) &&
         contains(field.substr(0, sign), ".") && parse_numeral(field.substr(sign));
}

}  // namespace

std::string_view unquoted(std::string_view field) {
  field = trimmed(field);
  const bool quoted = field.size() >= 2 && field.front() == field.back() &&
                      (field.front() == '"' || field.front() == '\'');
  return quoted ? trimmed(field.substr(1, field.size() - 2)) : field;
}

bool is_integer(std::string_view field) {
  if (field.starts_with('-')) field.remove_prefix(1);
  return !field.empty() && std::all_of(field.begin(), field.end(), is_digit);
}

bool is_hashes(std::string_view field) {
  return field.size() >= 3 && field.find_first_not_of('#') == std::string_view::npos;
}

bool is_elision(std::string_view text) {
  for (const std::string_view dots : {"...", "\u2026", "\u22ee", "\u22f1"}) {
    if (contains(text, dots)) return true;
  }
  return false;
}

bool counts_up(const Fields& fields, std::size_t first, std::size_t stride) {
  for (std::size_t i = 0; i < fields.size(); i += stride) {
    if (fields[i] != std::to_string(first + i / stride)) return false;
  }
  return true;
}

bool resembles_number(std::string_view word) {
  if (parse_numeral(word) || is_missing_value(word) || is_hashes(word)) return true;
  if (starts_with_fullwidth_digit(word)) return true;
  const std::size_t digit = word.find_first_of("0123456789");
  if (digit == std::string_view::npos) return false;
  const std::string_view prefix = word.substr(0, digit);
  const auto letters = std::count_if(prefix.begin(), prefix.end(), is_letter);
  if (letters == 0) return prefix.size() <= 4;
  return letters == 1 && (contains(word, ".") || prefix == "O" || prefix == "l");
}

void refuse_field(const Text& text, std::string_view field) {
  if (field.empty()) text.refuse(field, "the field is empty; write nan for a missing value");
  if (is_elision(field)) {
    text.refuse(
        field,
        quote(field) + " stands for elided values; print them all, or save the array in binary");
  }
  std::string ungrouped(field);
  std::erase_if(ungrouped, [](char c) { return contains(".,' _\u00a0\u202f\u2019", {&c, 1}); });
  std::string hint;
  if (is_integer(ungrouped)) hint = "; use one decimal mark and no thousands separators";
  if (has_inner_sign(field)) hint = "; separate two numbers, or give an exponent its letter";
  if (contains(field, "**")) hint = "; Fortran prints stars for a number wider than its field";
  if (is_hashes(field)) {
    hint =
        "; a spreadsheet shows this for a number wider than its column, so widen that or save "
        "as CSV, or put a word in it if it is a comment";
  }
  if (field.starts_with("0x")) hint = "; a hexadecimal float needs an exponent, as in 0x1.8p0";
  text.refuse(field, quote(field) + " is not a number" + hint);
}

bool is_prompt(std::string_view line) {
  return line.starts_with(">>") || line.starts_with("julia>") ||
         (line.starts_with("octave:") && contains(line, ">"));
}

bool is_empty_row(std::string_view line) {
  return !trimmed(line).empty() && line.find_first_not_of(" \t,;\"") == std::string_view::npos;
}

void refuse_empty_row(const Text& text, std::string_view line) {
  text.refuse(line, "every field of this row is empty; remove it, or write nan for missing values");
}

}  // namespace errbound::detail
