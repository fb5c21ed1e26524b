#include <map>
#include <regex>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <CLI/App.hpp>

#include <errbound/arithmetic/format.hpp>
#include <errbound/arithmetic/profile.hpp>

#include "cli/help/help.hpp"
#include "cli/kernels/catalog.hpp"
#include "io/scan.hpp"

namespace errbound::cli {
namespace {

// Bash takes = and : for words of their own. It offers files wherever the function offers nothing.
constexpr std::string_view script = R"(# For bash, from `{program} --completion`.
_{program}() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} each
  local -a offers=() parameters=()
  case ${{COMP_WORDS[2]-}} in
{kernels}  esac
  ((COMP_CWORD > 1)) || offers=({start})
  ((COMP_CWORD == 1)) || case "${{COMP_WORDS[1]}} $before $word" in
    *' = '* | *' : '*) ;;
{subcommands}  esac
  COMPREPLY=()
  for each in "${{offers[@]}}"; do
    [[ $each != "$word"* ]] || COMPREPLY+=("$each")
  done
  [[ ${{COMPREPLY[0]-}} != *= ]] || compopt -o nospace 2>/dev/null || true
}}
complete -o default -F _{program} {program}
)";

using Words = std::vector<std::string>;

std::string shell_words(const Words& words) {
  return words.empty() ? "" : fmt::format("'{}'", fmt::join(words, "' '"));
}

std::string branch(const std::string& pattern, const Words& offers) {
  return fmt::format("    {}) offers=({}) ;;\n", pattern, shell_words(offers));
}

Words spellings(const CLI::Option& option) {
  Words words;
  for (const std::string& name : option.get_snames()) words.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) words.push_back("--" + name);
  return words;
}

Words option_names(const CLI::App& command) {
  Words words;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : spellings(*option)) words.push_back(name);
  }
  return words;
}

/// None, if the value is a number or a file.
Words choices(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  Words words;
  if (type.starts_with("FORMAT")) {
    for (const FormatInfo& format : formats) words.emplace_back(format.name);
  } else if (type == "PROFILE") {
    for (const Profile& profile : profiles()) words.emplace_back(profile.name);
  } else if (detail::is_among(type, {"ORDER", "MODE", "ENGINE", "FORM"})) {
    // Their help lists them, as in "any, depth=H or compensated [any]".
    const std::regex listed(R"(([a-z]+=?)\w*(,| or| \[))");
    const std::string& help = option.get_description();
    for (std::sregex_iterator next(help.begin(), help.end(), listed), end; next != end; ++next) {
      words.push_back(next->str(1));
    }
  }
  return words;
}

}  // namespace

std::string completion_script(const CLI::App& app) {
  Words kernel_names;
  std::string kernels;
  for (const BuiltIn& kernel : catalog()) {
    Words names;
    for (const Parameter& own : kernel.parameters) names.push_back(std::string(own.name) + "=");
    kernels += fmt::format("    '{}') parameters=({}) ;;\n", kernel.name, shell_words(names));
    kernel_names.emplace_back(kernel.name);
  }

  Words start = option_names(app);
  std::map<std::string, Words> values;
  std::string places;
  for (const CLI::App* command : app.get_subcommands({})) {
    const std::string& name = start.emplace_back(command->get_name());
    for (const CLI::Option* option : command->get_options()) {
      if (option->get_items_expected_max() == 0) continue;
      for (const std::string& spelling : spellings(*option)) values[spelling] = choices(*option);
    }
    places += branch(fmt::format("'{} '*' -'*", name), option_names(*command));
    if (command->get_option_no_throw("kernel") == nullptr) continue;
    places += branch(fmt::format("'{0} {0} '*", name), kernel_names);
    places += fmt::format("    '{} '*) offers=(\"${{parameters[@]}}\") ;;\n", name);
  }

  std::string subcommands;
  for (const auto& [option, offers] : values) subcommands += branch("*' " + option + " '*", offers);
  return fmt::format(script, fmt::arg("program", app.get_name()), fmt::arg("kernels", kernels),
                     fmt::arg("start", shell_words(start)),
                     fmt::arg("subcommands", subcommands + places));
}

}  // namespace errbound::cli
