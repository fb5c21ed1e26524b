// errbound-bench [--threads N] [--scale S] [SUITE...] [ROW...]
// The default suite is `kernels`. Rows narrow that, `growth` and `memory`.

#include <cblas.h>
#include <omp.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "bench/bench.hpp"
#include "bench/rows.hpp"

namespace errbound::bench {
namespace {

struct Table {
  Suite print;
  std::string head;
};

std::map<std::string, Table>& suites() {
  static std::map<std::string, Table> all;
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
  std::set<std::string> chosen_rows;
  std::set<std::string> row_names;
  for (const Row& row : rows()) row_names.insert(row.name);
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == "--threads") {
      threads = std::max(static_cast<int>(positive_number(words, ++i)), 1);
    } else if (words[i] == "--scale") {
      scale = positive_number(words, ++i);
    } else if (suites().contains(words[i])) {
      chosen.push_back(words[i]);
    } else if (row_names.contains(words[i])) {
      chosen_rows.insert(words[i]);
    } else {
      std::string known = "the suites are";
      for (const auto& entry : suites()) known += " " + entry.first;
      known += ", and the rows are";
      for (const std::string& name : row_names) known += " " + name;
      throw std::invalid_argument("unknown name '" + words[i] + "': " + known);
    }
  }
  if (chosen.empty()) chosen.emplace_back("kernels");
  // It forks, which OpenMP's threads would not survive.
  std::stable_partition(chosen.begin(), chosen.end(), [](auto& name) { return name == "memory"; });
  omp_set_num_threads(threads);
  openblas_set_num_threads(threads);
  fmt::print("{} threads, {} times the work; {}\n", threads, scale, openblas_get_config());
  for (const std::string& name : chosen) {
    const auto& [print, head] = suites().at(name);
    std::string rule = "|";
    for (auto n = std::count(head.begin(), head.end(), '|'); n > 1; --n) rule += "---|";
    fmt::print("\n{}\n{}\n", head, rule);
    print(Bench(scale, chosen_rows));
  }
}

}  // namespace

bool add_suite(const char* name, Suite suite, const char* head) {
  return suites().emplace(name, Table{suite, head}).second;
}

}  // namespace errbound::bench

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  try {
    errbound::bench::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "errbound-bench: {}\n", error.what());
    return 2;
  }
}
