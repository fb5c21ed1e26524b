#include "cli/source/arguments.hpp"

#include <filesystem>

#include <fmt/format.h>

#include <errbound/io/write_npy.hpp>

#include "arithmetic/by_name.hpp"
#include "cli/destination.hpp"
#include "cli/sweep/plan.hpp"
#include "io/numeral.hpp"
#include "io/scan.hpp"
#include "io/text.hpp"

namespace errbound::cli {
namespace {

using detail::quote;
using detail::split_at;
using detail::take_prefix;
using source::Argument;
using source::Program;
using Kind = source::Parameter::Kind;
using Role = Argument::Role;

bool has_name(const GivenValue& given, std::string_view name) {
  return std::ranges::count(given.names, name) > 0;
}

bool is_local(const source::Parameter& parameter) { return parameter.kind >= Kind::local; }

/// SHAPE or SHAPE:FORMAT.
void read_extents(GivenValue& given, std::string_view text) {
  const std::vector<std::string_view> parts = split_at(":", text);
  if (parts.size() > 1) given.format = parse_format(parts[1]);
  double size = 1;
  for (const std::string_view extent : split_at("x", parts[0])) {
    given.shape.push_back(detail::number_in(extent).value_or(0));
    size *= static_cast<double>(given.shape.back());
  }
  if (size == 0 || size > 0x1p31 || parts.size() > 2) {
    throw Error(quote(text) + " is no shape: give up to 2^31 elements, as in 1024 or 16x64");
  }
}

void read_value_of(GivenValue& given, std::string_view text) {
  given.role = take_prefix(text, "out:")        ? Role::out
               : take_prefix(text, "partials:") ? Role::partials
               : take_prefix(text, "local:")    ? Role::local
               : text == "null"                 ? Role::null
                                                : Role::data;
  given.is_drawn = given.role == Role::data && take_prefix(text, "random:");
  if (given.role == Role::null) return;
  if (given.role != Role::data || given.is_drawn) return read_extents(given, text);
  const detail::Text list(text);
  const detail::Fields parts = split_at(",", list.contents());
  const auto is_numeral = [](std::string_view part) {
    return detail::parse_numeral(part).has_value();
  };
  given.is_list = parts.size() > 1 && std::ranges::all_of(parts, is_numeral);
  given.array = given.is_list ? detail::text_array(list, {parts.size()}, parts) : read_value(text);
  given.shape = given.array->shape();
  given.format = given.array->format();
}

GivenValue read_word(std::string_view word) {
  const std::size_t equals = word.find('=');
  if (equals == std::string_view::npos || equals + 1 == word.size()) {
    throw Error(quote(word, 200) + " is not of the form NAME=VALUE");
  }
  GivenValue given;
  for (const std::string_view name : split_at(",", word.substr(0, equals)))
    given.names.emplace_back(name);
  try {
    read_value_of(given, word.substr(equals + 1));
  } catch (const Error& error) {
    throw Error(given.names.front() + ": " + error.what());
  }
  return given;
}

/// A pointer to void or to bytes, or to integers of its size, takes the format that it is given.
source::Record record_for(const source::Parameter& parameter, const GivenValue& given) {
  const source::Record& own = parameter.record;
  const bool is_integer = own.fields.size() == 1 && !own.fields.front().type.format;
  if (!own.fields.empty() && !(is_integer && given.format && parameter.kind != Kind::value))
    return own;
  const Format format = given.format.value_or(Format::f32);
  const auto bits = static_cast<std::uint8_t>(info(format).stored_bits);
  const bool is_read = format <= Format::bf16 && (own.size <= 1 || own.size * 8 == bits);
  // Whole numbers in a file of floats are those integers.
  const auto is_whole = [](double x) { return x == std::trunc(x); };
  const bool are_integers = is_integer && given.array &&
                            std::ranges::all_of(given.array->rounded_to(Format::f64), is_whole);
  if (is_read && !are_integers) return {bits / 8U, {{0, {bits, format}}}};
  if (own.fields.empty())
    throw Error(parameter.name + ": a pointer to void takes f64, f32, f16 or bf16");
  return own;
}

std::string form_of(const source::Parameter& parameter) {
  if (is_local(parameter)) return "local:COUNT";
  if (parameter.kind == Kind::value) {
    const std::size_t count = parameter.count * parameter.record.fields.size();
    return count == 1 ? "NUMBER" : fmt::format("FILE, of {} numbers", count);
  }
  return parameter.is_const ? "FILE or random:SHAPE" : "FILE, random:SHAPE or out:SHAPE";
}

void require_fit(const source::Parameter& parameter, const GivenValue& given,
                 const Argument& argument) {
  const bool is_value = parameter.kind <= Kind::returned;
  const bool takes_null = parameter.kind == Kind::pointer || parameter.kind == Kind::rows;
  if (is_local(parameter) != (given.role == Role::local) ||
      (given.role == Role::null && !takes_null) ||
      (parameter.kind == Kind::returned && given.role == Role::data)) {
    throw Error(fmt::format(
        "give {}={}", parameter.name,
        parameter.kind == Kind::returned ? "out:1, or leave it out" : form_of(parameter)));
  }
  if (given.role == Role::null) return;
  if (given.format && !given.array && !given.is_drawn && given.format != argument.format()) {
    throw Error(fmt::format("{}: its type decides its format, which is not {}", parameter.name,
                            name(*given.format)));
  }
  const std::size_t each = argument.record.fields.size();
  if (is_value ? argument.size() != parameter.count * each : argument.size() % each != 0) {
    throw Error(fmt::format("{} has {}, but its type takes {}{}", parameter.name,
                            detail::describe(argument.shape), is_value ? "" : "a multiple of ",
                            is_value ? parameter.count * each : each));
  }
  if (parameter.kind == Kind::rows &&
      (argument.shape.size() < 2 || argument.size() / argument.shape.front() % each != 0)) {
    throw Error(parameter.name + " points to rows, so it needs a shape such as 16x64");
  }
}

Argument outline(const Program& program, const source::Parameter& parameter,
                 const GivenValue& given, std::size_t number) {
  Argument argument{&parameter, number, given.role, record_for(parameter, given), given.shape};
  if (given.role == Role::partials && !program.is_kernel) {
    argument.role = Role::out;
    argument.shape.erase(argument.shape.begin());
  }
  if (parameter.kind == Kind::returned && argument.size() == 1) argument.shape = {};
  require_fit(parameter, given, argument);
  return argument;
}

void require_known(const std::vector<GivenValue>& all, std::span<const Program> programs) {
  std::vector<std::string_view> known;
  for (const Program& program : programs) {
    for (const source::Parameter& own : program.parameters) {
      if (std::ranges::count(known, own.name) == 0) known.push_back(own.name);
    }
  }
  std::vector<std::string_view> seen;
  for (const GivenValue& given : all) {
    for (const std::string& name : given.names) {
      detail::by_name(known, std::identity(), name, "parameter");
      if (std::ranges::count(seen, name) > 0) throw Error(name + " is given twice");
      seen.push_back(name);
    }
  }
  for (const Program& program : programs) {
    std::vector<std::string> missing;
    for (const source::Parameter& own : program.parameters) {
      if (!own.is_optional && own.kind != Kind::returned &&
          std::ranges::count(seen, own.name) == 0) {
        missing.push_back(own.name + "=" + form_of(own));
      }
    }
    if (missing.empty()) continue;
    throw Error(fmt::format(
        "{}: give {}{}", program.name, fmt::join(missing, "; "),
        &program == programs.data() ? "" : ". A value may have two names, as in d_x,h_x=x.npy"));
  }
}

detail::Ends range_for(const GivenValue& given, const Options& options, bool must_be_given) {
  std::optional<std::string_view> text;
  std::optional<std::string_view> named;
  for (const std::string_view range : options.ranges) {
    const std::size_t equals = range.find('=');
    if (equals == std::string_view::npos && std::exchange(text, range)) {
      throw Error("--range is given twice; name the values, as in --range x=0:1");
    }
    if (equals != std::string_view::npos && has_name(given, range.substr(0, equals)) &&
        std::exchange(named, range.substr(equals + 1))) {
      throw Error(fmt::format("--range is given twice for {}", fmt::join(given.names, ",")));
    }
  }
  if (named) return parse_range(*named);
  // A range that fits the numbers seldom fits an index.
  if (!given.narrowest) {
    throw Error(fmt::format("{0} holds integers, so give their range, as in --range {0}=0:9",
                            given.names.front()));
  }
  if (!text && must_be_given) throw Error("give --range " + given.names.front() + "=LO:HI too");
  return parse_range(text.value_or("-1:1"));
}

}  // namespace

std::vector<GivenValue> read_arguments(const Options& options, std::span<const Program> programs,
                                       std::optional<std::uint64_t> size) {
  std::vector<GivenValue> all;
  for (const std::string& word : options.parameters) all.push_back(read_word(word));
  for (const source::Parameter& own : programs.front().parameters) {
    const auto names_it = [&](const GivenValue& given) { return has_name(given, own.name); };
    const bool is_value = own.kind == Kind::value;
    const bool is_input = (is_value || own.is_const) && !own.is_optional && !is_local(own);
    if (!size || !is_input || std::ranges::any_of(all, names_it) || own.record.fields.empty() ||
        !Argument{&own, 0, Role::data, own.record}.has_only_numbers()) {
      continue;
    }
    const std::size_t count = (is_value ? own.count : *size) * own.record.fields.size();
    all.push_back(read_word(fmt::format("{}=random:{}", own.name, count)));
  }
  require_known(all, programs);
  for (GivenValue& given : all) {
    for (const Program& program : programs) {
      for (const source::Parameter& parameter : program.parameters) {
        if (!has_name(given, parameter.name)) continue;
        const Argument argument = outline(program, parameter, given, 0);
        given.records.push_back(argument.record);
        if (const auto own = argument.format())
          given.narrowest = source::narrower(*own, given.narrowest.value_or(Format::f64));
      }
    }
    if (given.array && given.narrowest) given.array = given.array->stored_as(*given.narrowest);
  }
  return all;
}

void save_array(const Options& options, std::string_view option,
                const std::filesystem::path& directory, const std::string& name,
                std::span<const double> values, const Shape& shape, Format format) {
  const std::filesystem::path path = directory / (name + ".npy");
  require_no_input(options, option, path);
  std::filesystem::create_directories(directory);
  write_npy(path, values, shape, format);
}

void draw_arguments(std::vector<GivenValue>& all, const Options& options, Format storage,
                    bool keeps_ranges) {
  for (const std::string_view range : options.ranges) {
    const std::string_view name = range.substr(0, range.find('='));
    const auto takes = [&](const GivenValue& own) {
      return own.is_drawn && (name == range || has_name(own, name));
    };
    if (std::ranges::none_of(all, takes))
      throw Error("--range " + quote(range) + ": it is for a value given as random:SHAPE");
  }
  for (GivenValue& given : all) {
    if (!given.is_drawn) continue;
    const OpenInput input{
        given.names.front(), !given.narrowest, {}, range_for(given, options, keeps_ranges)};
    if (input.is_whole && (input.range.lo != std::trunc(input.range.lo) ||
                           !(input.range.hi - input.range.lo < 0x1p53))) {
      throw Error("--range: " + given.names.front() + " holds integers, so give whole ends");
    }
    const Format format = given.narrowest
                              ? source::narrower(*given.narrowest, given.format.value_or(storage))
                              : Format::f64;
    std::vector<double> values = draw_input(input, parse_seed(options.seed.value_or("1")),
                                            element_count(given.shape), format);
    if (keeps_ranges) {
      given.box = {given.shape, {input.range}, given.names.front(), format};
    } else if (options.input_directory) {
      save_array(options, "--write-inputs", *options.input_directory, given.names.front(), values,
                 given.shape, format);
    }
    given.array = array_of("random", given.shape, std::move(values));
  }
}

std::vector<Argument> arguments_for(const Program& program, const std::vector<GivenValue>& all,
                                    const Inputs& inputs, Format storage) {
  std::vector<Argument> arguments;
  for (const source::Parameter& parameter : program.parameters) {
    const auto given = std::ranges::find_if(
        all, [&](const GivenValue& own) { return has_name(own, parameter.name); });
    if (given == all.end() && parameter.kind != Kind::returned) continue;
    const std::size_t returned = parameter.count * parameter.record.fields.size();
    Argument& argument = arguments.emplace_back(outline(
        program, parameter, given != all.end() ? *given : GivenValue{{}, Role::out, {returned}},
        static_cast<std::size_t>(given - all.begin())));
    if (argument.role == Role::data) {
      if (given->box && !argument.has_only_numbers())
        throw Error(parameter.name + " holds integers: give its value, or add --seed S");
      if (given->box) argument.box = &*given->box;
      const bool is_scalar = parameter.kind == Kind::value && parameter.count == 1;
      argument.assign(inputs.array(given->names.front()), is_scalar ? Format::f64 : storage,
                      given->records);
    } else if (argument.role <= Role::partials) {
      argument.bytes.resize(argument.size_in_bytes());
    }
    for (const Argument& other : arguments) {
      if (argument.shares_buffer_with(other) &&
          (argument.bytes != other.bytes || argument.format() != other.format())) {
        throw Error(
            fmt::format("{} and {} would point to one buffer, but their types store it "
                        "differently: give each its own value",
                        other.name(), argument.name()));
      }
    }
  }
  return arguments;
}

}  // namespace errbound::cli
