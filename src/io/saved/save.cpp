#include <errbound/io/saved_tolerance.hpp>

#include <bit>
#include <functional>
#include <utility>

#include <nlohmann/json.hpp>

#include "io/little_endian.hpp"
#include "io/saved/layout.hpp"
#include "io/saved/writer.hpp"

namespace errbound {
namespace detail {
namespace {

std::string dumped(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// The checksum must see the text as the file will hold it.
std::string as_utf8(const std::string& text) {
  return nlohmann::json::parse(dumped(text)).get<std::string>();
}

Metadata metadata_of(const Tolerance& tolerance, const Provenance& provenance) {
  nlohmann::json inputs = nlohmann::json::array();
  for (const InputDigest& input : provenance.inputs) {
    inputs.push_back({{"name", input.name},
                      {"shape", input.shape},
                      {"format", name(input.format)},
                      {"crc32", input.crc32}});
    if (!input.origin.empty()) inputs.back()["origin"] = input.origin;
  }
  nlohmann::json outputs = nlohmann::json::array();
  for (const Output& output : tolerance.outputs) {
    outputs.push_back({{"name", output.name},
                       {"shape", output.shape},
                       {"format", name(output.format)},
                       {"notes", output.notes}});
    if (!output.leeway.note.empty()) outputs.back()["leeway"] = output.leeway.note;
  }
  Metadata metadata{{table_key::version, std::to_string(table_version)},
                    {table_key::inputs, dumped(inputs)},
                    {table_key::outputs, dumped(outputs)}};
  const std::string writer = ERRBOUND_WRITER;
  for_each_key(tolerance, provenance, writer, [&](const char* key, const nlohmann::json& field) {
    metadata[key] = field.is_string() ? as_utf8(field) : dumped(field);
  });
  return metadata;
}

/// One field of each item, as doubles or as flags.
template <class Item, std::invocable<const Item&> Field = std::identity>
RawTensor column_of(const std::vector<Item>& items, const Shape& shape, Field field = {}) {
  using Value = std::decay_t<std::invoke_result_t<Field, const Item&>>;
  using Code = std::conditional_t<std::same_as<Value, bool>, std::uint8_t, std::uint64_t>;
  std::string bytes;
  bytes.reserve(items.size() * sizeof(Code));
  for (const Item& item : items)
    append_little_endian(bytes, std::bit_cast<Code>(std::invoke(field, item)));
  // What all elements share has no extents, so that numpy stretches it.
  return {std::same_as<Value, bool> ? "BOOL" : "F64",
          items.size() == element_count(shape) ? shape : Shape{}, std::move(bytes)};
}

void add_output(Safetensors& table, const Output& output) {
  const std::string stem = as_utf8(output.name);
  const auto add = [&](const char* suffix, const auto& items, auto... field) {
    table.tensors[stem + suffix] = column_of(items, output.shape, field...);
  };
  add(table_tensor::reference, output.bounds, &Bound::reference);
  add(table_tensor::lo, output.bounds, &Bound::lo);
  add(table_tensor::hi, output.bounds, &Bound::hi);
  add(table_tensor::may_be_nan, output.bounds, &Bound::may_be_nan);
  if (!output.leeway.reaches.empty()) add(table_tensor::leeway, output.leeway.reaches);

  const TypicalBand& typical = output.typical;
  if (typical.empty()) return;
  add(table_tensor::spread, typical.elements, &Band::spread);
  add(table_tensor::slack, typical.elements, &Band::slack);
  table.tensors[stem + table_tensor::element_limit] =
      column_of<double>({typical.element_limit}, {});
  table.tensors[stem + table_tensor::whole_limit] = column_of<double>({typical.whole_limit}, {});
}

}  // namespace
}  // namespace detail

void save_tolerance(const std::filesystem::path& path, const Tolerance& tolerance,
                    const Provenance& provenance) {
  using namespace detail;
  const std::string place = printable(path.string()) + ": the tolerance cannot be saved: ";
  if (const auto flaw = flaw_of(tolerance)) throw Error(place + *flaw);
  Safetensors table{metadata_of(tolerance, provenance), {}};
  for (const Output& output : tolerance.outputs) {
    if (table.tensors.contains(as_utf8(output.name) + table_tensor::reference)) {
      throw Error(place + "output " + quote(output.name) + " stands twice in UTF-8");
    }
    add_output(table, output);
  }
  const std::vector<double>& as_tree = tolerance.unordered_sum.tolerances_as_tree;
  if (!as_tree.empty()) table.tensors[table_tensor::as_tree] = column_of(as_tree, {as_tree.size()});
  table.metadata[table_key::checksum] = table_checksum(table);
  write_safetensors(path, table);
}

}  // namespace errbound
