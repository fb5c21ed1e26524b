#pragma once

#include <sys/wait.h>

#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>
#include <vector>

namespace examples {

struct Finished {
  int status = 0;      ///< As a shell gives it: 128 plus the signal, if one ended the process.
  std::string output;  ///< Standard output and standard error, less the last line break.
};

inline std::string shell_quoted(const std::string& word) {
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

/// Runs a program with its arguments, and waits for it.
inline Finished run_process(const std::vector<std::string>& words) {
  std::string command = "exec 2>&1";
  for (const std::string& word : words) command += " " + shell_quoted(word);
  std::FILE* pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) throw std::system_error(errno, std::generic_category(), words.front());
  Finished finished;
  for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;)
    finished.output += static_cast<char>(letter);
  if (finished.output.ends_with('\n')) finished.output.pop_back();
  const int status = pclose(pipe);
  finished.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return finished;
}

}  // namespace examples
