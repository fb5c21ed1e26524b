#include <string>
#include <string_view>

#include <fmt/format.h>
#include <CLI/App.hpp>

#include "cli/help/help.hpp"
#include "cli/kernels/catalog.hpp"
#include "io/scan.hpp"

namespace errbound::cli {
namespace {

/// Text that shows as it can be typed, and that no request of roff can be mistaken for.
std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) {
    switch (letter) {
      case '\\':
        escaped += "\\e";
        break;
      case '-':
        escaped += "\\-";
        break;
      case '\'':
        escaped += "\\(aq";
        break;
      case '`':
        escaped += "\\(ga";
        break;
      case '^':
        escaped += "\\(ha";
        break;
      case '\n':
        escaped += "\n\\&";
        break;
      default:
        escaped += letter;
    }
  }
  return escaped;
}

std::string item(std::string_view name, std::string_view value, std::string_view text) {
  return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(name), roff(value), roff(text));
}

std::string usage(const std::string& words, const CLI::App& command) {
  std::string needed;
  for (const CLI::Option* option : command.get_options()) {
    const std::string type = option->get_type_name();
    if (option->get_positional()) {
      needed += " " + (type.empty() ? option->get_name() : type + "...");
    } else if (option->get_required()) {
      needed += " " + option->get_name() + " " + type;
    }
  }
  return fmt::format("\\fB{}\\fR{} [OPTIONS]\n.br\n", roff(words), roff(needed));
}

/// The options, under the headings of their groups, and the notes that follow them in --help.
std::string options_and_notes(const CLI::App& command) {
  const CLI::App* const parent = command.get_parent();
  std::string text;
  std::string group = "Options";
  for (const CLI::Option* option : command.get_options()) {
    if (option == command.get_help_ptr() && parent != nullptr) continue;
    if (option->get_group() != group) text += ".PP\n" + roff(group = option->get_group()) + ":\n";
    text += item(option->get_name(), option->get_type_name(), option->get_description());
  }
  const std::string notes = command.get_footer();
  if (parent != nullptr && notes == parent->get_footer()) return text;
  // Only notes with indented lines keep their layout.
  return text + (detail::contains(notes, "\n ") ? ".PP\n.nf\n" : ".PP\n") + roff(notes) + "\n.fi\n";
}

}  // namespace

std::string manual_page(const CLI::App& app) {
  const std::string& program = app.get_name();
  std::string synopsis;
  std::string subcommands;
  for (const CLI::App* command : app.get_subcommands({})) {
    const std::string words = program + " " + command->get_name();
    synopsis += usage(words, *command);
    subcommands += fmt::format(".SS {}\n{}.\n{}", roff(words), roff(command->get_description()),
                               options_and_notes(*command));
  }
  std::string kernels;
  for (const BuiltIn& kernel : catalog()) {
    kernels += fmt::format(".SS {}\n{}\n", roff(kernel.name), roff(kernel.summary));
    for (const Parameter& own : kernel.parameters) {
      kernels += item(std::string(own.name) + "=", "", own.help);
    }
  }
  return fmt::format(
      ".TH \"{0}\" 1 \"\" \"{1}\"\n.nh\n.ad l\n.SH NAME\n{0} \\- {2}\n.SH SYNOPSIS\n{3}"
      ".SH OPTIONS\n{4}.SH SUBCOMMANDS\nA default stands in brackets.\n{5}.SH KERNELS\n{6}",
      program, app.version(), app.get_description(), synopsis, options_and_notes(app), subcommands,
      kernels);
}

}  // namespace errbound::cli
