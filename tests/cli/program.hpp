#pragma once

// Runs the program as a user does.

#include <sys/wait.h>
#include <unistd.h>

#include <concepts>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <errbound/verify/shape.hpp>

#include "support/messages.hpp"

namespace errbound::test {

struct Outcome {
  int code;
  std::string out;
  std::string error;

  nlohmann::json json() const { return nlohmann::json::parse(out); }
};

/// A directory in which commands run. `data` in it leads to the tests' data.
class Workplace {
 public:
  Workplace() {
    std::filesystem::create_directory(path_);
    std::filesystem::create_directory_symlink(ERRBOUND_TEST_DATA, path_ / "data");
  }
  ~Workplace() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  Workplace(const Workplace&) = delete;
  Workplace& operator=(const Workplace&) = delete;

  const std::filesystem::path& path() const { return path_; }

  void write(const std::string& name, const std::string& bytes) const {
    std::ofstream(path_ / name, std::ios::binary) << bytes;
  }

  template <std::floating_point F>
  void write_npy(const std::string& name, const std::vector<F>& values, const Shape& shape) const {
    std::string header =
        "{'descr': '<f" + std::to_string(sizeof(F)) + "', 'fortran_order': False, 'shape': (";
    for (const std::size_t extent : shape) header += std::to_string(extent) + ",";
    header += ")}\n";
    write(name,
          std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header +
              std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(F)));
  }

  /// The shell gets `prefix` just before the program's name.
  Outcome run(const std::string& arguments, const std::string& prefix = "") const {
    const std::string command = "cd '" + path_.string() + "' && " + prefix +
                                " '" ERRBOUND_PROGRAM "' >.out 2>.error " + arguments;
    const int status = std::system(command.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read(".out"), read(".error")};
  }

  /// The report of `verify`, whose exit code must agree with its verdict.
  nlohmann::json report(const std::string& arguments) const {
    const Outcome outcome = run("verify --json " + arguments);
    CAPTURE(arguments);
    REQUIRE(outcome.error == "");
    nlohmann::json json = outcome.json();
    const nlohmann::json codes{{"pass", 0}, {"fail", 1}, {"suspect", 3}, {"inconclusive", 4}};
    CHECK(codes[json["verdict"].get<std::string>()] == outcome.code);
    return json;
  }

  std::string verdict(const std::string& arguments) const { return report(arguments)["verdict"]; }

  /// The verdict, and then each cause on a line of its own.
  std::string diagnosis(const std::string& arguments) const {
    const nlohmann::json json = report(arguments);
    std::string text = json["verdict"];
    for (const auto& cause : json["causes"]) text += "\n" + cause.get<std::string>();
    return text;
  }

  void check_refused(const std::string& arguments, const std::string& cause) const {
    const Outcome outcome = run(arguments);
    CAPTURE(arguments);
    CHECK(outcome.code == 2);
    CHECK(outcome.out == "");
    check_has(outcome.error, cause);
    CHECK(outcome.error.find('\n') == outcome.error.size() - 1);
  }

 private:
  std::string read(const std::string& name) const {
    std::ostringstream bytes;
    bytes << std::ifstream(path_ / name).rdbuf();
    return bytes.str();
  }

  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("errbound-cli-" + std::to_string(getpid()));
};

}  // namespace errbound::test
