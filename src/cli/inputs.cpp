#include "cli/inputs.hpp"

#include <algorithm>
#include <cmath>
#include <concepts>

#include <fmt/core.h>

#include <errbound/error.hpp>
#include <errbound/io/heat_world.hpp>

#include "arithmetic/by_name.hpp"
#include "io/binary_elements.hpp"
#include "io/scan.hpp"
#include "rules/nearest.hpp"

namespace errbound::cli {

namespace {

class NoElements : public detail::Elements {
 public:
  explicit NoElements(std::string name) : name_(std::move(name)) {}

  detail::Nearest nearest(std::size_t) const override { refuse(); }
  std::optional<std::int64_t> whole(std::size_t) const override { refuse(); }
  Array::Result result() const override { refuse(); }
  std::string describe(std::size_t) const override { refuse(); }
  std::vector<double> doubles() const override { refuse(); }

 private:
  [[noreturn]] void refuse() const {
    throw Error(fmt::format("{0} takes no range: give {0}=VALUE, or add --seed S", name_));
  }

  std::string name_;
};

/// A number given directly has no file to name, so its parameter is the place.
template <std::invocable Read>
auto about(std::string_view parameter, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", parameter, error.what()));
  }
}

Array value_of(const Parameter& parameter, std::string_view text) {
  std::vector<double> values;
  if (!parameter.words.empty()) {
    const auto& word = detail::by_name(parameter.words, std::identity(), text, "value");
    values.push_back(static_cast<double>(&word - parameter.words.data()));
  } else if (parameter.kind == Parameter::Kind::list &&
             text.find_first_not_of("0123456789,-") == std::string_view::npos) {
    for (const std::string_view one : detail::split_at(",", text)) {
      if (one.empty() || one == "-") throw Error(fmt::format("'{}' lacks a number", text));
      values.push_back(read_value(one).rounded_to(Format::f64).front());
    }
  }
  return values.empty() ? read_value(text) : array_of(std::string(text), {values.size()}, values);
}

}  // namespace

const Parameter& find_parameter(std::string_view kernel, std::span<const Parameter> parameters,
                                std::string_view name) {
  return detail::by_name(parameters, std::mem_fn(&Parameter::name), name,
                         std::string(kernel) + " parameter");
}

Array array_of(const std::string& origin, const Shape& shape, std::vector<double> values) {
  const detail::BinaryLayout layout{*detail::find_element_type("f64"), shape};
  return {origin, shape,
          std::make_shared<detail::BinaryElements<double>>(origin, layout, std::move(values))};
}

std::span<const Printed> printed_in(const Array& array) {
  if (array.format() || array.integer_bits() || !array.fits_dense()) return {};
  const Array::Result values = array.as_result();
  const auto* printed = std::get_if<std::span<const Printed>>(&values);
  return printed != nullptr ? *printed : std::span<const Printed>();
}

Inputs::Inputs(std::string_view kernel, std::span<const Parameter> parameters,
               const std::vector<std::string>& assignments)
    : kernel_(kernel), parameters_(parameters) {
  for (const std::string_view assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string_view::npos || equals + 1 == assignment.size()) {
      refuse(fmt::format("'{}' is not of the form NAME=VALUE", assignment));
    }
    const Parameter& parameter = find_parameter(kernel, parameters, assignment.substr(0, equals));
    const std::string_view value = assignment.substr(equals + 1);
    if (parameter.kind == Parameter::Kind::world) {
      const HeatWorld world = read_heat_world(value);
      assign("state", world.state);
      assign("flags", world.flags);
      assign("alpha", world.alpha);
    } else {
      assign(parameter.name, about(parameter.name, [&] { return value_of(parameter, value); }));
    }
  }
}

void Inputs::assign(std::string_view name, const Array& value) {
  const auto known = std::ranges::find(parameters_, name, &Parameter::name);
  if (value.is_complex() && known != parameters_.end() && !known->may_be_complex) {
    refuse(fmt::format("{} ({}) is complex, but must be real", name, value.origin()));
  }
  const auto [place, is_new] = arrays_.emplace(name, value);
  if (!is_new) {
    refuse(fmt::format("{} is given twice, by {} and by {}", name, place->second.origin(),
                       value.origin()));
  }
}

const detail::Box& Inputs::assign_range(std::string_view name, const Shape& shape,
                                        detail::Ends range) {
  const std::string own(name);
  assign(name, {"a range", shape, std::make_shared<NoElements>(own)});
  return *(boxes_[own] = std::make_shared<const detail::Box>(detail::Box{shape, {range}, own}));
}

const detail::Box* Inputs::box(std::string_view name) const {
  const auto found = boxes_.find(name);
  return found == boxes_.end() ? nullptr : found->second.get();
}

std::vector<Array> Inputs::data() const {
  std::vector<Array> all;
  for (const Parameter& known : parameters_) {
    if (known.kind == Parameter::Kind::data && has(known.name)) all.push_back(array(known.name));
  }
  return all;
}

std::optional<Format> Inputs::format() const {
  std::optional<Array> first;
  for (const Array& file : data()) {
    if (!file.format()) continue;
    if (!first) first = file;
    if (file.format() != first->format()) {
      refuse(fmt::format("{} is {} but {} is {}; choose one with --format", first->origin(),
                         name(*first->format()), file.origin(), name(*file.format())));
    }
  }
  return first ? first->format() : std::nullopt;
}

bool Inputs::are_text() const {
  return std::ranges::none_of(data(), [](const Array& own) { return printed_in(own).empty(); });
}

bool Inputs::could_be(Format format) const {
  const auto fits = [format](const Printed& text) {
    const double stored = detail::round_to(format, {text.value}, Rounding::nearest);
    return !std::isfinite(text.value) || (text.lo <= stored && stored <= text.hi);
  };
  return std::ranges::all_of(
      data(), [&](const Array& own) { return std::ranges::all_of(printed_in(own), fits); });
}

void Inputs::settle_bits(Format storage, Format output) {
  for (const Parameter& parameter : parameters_) {
    const auto found = arrays_.find(parameter.name);
    if (found == arrays_.end()) continue;
    Array& array = found->second;
    if (parameter.kind == Parameter::Kind::data) array = array.stored_as(storage);
    if (parameter.kind == Parameter::Kind::side) array = array.stored_as(storage, output);
  }
}

void Inputs::add_notes(std::vector<std::string>& notes) const {
  for (const auto& [name, array] : arrays_) {
    if (!array.note().empty()) notes.push_back(array.note());
  }
}

const Array& Inputs::array(std::string_view name) const {
  const auto found = arrays_.find(name);
  if (found != arrays_.end()) return found->second;
  refuse(fmt::format("give {}=VALUE: {}", name, find_parameter(kernel_, parameters_, name).help));
}

const Array& Inputs::single(std::string_view name) const {
  if (array(name).size() != 1) refuse(describe(name) + ", but it must be one number");
  return array(name);
}

double Inputs::scalar(std::string_view name, Format format) const {
  const Array& array = single(name);
  const double written = about(name, [&] { return array.rounded_to(Format::f64).front(); });
  const double rounded = about(name, [&] { return array.rounded_to(format).front(); });
  // The nearest double can lie halfway between two values of the format when the text does not.
  const bool rounds_alike = detail::round_to(format, {written}, Rounding::nearest) == rounded;
  return rounds_alike ? written : std::nextafter(written, rounded);
}

std::vector<std::int64_t> Inputs::integers(std::string_view name) const {
  const Array& values = array(name);
  return about(name, [&] { return values.integers(); });
}

std::int64_t Inputs::integer(std::string_view name) const {
  single(name);
  return integers(name).front();
}

std::size_t Inputs::count(std::string_view name, std::size_t least) const {
  const std::int64_t value = integer(name);
  if (value < static_cast<std::int64_t>(least)) {
    refuse(fmt::format("{} is {}, but it must be at least {}", name, value, least));
  }
  return static_cast<std::size_t>(value);
}

bool Inputs::flag(std::string_view name, bool otherwise) const {
  if (!has(name)) return otherwise;
  const std::int64_t value = integer(name);
  if (value != 0 && value != 1) refuse(fmt::format("{} is {}, but it must be 0 or 1", name, value));
  return value == 1;
}

std::string Inputs::describe(std::string_view name) const {
  const Array& value = array(name);
  return fmt::format("{} ({}) has {}", name, value.origin(), detail::describe(value.shape()));
}

void Inputs::refuse_shapes(std::string_view first, std::string_view second) const {
  refuse(describe(first) + ", but " + describe(second));
}

void Inputs::refuse(const std::string& cause) const {
  throw Error(fmt::format("{}: {}", kernel_, cause));
}

}  // namespace errbound::cli
