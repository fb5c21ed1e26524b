// The scoreboard's small inputs, without the libraries that are slow to compile.

#include <doctest/doctest.h>

#include <iostream>
#include <set>

#include "scoreboard/contest.hpp"
#include "scoreboard/plan.hpp"
#include "scoreboard/subject.hpp"
#include "scoreboard/tables.hpp"
#include "scoreboard/tally.hpp"

namespace errbound::scoreboard {
namespace {

struct Slice {
  Slice() {
    const Rules rules{{openblas_answer, openmp_answer, highway_answer}};
    std::vector<Record> records;
    for (const Recipe& recipe : plan(1, Extent::slice)) {
      for (const Record& record : contest(recipe, rules)) {
        records.push_back(record);
        score.add(record);
        kernels.insert(recipe.kernel);
        if (!record.is_right()) bugs.insert(record.bug);
      }
    }
    std::cerr << score_tables(records) << '\n' << misjudged_table(records);
  }

  Score score;
  std::set<Kernel> kernels;
  std::set<Bug> bugs;
};

const Slice& slice() {
  static const Slice only;
  return only;
}

TEST_CASE("the slice covers every kernel and many bugs") {
  CHECK(slice().kernels.size() == subjects().size());
  CHECK(slice().bugs.size() >= 25);
  CHECK(slice().score.right.results >= 1'000);
  CHECK(slice().score.wrong.results >= 1'000);
}

TEST_CASE("no right result fails") { CHECK(slice().score.right.fail == 0); }

TEST_CASE("at most 0.2% of the right results are suspect") {
  CHECK(500 * slice().score.right.suspect <= slice().score.right.results);
}

TEST_CASE("at most 2% of the right results are inconclusive") {
  CHECK(50 * slice().score.right.inconclusive <= slice().score.right.results);
}

TEST_CASE("at least 99% of the wrong results fail or are suspect") {
  CHECK(100 * slice().score.wrong.flagged() >= 99 * slice().score.wrong.results);
}

}  // namespace
}  // namespace errbound::scoreboard
