#include "io/safetensors_header.hpp"

#include <set>
#include <utility>

#include <nlohmann/json.hpp>

#include <errbound/error.hpp>

#include "io/message.hpp"

namespace errbound::detail {
namespace {

constexpr std::string_view metadata_key = "__metadata__";

/// Takes each entry as soon as it ends, so that time and memory stay linear in the header's size.
class TensorHeaderParser {
 public:
  explicit TensorHeaderParser(std::string origin) : origin_(std::move(origin)) {}

  SafetensorsHeader parse(const std::string& text) {
    // The JSON parser would stop at it, and ignore the rest.
    if (text.find('\0') != std::string::npos) refuse("it holds a zero byte");
    const auto watch = [this](int depth, Event event, const Json& value) {
      return keeps(depth, event, value);
    };
    try {
      if (!Json::parse(text, watch).is_object()) refuse("it is not a JSON object");
    } catch (const Json::exception& error) {
      const std::string_view message = error.what();
      refuse(printable(message.substr(message.find(' ') + 1, 300)));
    }
    return std::move(header_);
  }

 private:
  using Json = nlohmann::json;
  using Event = Json::parse_event_t;

  [[noreturn]] void refuse(const std::string& cause) const {
    throw Error(origin_ + ", header: " + cause);
  }

  bool keeps(int depth, Event event, const Json& value) {
    if (event == Event::key) {
      note_key(depth, value.get<std::string>());
    } else if (depth == 1 && event == Event::object_end) {
      take_entry(value);
      return false;
    } else if (depth == 1 && event != Event::object_start) {
      const bool no_metadata = event == Event::value && value.is_null() && name_ == metadata_key;
      if (!no_metadata) refuse(quote(name_) + " must be an object in braces");
    } else if ((depth == 2 && event == Event::object_start) ||
               (depth == 3 && event != Event::value)) {
      refuse("the brackets of " + quote(name_) + " are nested too deeply");
    }
    return true;
  }

  void note_key(int depth, const std::string& key) {
    if (depth == 1) {
      name_ = key;
      entry_keys_.clear();
    }
    if (!(depth == 1 ? names_ : entry_keys_).insert(key).second) {
      refuse("the key " + quote(key) + " stands twice");
    }
  }

  void take_entry(const Json& entry) {
    if (name_ == metadata_key) {
      for (auto item = entry.begin(); item != entry.end(); ++item) {
        header_.metadata.emplace(item.key(), text(entry, item.key()));
      }
      return;
    }
    const Shape offsets = counts(entry, "data_offsets");
    if (offsets.size() != 2 || offsets[0] > offsets[1]) {
      refuse_key("data_offsets", "a start and an end");
    }
    header_.tensors.push_back(
        {name_, text(entry, "dtype"), counts(entry, "shape"), offsets[0], offsets[1]});
  }

  [[noreturn]] void refuse_key(const std::string& key, const std::string& kind) const {
    refuse(quote(key) + " of " + quote(name_) + " must be " + kind);
  }

  std::string text(const Json& entry, const std::string& key) const {
    const auto found = entry.find(key);
    if (found == entry.end() || !found->is_string()) refuse_key(key, "text");
    return found->get<std::string>();
  }

  Shape counts(const Json& entry, const std::string& key) const {
    const auto found = entry.find(key);
    if (found == entry.end() || !found->is_array()) refuse_key(key, "a list");
    Shape all;
    for (const Json& count : *found) {
      if (!count.is_number_unsigned()) refuse_key(key, "whole numbers from 0 to 2^64 - 1");
      all.push_back(count.get<std::size_t>());
    }
    return all;
  }

  std::string origin_;
  SafetensorsHeader header_;
  std::string name_;
  std::set<std::string> names_;
  std::set<std::string> entry_keys_;
};

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void add_to_list(std::string& list, const std::string& item) {
  list.append(list.empty() ? "" : ",").append(item);
}

}  // namespace

SafetensorsHeader parse_safetensors_header(const std::string& origin, const std::string& json) {
  return TensorHeaderParser(origin).parse(json);
}

std::string safetensors_header_json(const SafetensorsHeader& header) {
  std::string entries;
  for (const auto& [key, value] : header.metadata) {
    add_to_list(entries, json_string(key) + ':' + json_string(value));
  }
  if (!entries.empty()) entries = json_string(std::string(metadata_key)) + ":{" + entries + '}';
  for (const TensorEntry& tensor : header.tensors) {
    std::string extents;
    for (const std::size_t extent : tensor.shape) add_to_list(extents, std::to_string(extent));
    add_to_list(entries, json_string(tensor.name) + R"(:{"dtype":)" + json_string(tensor.dtype) +
                             R"(,"shape":[)" + extents + R"(],"data_offsets":[)" +
                             std::to_string(tensor.begin) + ',' + std::to_string(tensor.end) +
                             "]}");
  }
  return '{' + entries + '}';
}

}  // namespace errbound::detail
