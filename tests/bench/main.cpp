// errbound-bench [--threads N] [--scale S] [SUITE...]

#include <cblas.h>
#include <omp.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "bench/bench.hpp"

namespace errbound::bench {
namespace {

std::map<std::string, Suite>& suites() {
  static std::map<std::string, Suite> all;
  return all;
}

double positive_number(const std::vector<std::string>& words, std::size_t index) {
  const double number = index < words.size() ? std::strtod(words[index].c_str(), nullptr) : 0;
  if (!(number > 0)) throw std::invalid_argument(words[index - 1] + " needs a positive number");
  return number;
}

void run(const std::vector<std::string>& words) {
  int threads = omp_get_num_procs();
  double scale = 1;
  std::vector<std::string> chosen;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == "--threads") {
      threads = std::max(static_cast<int>(positive_number(words, ++i)), 1);
    } else if (words[i] == "--scale") {
      scale = positive_number(words, ++i);
    } else if (suites().contains(words[i])) {
      chosen.push_back(words[i]);
    } else {
      std::string known;
      for (const auto& entry : suites()) known += " " + entry.first;
      throw std::invalid_argument("unknown suite '" + words[i] + "': choose from" + known);
    }
  }
  use_threads(threads);
  fmt::print("{} threads, {} times the work; {}\n\n", threads, scale, openblas_get_config());
  fmt::print("| Work | errbound | Peer | Ratio | At most |\n|---|---|---|---|---|\n");
  for (const auto& [name, suite] : suites()) {
    if (chosen.empty() || std::count(chosen.begin(), chosen.end(), name) > 0) {
      suite(Bench(threads, scale));
    }
  }
}

}  // namespace

bool add_suite(const char* name, Suite suite) { return suites().emplace(name, suite).second; }

}  // namespace errbound::bench

int main(int argc, char** argv) {
  try {
    errbound::bench::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "errbound-bench: {}\n", error.what());
    return 2;
  }
}
