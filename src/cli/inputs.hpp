#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <errbound/io/array.hpp>
#include <errbound/number/ranged.hpp>

namespace errbound::cli {

struct Parameter {
  enum class Kind : std::uint8_t {
    data,   ///< An array in the storage format. The type of its file sets the default.
    side,   ///< An array that may be in a wider format.
    other,  ///< A scalar, a count or integers.
    list,   ///< Integers, which may be written with commas.
    world,  ///< A heat world file, which stands for `state`, `flags` and `alpha`.
  };

  std::string_view name;
  Kind kind;
  std::string_view help;
  /// Unless empty, the value is one of these, and stands for its place.
  std::span<const std::string_view> words{};
  bool may_be_complex = false;
};

/// Throws Error, which lists the names, if there is none.
const Parameter& find_parameter(std::string_view kernel, std::span<const Parameter> parameters,
                                std::string_view name);

Array array_of(const std::string& origin, const Shape& shape, std::vector<double> values);

/// The intervals of an array's numbers if it is text, or else none.
std::span<const Printed> printed_in(const Array& array);

/// The values of a kernel's parameters. Each accessor throws Error if one is missing or unfit.
class Inputs {
 public:
  /// Reads each NAME=VALUE.
  Inputs(std::string_view kernel, std::span<const Parameter> parameters,
         const std::vector<std::string>& assignments);
  /// Throws Error if the parameter has a value already.
  void assign(std::string_view name, const Array& value);

  /// Its array then has a shape, and throws Error if it is asked for a value.
  const detail::Box& assign_range(std::string_view name, const Shape& shape, detail::Ends range);
  /// Null unless the parameter has a range.
  const detail::Box* box(std::string_view name) const;

  void replace(std::string_view name, const Array& value) { arrays_.find(name)->second = value; }

  Inputs without(const std::string& name) const {
    Inputs rest = *this;
    rest.arrays_.erase(name);
    return rest;
  }

  /// The type of the floating-point files, if there are any. They must agree.
  std::optional<Format> format() const;

  /// Whether all the data is text. Integers may be bits, so they take no narrow format unasked.
  bool are_text() const;
  /// Whether each number of such data could be a value of this format.
  bool could_be(Format format) const;

  /// Decides which files hold the bits of bf16 or fp8 numbers; see Array::stored_as.
  void settle_bits(Format storage, Format output);
  /// Adds what the user should know about how the files were read.
  void add_notes(std::vector<std::string>& notes) const;

  bool has(std::string_view name) const { return arrays_.contains(name); }
  const Array& array(std::string_view name) const;
  /// A double that rounds to `format` as the written number does.
  double scalar(std::string_view name, Format format) const;
  std::vector<std::int64_t> integers(std::string_view name) const;
  std::int64_t integer(std::string_view name) const;
  std::size_t count(std::string_view name, std::size_t least = 0) const;
  /// An optional parameter that is 0 or 1.
  bool flag(std::string_view name, bool otherwise) const;

  /// "x (data.npy) has 3 by 4 elements", for messages.
  std::string describe(std::string_view name) const;
  [[noreturn]] void refuse(const std::string& cause) const;
  [[noreturn]] void refuse_shapes(std::string_view first, std::string_view second) const;

 private:
  std::vector<Array> data() const;
  const Array& single(std::string_view name) const;

  std::string_view kernel_;
  std::span<const Parameter> parameters_;
  std::map<std::string, Array, std::less<>> arrays_;
  std::map<std::string, std::shared_ptr<const detail::Box>, std::less<>> boxes_;
};

}  // namespace errbound::cli
