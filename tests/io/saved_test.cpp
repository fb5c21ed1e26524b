#include <errbound/io/saved_tolerance.hpp>

#include <doctest/doctest.h>

#include <bit>
#include <cstdint>
#include <functional>
#include <map>
#include <sstream>
#include <vector>

#include "data/tables/version1.inc"
#include "every_field.hpp"
#include "files.hpp"
#include "io/safetensors.hpp"
#include "io/saved/checksum.hpp"

namespace errbound::io_test {
namespace {

/// Every field as text, with numbers as their bits. The bindings stop compiling when a field is
/// added, which the table and the header must then hold too.
std::string spelled_out(const Tolerance& tolerance) {
  std::ostringstream text;
  const auto add_numbers = [&text](const std::vector<double>& numbers) {
    for (const double number : numbers) text << std::bit_cast<std::uint64_t>(number) << ' ';
  };
  const auto add_lines = [&text](const std::vector<std::string>& lines) {
    for (const std::string& line : lines) text << '<' << line << '>';
    text << '\n';
  };
  const auto& [outputs, arithmetic, undecided, caveats, advice, unordered, not_saved] = tolerance;
  const auto& [terms, as_tree] = unordered;
  text << arithmetic << undecided << ' ' << terms << ' ';
  add_numbers(as_tree);
  add_lines(caveats);
  add_lines(advice);
  for (const auto& [output, shape, format, bounds, notes, typical, leeway] : outputs) {
    text << output << ' ' << name(format);
    for (const std::size_t extent : shape) text << ' ' << extent;
    add_lines(notes);
    for (const auto& [reference, lo, hi, may_be_nan] : bounds) {
      add_numbers({reference, lo, hi});
      text << may_be_nan << '\n';
    }
    const auto& [bands, element_limit, whole_limit] = typical;
    for (const auto& [spread, slack] : bands) add_numbers({spread, slack});
    add_numbers({element_limit, whole_limit});
    add_numbers(leeway.reaches);
    text << leeway.note;
  }
  return text.str();
}

std::filesystem::path kept_table() { return data_file("tables/version1.safetensors"); }

std::string refusal_of_table(std::string_view bytes) {
  const ScratchFile file(bytes);
  return error_of([&] { load_table(file.path()); });
}

/// A table as another program might write it: changed, but with a right checksum.
struct ForgedTable {
  ForgedTable() {
    detail::InputFile file(kept_table());
    const detail::SafetensorsReader reader(file);
    metadata = reader.metadata();
    const std::uint64_t start = file.size() - reader.tensors().back().end;
    for (const detail::TensorEntry& entry : reader.tensors()) {
      tensors[entry.name] = {entry.dtype == "F64", entry.shape,
                             file.read(start + entry.begin, entry.end - entry.begin)};
    }
  }

  std::string bytes() {
    std::vector<detail::SummedTensor> summed;
    std::vector<detail::TensorView> views;
    for (const auto& [name, tensor] : tensors) {
      summed.push_back({name, tensor.is_double ? "F64" : "BOOL", tensor.shape, tensor.bytes});
      views.push_back({name, tensor.is_double ? "f64" : "bool", tensor.shape, tensor.bytes});
    }
    if (metadata["checksum"].starts_with("crc32:")) {
      metadata["checksum"] = detail::table_checksum(metadata, summed);
    }
    const ScratchFolder folder;
    detail::write_safetensors(folder / "forged", views, metadata);
    return bytes_of(folder / "forged");
  }

  struct Tensor {
    bool is_double = true;
    Shape shape;
    std::string bytes;
  };
  detail::Metadata metadata;
  std::map<std::string, Tensor> tensors;
};

TEST_CASE("saved: the table that version 1 wrote is read, whole") {
  const SavedTolerance saved = load_table(kept_table());
  CHECK(spelled_out(saved.tolerance) == spelled_out(tolerance_with_every_field()));
  CHECK(saved.provenance == provenance_with_every_field());
  CHECK(saved.written_by == "errbound 0.1.0");
}

TEST_CASE("saved: every field comes back bit for bit") {
  const ScratchFolder folder;
  // With the optional ones, which the kept table lacks.
  Tolerance tolerance = tolerance_with_every_field();
  tolerance.outputs[0].leeway = {std::vector(tolerance.outputs[0].bounds.size(), 0.1), "why"};
  Provenance provenance = provenance_with_every_field();
  provenance.inputs[0].origin = "x.npy";
  save_tolerance(folder / "t", tolerance, provenance);
  const SavedTolerance saved = load_table(folder / "t");
  CHECK(spelled_out(saved.tolerance) == spelled_out(tolerance));
  CHECK(saved.provenance == provenance);
  check_has(load_tolerance(folder / "t").caveats.back(), "=x.npy");
  CHECK(folder.file_count() == 1);
}

TEST_CASE("saved: text that is not UTF-8 leaves the checksum right") {
  const ScratchFolder folder;
  Tolerance tolerance = tolerance_with_every_field();
  tolerance.arithmetic = tolerance.outputs[0].name = tolerance.advice[0] = "caf\xe9";
  save_tolerance(folder / "t", tolerance, {"\xff"});
  CHECK(load_tolerance(folder / "t").outputs[0].name == "caf\uFFFD");
}

TEST_CASE("saved: a generated header holds every field, and is what the generator writes") {
  CHECK(spelled_out(version1_tolerance()) == spelled_out(tolerance_with_every_field()));
  const ScratchFolder folder;
  CHECK(save_tolerance_header(folder / "version1.hpp", tolerance_with_every_field(),
                              provenance_with_every_field()) == "version1_tolerance");
  const auto after_version = [](const std::string& text) { return text.substr(text.find('\n')); };
  // The kept header does not say which inputs it holds for.
  std::string written = bytes_of(folder / "version1.hpp");
  const std::size_t scope = written.find("  tolerance.caveats.emplace_back(\"the table holds only");
  REQUIRE(scope != std::string::npos);
  written.erase(scope, written.find(");\n", scope) + 3 - scope);
  CHECK(after_version(written) == after_version(bytes_of(data_file("tables/version1.inc"))));
}

TEST_CASE("saved: a header's function has a name that compiles") {
  const ScratchFolder folder;
  const auto function = [&](const std::string& file, std::string_view chosen = {}) {
    return save_tolerance_header(folder / file, tolerance_with_every_field(), {}, chosen);
  };
  CHECK(function("3d--fft_.v2.hpp") == "table_3d_fft_v2_tolerance");
  CHECK(function("é.hpp") == "table_tolerance");
  CHECK(function("x.hpp", "my_dot") == "my_dot_tolerance");
  check_has(error_of([&] { function("x.hpp", "f(){}"); }), "must be letters and digits");
}

TEST_CASE("saved: a tolerance that no table can hold is refused, and the old file stays") {
  const ScratchFolder folder;
  save_tolerance(folder / "t", tolerance_with_every_field());
  const std::string old = bytes_of(folder / "t");
  const auto refusal = [&](const std::function<void(Tolerance&)>& spoil) {
    Tolerance tolerance = tolerance_with_every_field();
    spoil(tolerance);
    CHECK(error_of([&] { save_tolerance_header(folder / "t", tolerance); }) != "no error");
    return error_of([&] { save_tolerance(folder / "t", tolerance); });
  };
  check_has(refusal([](Tolerance& t) { t.outputs.clear(); }), "it has no output");
  check_has(refusal([](Tolerance& t) { t.outputs[1].name = "y"; }), "\"y\" stands twice");
  check_has(refusal([](Tolerance& t) { t.outputs[0].bounds.pop_back(); }), "but 5 bounds");
  check_has(refusal([](Tolerance& t) { t.outputs[0].typical.elements.pop_back(); }),
            "but 5 typical bands");
  CHECK(bytes_of(folder / "t") == old);
}

TEST_CASE("saved: a change of any byte is refused, or changes nothing") {
  const std::string whole = bytes_of(kept_table());
  const std::string expected = spelled_out(tolerance_with_every_field());
  for (std::size_t at = 0; at < whole.size(); ++at) {
    CAPTURE(at);
    std::string bytes = whole;
    bytes[at] = static_cast<char>(bytes[at] ^ (1 << at % 7));
    const ScratchFile file(bytes);
    const std::string message =
        error_of([&] { CHECK(spelled_out(load_tolerance(file.path())) == expected); });
    if (message == "no error" && whole[at] == ' ') continue;  // The header's padding.
    CAPTURE(message);
    CHECK(message.starts_with(file.path().string()));
    CHECK(message.find('\n') == std::string::npos);
    CHECK(message.find("newer") == std::string::npos);
  }
}

TEST_CASE("saved: a file that is cut short or goes on is refused") {
  const std::string whole = bytes_of(kept_table());
  for (std::size_t size = 9; size < whole.size(); size += 7) {
    check_has(refusal_of_table(whole.substr(0, size)), "truncated");
  }
  check_has(refusal_of_table(whole.substr(0, whole.size() - 1)), "truncated");
  check_has(refusal_of_table(whole.substr(0, 5)), "this is not a table");
  check_has(refusal_of_table(""), "empty");
  check_has(refusal_of_table(whole + "x"), "1 byte more");
}

TEST_CASE("saved: other files are told from tables") {
  for (const char* other : {"archives/pair.safetensors", "npy/scalar.npy", "iris-x.csv"}) {
    check_has(error_of([&] { load_table(data_file(other)); }), "this is not a table");
  }
}

TEST_CASE("saved: a newer version is refused as such, whatever its checksum and fields") {
  ForgedTable table;
  table.metadata["errbound_table"] = "2";
  table.metadata.erase("outputs");
  check_has(refusal_of_table(table.bytes()), "format version 2, but this errbound reads only up");
  table.metadata["checksum"] = "sha256:00";
  check_has(refusal_of_table(table.bytes()), "format version 2");
  check_has(refusal_of_table(replaced(bytes_of(kept_table()), R"(table":"1)", R"(table":"3)")),
            "the table is damaged");
}

TEST_CASE("saved: keys and tensors that a later writer adds are passed over") {
  ForgedTable table;
  table.metadata["later"] = "x";
  table.tensors["y.later"] = {false, {2}, "ab"};
  CHECK(spelled_out(load_table(ScratchFile(table.bytes()).path()).tolerance) ==
        spelled_out(tolerance_with_every_field()));
}

TEST_CASE("saved: a right checksum does not excuse a wrong field") {
  const auto with_key = [](const std::string& key, const std::string& value) {
    ForgedTable table;
    table.metadata[key] = value;
    return refusal_of_table(table.bytes());
  };
  const auto with_output = [&](const std::string& shape, const std::string& format = "f32") {
    return with_key("outputs", R"([{"name":"y.lo","notes":[],"shape":)" + shape + R"(,"format":")" +
                                   format + "\"}]");
  };
  CHECK(with_output("[7]") == "no error");
  for (const std::string& message :
       {with_output("[-1]"), with_output("[1.5]"), with_output("7"), with_output("[7]", "f8"),
        with_output("[4294967296,4294967296]"), with_key("outputs", "[]"),
        with_key("outputs", "[{}]"), with_key("outputs", std::string(10'000, '[')),
        with_key("inputs", "[3]"), with_key("advice", "[1]"), with_key("undecided_branch", "no"),
        with_key("unordered_terms", "-1"), with_key("errbound_table", "0"),
        with_key("errbound_table", "one"), with_key("checksum", "none")}) {
    check_has(message, "the table is damaged");
  }
  ForgedTable table;
  table.tensors["y.hi"].shape = {3, 2};
  check_has(refusal_of_table(table.bytes()), "\"y.hi\" must be 2 by 3 elements of F64");
  table.tensors.erase("y.hi");
  check_has(refusal_of_table(table.bytes()), "it has no tensor \"y.hi\"");
}

TEST_CASE("saved: the digest of an input is zlib's CRC-32 of its doubles") {
  // zlib.crc32(struct.pack('<3d', 1.5, -0.0, float('nan')))
  const std::vector values{1.5, -0.0, -std::numeric_limits<double>::quiet_NaN()};
  CHECK(digest_input("x", values, {3}, Format::f32).crc32 == 0x566989e0);
}

}  // namespace
}  // namespace errbound::io_test
