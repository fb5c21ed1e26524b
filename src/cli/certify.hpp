#pragma once

#include <optional>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include <errbound/analysis/objective.hpp>

namespace errbound::cli {

/// `errbound certify`: the distance of a trained softmax regression from the optimum.
class CertifyCommand {
 public:
  explicit CertifyCommand(CLI::App& app);
  CertifyCommand(const CertifyCommand&) = delete;
  CertifyCommand& operator=(const CertifyCommand&) = delete;

  bool chosen() const { return command_->parsed(); }
  /// Returns the exit code, and throws Error on bad usage or input.
  int run() const;

 private:
  CLI::App* command_;
  std::vector<std::string> parameters_;
  std::string accuracy_;
  std::string search_ = std::to_string(Demand::default_search);
  std::optional<std::string> format_;
  bool json_ = false;
};

}  // namespace errbound::cli
