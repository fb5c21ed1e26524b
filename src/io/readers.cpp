#include "io/readers.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include <errbound/error.hpp>
#include <errbound/verify/environment.hpp>

#include "io/numeral.hpp"

namespace errbound {
namespace detail {
namespace {

std::string listed_members(const std::vector<Member>& members) {
  constexpr std::size_t most_shown = 12;
  std::string text;
  for (std::size_t i = 0; i < std::min(members.size(), most_shown); ++i) {
    text += (i == 0 ? "" : ", ") + quote(members[i].name, 100);
  }
  if (members.size() > most_shown)
    text += " and " + std::to_string(members.size() - most_shown) + " more";
  return text;
}

/// The selector is NAME, NAME:TYPE or TYPE. A name may hold colons, or be that of a type.
Array select_member(InputFile& file, std::optional<std::string_view> selector) {
  const std::vector<Member> members =
      is_zip(file.start()) ? npz_members(file) : safetensors_members(file);
  if (members.empty()) throw Error(file.origin() + ": the file holds no arrays");
  if (!selector && is_zip(file.start())) {
    if (std::optional<Array> matrix = read_sparse(file.origin(), members))
      return *std::move(matrix);
  }
  const auto find = [&members](std::string_view name) {
    return std::ranges::find(members, name, &Member::name);
  };
  std::optional<ElementType> type;
  if (selector && find(*selector) == members.end()) {
    const std::size_t colon = selector->rfind(':');
    type = find_element_type(selector->substr(colon + 1));
    if (type && colon == std::string_view::npos) selector.reset();
    if (type && selector) selector = selector->substr(0, colon);
  }
  if (selector && find(*selector) == members.end()) {
    throw Error(file.origin() + ": no array is named " + quote(*selector, 100) + "; choose from " +
                listed_members(members));
  }
  if (!selector && members.size() > 1) {
    throw Error(file.origin() + ": it holds " + count_text(members.size(), "array") +
                "; add :NAME to the file's name, with one of " + listed_members(members));
  }
  StoredArray stored = (selector ? *find(*selector) : members.front()).load();
  if (type) state_type(stored, *type);
  return binary_array(stored);
}

ElementType stated_type(const InputFile& file, std::string_view selector) {
  const std::string_view name = selector.substr(0, selector.find(':'));
  const std::optional<ElementType> type = find_element_type(name);
  if (type && name == selector) return *type;
  std::string names;
  for (const ElementType& known : element_types) {
    if (!known.name.empty()) names.append(names.empty() ? "" : ", ").append(known.name);
  }
  throw Error(file.origin() + ": it has no named arrays, and " + quote(type ? selector : name) +
              " is not a type: choose from " + names);
}

bool names_file(std::string_view path) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path, ignored);
  return path == standard_input_name || (exists(status) && !is_directory(status));
}

/// The longest part before a colon that names a file, as names may hold colons too.
std::optional<std::string_view> file_before_selector(std::string_view text) {
  if (names_file(text)) return std::nullopt;
  for (std::size_t colon = text.rfind(':'); colon != std::string_view::npos;
       colon = text.rfind(':')) {
    text = text.substr(0, colon);
    if (names_file(text)) return text;
  }
  return std::nullopt;
}

}  // namespace

std::shared_ptr<InputFile> open_input(const std::filesystem::path& path) {
  if (path != standard_input_name) return std::make_shared<InputFile>(path);
  static std::mutex mutex;
  static bool was_read = false;
  static std::shared_ptr<InputFile> archive;
  const std::lock_guard lock(mutex);
  if (archive) return archive;
  if (std::exchange(was_read, true)) {
    throw Error(
        "standard input: it is read twice; for several arrays, pipe .npz or safetensors "
        "and write -:NAME");
  }
  auto input = std::make_shared<InputFile>(path);
  if (is_archive(input->start())) {
    input->piped_bytes();  // From here on it does not change, so threads can share it.
    archive = input;
  }
  return input;
}

Array read_selected(InputFile& file, std::optional<std::string_view> selector) {
  const DefaultEnvironment environment;
  if (const auto raw = read_raw(file, selector.value_or(""))) return binary_array(*raw);
  if (is_npy(file.start())) {
    StoredArray stored = read_npy(file);
    if (selector) state_type(stored, stated_type(file, *selector));
    return binary_array(stored);
  }
  if (is_archive(file.start())) return select_member(file, selector);
  if (selector) {
    const std::string type(stated_type(file, *selector).name);
    throw Error(file.origin() + ": raw binary needs a shape too, as in :" + type +
                ":3x4, and text takes no type");
  }
  const Text text(file.origin(), file.text());
  if (std::optional<Array> state = parse_heat_state(text)) return *std::move(state);
  if (std::optional<Array> matrix = parse_matrix_market(text)) return *std::move(matrix);
  if (std::optional<Array> display = parse_display(text)) return *std::move(display);
  return parse_table(text);
}

}  // namespace detail

Array read_array(const std::filesystem::path& path, std::optional<std::string_view> selector) {
  return detail::read_selected(*detail::open_input(path), selector);
}

Array read_value(std::string_view number_or_path) {
  const detail::Text text(number_or_path);
  const std::string_view number = detail::trimmed(text.contents());
  if (detail::parse_numeral(number)) return detail::text_array(text, {}, {number});
  if (const auto path = detail::file_before_selector(number_or_path)) {
    return read_array(*path, number_or_path.substr(path->size() + 1));
  }
  std::error_code ignored;
  if (number_or_path != detail::standard_input_name &&
      std::filesystem::status(number_or_path, ignored).type() ==
          std::filesystem::file_type::not_found) {
    const bool comma = detail::parse_numeral(number, detail::Mark::point_or_comma).has_value();
    throw Error(detail::quote(number_or_path, 400) + " is neither a number nor an existing file" +
                (comma ? "; write numbers with a decimal point and no commas" : ""));
  }
  return read_array(number_or_path);
}

}  // namespace errbound
