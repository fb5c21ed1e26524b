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

}  // namespace
}  // namespace errbound::scoreboard
