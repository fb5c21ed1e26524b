#include <errbound/io/saved_tolerance.hpp>

#include <bit>
#include <concepts>
#include <limits>
#include <utility>

#include <boost/endian/conversion.hpp>
#include <nlohmann/json.hpp>

#include "io/saved/layout.hpp"

namespace errbound {
namespace detail {
namespace {

/// A right checksum rules out accidents, but another program may have written the file. So every
/// field is checked too.
class TableReader {
 public:
  explicit TableReader(InputFile& file) : origin_(file.origin()) {
    if (!is_safetensors(file.start())) refuse_as_foreign("it does not start as safetensors does");
    table_ = read_safetensors(file);
    if (!table_.metadata.contains(table_key::version) && !table_.metadata.contains("arithmetic")) {
      refuse_as_foreign("its metadata has no " + quote(table_key::version));
    }
    require_intact();
  }

  SavedTolerance read() const {
    SavedTolerance saved;
    Tolerance& tolerance = saved.tolerance;
    for_each_key(tolerance, saved.provenance, saved.written_by,
                 [this]<class T>(const char* key, T& field) {
                   if constexpr (std::same_as<T, std::string>) {
                     field = text(key);
                   } else {
                     field = decoded(key, value_in<T>);
                   }
                 });
    saved.provenance.inputs = decoded(table_key::inputs, arrays_in<InputDigest>);
    tolerance.outputs = decoded(table_key::outputs, arrays_in<Output>);
    for (Output& output : tolerance.outputs) fill(output);
    if (const RawTensor* as_tree = find(table_tensor::as_tree)) {
      tolerance.unordered_sum.tolerances_as_tree =
          doubles(table_tensor::as_tree, as_tree->shape).all();
    }
    if (const auto flaw = flaw_of(tolerance)) refuse_as_damaged(*flaw);
    return saved;
  }

 private:
  using Json = nlohmann::json;

  /// The values of a tensor, where they lie.
  struct Doubles {
    std::string_view bytes;

    std::size_t size() const { return bytes.size() / sizeof(double); }
    double operator[](std::size_t index) const {
      const auto* first = reinterpret_cast<const unsigned char*>(&bytes[index * sizeof(double)]);
      return std::bit_cast<double>(boost::endian::load_little_u64(first));
    }
    std::vector<double> all() const {
      std::vector<double> values(size());
      for (std::size_t i = 0; i < size(); ++i) values[i] = (*this)[i];
      return values;
    }
  };

  [[noreturn]] void refuse_as_foreign(const std::string& cause) const {
    throw Error(origin_ + ": this is not a table from `errbound bound`: " + cause);
  }

  [[noreturn]] void refuse_as_damaged(const std::string& cause) const {
    throw Error(origin_ + ": the table is damaged: " + cause);
  }

  /// The checksum comes first, so that a damaged version is not taken for a newer one. A newer one
  /// may have a checksum of another kind.
  void require_intact() const {
    const auto stated = table_.metadata.find(table_key::checksum);
    const bool is_known =
        stated != table_.metadata.end() && stated->second.starts_with(checksum_scheme);
    if (is_known && table_checksum(table_) != stated->second) {
      refuse_as_damaged("its contents do not match its checksum");
    }
    const std::uint64_t version = decoded(table_key::version, value_in<std::uint64_t>);
    if (version > table_version) {
      throw Error(origin_ + ": the table has format version " + std::to_string(version) +
                  ", but this errbound reads only up to " + std::to_string(table_version) +
                  "; use a newer errbound");
    }
    if (version == 0) refuse_as_damaged("there is no format version 0");
    if (!is_known) refuse_as_damaged("it has no checksum of a known kind");
  }

  const std::string& text(const char* key) const {
    const auto found = table_.metadata.find(key);
    if (found == table_.metadata.end()) refuse_as_damaged("its metadata has no " + quote(key));
    return found->second;
  }

  template <std::invocable<const Json&> Decode>
  std::invoke_result_t<Decode, const Json&> decoded(const char* key, Decode decode) const {
    const std::string& value = text(key);
    try {
      return decode(Json::parse(value));
    } catch (const Json::exception& error) {
      refuse_as_damaged(quote(key) + ": " + json_fault(error.what()));
    } catch (const Error& error) {
      refuse_as_damaged(quote(key) + ": " + printable(error.what()));
    }
  }

  /// The JSON library would take a fraction, or a negative number, for a count.
  template <std::default_initializable T>
  static T value_in(const Json& json) {
    if constexpr (std::unsigned_integral<T> && !std::same_as<T, bool>) {
      if (!json.is_number_unsigned() || !std::in_range<T>(json.get<std::uint64_t>())) {
        throw Error("expected a whole number from 0 to " +
                    std::to_string(std::numeric_limits<T>::max()));
      }
    }
    return json.get<T>();
  }

  static const Json::array_t& list_in(const Json& json) {
    return json.get_ref<const Json::array_t&>();
  }

  /// An output still lacks its numbers, which the tensors hold.
  template <class T>
  requires std::same_as<T, InputDigest> || std::same_as<T, Output>
  static std::vector<T> arrays_in(const Json& json) {
    std::vector<T> arrays;
    for (const Json& item : list_in(json)) {
      T& array = arrays.emplace_back();
      item.at("name").get_to(array.name);
      for (const Json& extent : list_in(item.at("shape"))) {
        array.shape.push_back(value_in<std::size_t>(extent));
      }
      array.format = parse_format(item.at("format").get<std::string>());
      if constexpr (std::same_as<T, Output>) {
        item.at("notes").get_to(array.notes);
        array.leeway.note = item.value("leeway", "");
      } else {
        array.crc32 = value_in<std::uint32_t>(item.at("crc32"));
        array.origin = item.value("origin", "");
      }
    }
    return arrays;
  }

  const RawTensor* find(const std::string& name) const {
    const auto found = table_.tensors.find(name);
    return found == table_.tensors.end() ? nullptr : &found->second;
  }

  std::string_view bytes(const std::string& name, const std::string& dtype,
                         const Shape& shape) const {
    const RawTensor* tensor = find(name);
    if (tensor == nullptr) refuse_as_damaged("it has no tensor " + quote(name));
    if (tensor->dtype != dtype || tensor->shape != shape) {
      refuse_as_damaged("the tensor " + quote(name) + " must be " + describe(shape) + " of " +
                        dtype);
    }
    return tensor->bytes.view();
  }

  Doubles doubles(const std::string& name, const Shape& shape) const {
    return {bytes(name, "F64", shape)};
  }

  /// That of the output, or none if its elements share the tensor's value.
  Shape shape_of(const Output& output, const char* suffix) const {
    const RawTensor* tensor = find(output.name + suffix);
    return tensor != nullptr && tensor->shape.empty() ? Shape{} : output.shape;
  }

  void fill(Output& output) const {
    const Shape shape = shape_of(output, table_tensor::reference);
    const Doubles reference = doubles(output.name + table_tensor::reference, shape);
    const Doubles lo = doubles(output.name + table_tensor::lo, shape);
    const Doubles hi = doubles(output.name + table_tensor::hi, shape);
    const std::string_view flags = bytes(output.name + table_tensor::may_be_nan, "BOOL", shape);
    output.bounds.reserve(flags.size());
    for (std::size_t i = 0; i < flags.size(); ++i) {
      output.bounds.push_back({reference[i], lo[i], hi[i], flags[i] != 0});
    }
    if (find(output.name + table_tensor::spread) != nullptr) fill_typical(output);
    if (const std::string name = output.name + table_tensor::leeway; find(name) != nullptr) {
      output.leeway.reaches = doubles(name, shape_of(output, table_tensor::leeway)).all();
    }
  }

  void fill_typical(Output& output) const {
    const Shape shape = shape_of(output, table_tensor::spread);
    const Doubles spread = doubles(output.name + table_tensor::spread, shape);
    const Doubles slack = doubles(output.name + table_tensor::slack, shape);
    TypicalBand& typical = output.typical;
    typical.elements.reserve(spread.size());
    for (std::size_t i = 0; i < spread.size(); ++i) {
      typical.elements.push_back({spread[i], slack[i]});
    }
    typical.element_limit = doubles(output.name + table_tensor::element_limit, {})[0];
    typical.whole_limit = doubles(output.name + table_tensor::whole_limit, {})[0];
  }

  std::string origin_;
  Safetensors table_;
};

}  // namespace
}  // namespace detail

SavedTolerance load_table(const std::filesystem::path& path) {
  const detail::TableReader reader(*detail::open_input(path));
  SavedTolerance saved = reader.read();
  detail::require_mapped_files_unchanged();
  return saved;
}

Tolerance load_tolerance(const std::filesystem::path& path) {
  SavedTolerance saved = load_table(path);
  if (!saved.provenance.inputs.empty()) {
    saved.tolerance.caveats.push_back(detail::scope_of(saved.provenance));
  }
  return std::move(saved.tolerance);
}

}  // namespace errbound
