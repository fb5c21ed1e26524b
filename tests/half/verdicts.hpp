#pragma once

// The program's verdicts, which the typical band has a part in.

#include <string>

#include "cli/program.hpp"
#include "half/values.hpp"

namespace half {

/// For one problem in f32, and any number of results.
class Verdicts {
 public:
  struct Input {
    std::string name;
    Values values;
    errbound::Shape shape;
  };

  Verdicts(std::string command, const std::vector<Input>& inputs, errbound::Shape shape)
      : shape_(std::move(shape)) {
    for (const Input& input : inputs) {
      write(input);
      command += " " + input.name + "=" + input.name + ".npy";
    }
    command_ = command + " --result result.npy";
  }

  std::string operator()(const Values& result) const {
    write({"result", result, shape_});
    return place_.verdict(command_);
  }

  bool rejects(const Values& result) const {
    const std::string verdict = (*this)(result);
    return verdict == "fail" || verdict == "suspect";
  }

 private:
  void write(const Input& input) const {
    place_.write_npy(input.name + ".npy",
                     std::vector<float>(input.values.begin(), input.values.end()), input.shape);
  }

  errbound::test::Workplace place_;
  errbound::Shape shape_;
  std::string command_;
};

}  // namespace half
