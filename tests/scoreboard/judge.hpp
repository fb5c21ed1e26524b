#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <errbound/verify/report.hpp>

#include "scoreboard/library.hpp"

namespace errbound::scoreboard {

/// Gives the verdicts of `errbound verify` on one problem, by that command's own code. It analyses
/// once for each declaration, where the command would analyse once for each result.
class Judge {
 public:
  /// Writes the problem's arrays into the folder.
  Judge(const Problem& problem, std::filesystem::path folder);

  /// Causes are replayed for each result, which is slow.
  Report report(const Answer& answer, bool with_causes);

  /// Writes the answer too, and returns the arguments with which the program judges it.
  std::vector<std::string> arguments(const Answer& answer, const std::string& file_stem) const;

 private:
  struct Analysis;

  const Analysis& analysis(const Answer& answer);

  const Problem* problem_;
  std::filesystem::path folder_;
  std::vector<std::string> parameters_;
  std::map<std::string, std::shared_ptr<const Analysis>> by_declaration_;
};

}  // namespace errbound::scoreboard
