// What PyTorch 2.10.0 gave on a CPU. tests/data/pytorch/record.py has the calls.

#include <initializer_list>
#include <string>

#include "cli/program.hpp"

namespace half {
namespace {

nlohmann::json report_on(std::string command, const std::string& recording,
                         std::initializer_list<std::string> inputs) {
  const std::string file = "data/pytorch/" + recording + ".npz:";
  for (const std::string& name : inputs) command.append(" " + name + "=").append(file + name);
  return errbound::test::Workplace().report(command + " --result " + file + "y");
}

TEST_CASE("PyTorch's flash attention in 16 bits passes") {
  for (const std::string format : {"bf16", "f16"}) {
    CHECK(report_on("attention --format " + format, "attention-" + format,
                    {"q", "k", "v"})["verdict"] == "pass");
  }
}

TEST_CASE("PyTorch's attention with left padding is not rejected") {
  for (const std::string command : {"attention", "attention online=0"}) {
    const nlohmann::json report = report_on(command, "attention-padded", {"q", "k", "v", "mask"});
    CHECK(report["verdict"] == "inconclusive");
    CHECK(report["violations"] == 0);
  }
}

TEST_CASE("PyTorch's norms pass") {
  for (const std::string profile : {"portable", "ieee"}) {
    const std::string command = "layernorm eps=1e-5 --profile " + profile;
    CHECK(report_on(command, "layer-norm", {"x"})["verdict"] == "pass");
    CHECK(report_on(command, "group-norm", {"x", "gamma", "beta"})["verdict"] == "pass");
  }
}

}  // namespace
}  // namespace half
