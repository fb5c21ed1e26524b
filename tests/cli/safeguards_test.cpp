// The program neither replaces an input nor starts a job that would take days.

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "cli/program.hpp"

namespace errbound::test::safeguards {
namespace {

TEST_CASE("no output replaces an input, by whichever name") {
  const Workplace place;
  const std::vector<float> x{1, 2, 3};
  std::filesystem::create_directories(place.path() / "drawn/f32/16");
  for (const char* name : {"x.npy", "a:b.npy", "drawn/f32/16/x.npy"}) place.write_npy(name, x, {3});
  place.write("x.bin", std::string(12, '\0'));
  std::filesystem::create_symlink("x.npy", place.path() / "link.npy");
  std::filesystem::copy(place.path() / "data/profile.json", place.path() / "p.json");
  const auto size = std::filesystem::file_size(place.path() / "x.npy");
  for (const char* command :
       {"bound sum x=x.npy -o x.npy", "bound sum x=x.npy -o ./link.npy",
        "bound sum x=- -o x.npy <x.npy", "bound sum x=x.bin:f32:3 -o x.bin",
        "bound sum x=a:b.npy -o a:b.npy", "bound sum x=x.npy --profile p.json -o p.json",
        "table sum --range 0:1 --profile cuda,p.json -o p.json",
        "table stencil weights=x.npy --range 0:1 --as csv -o x.npy",
        "table stencil weights=drawn/f32/16/x.npy --seed 1 --sizes 16 --write-inputs drawn"}) {
    place.check_refused(command, "would replace an input");
  }
  REQUIRE(place.run("bound sum x=x.npy -o t.table").code == 0);
  CHECK(place.run("bound sum x=x.npy -o t.table").code == 0);
  check_has(place.run("check t.table 6 --input x=x.npy --report x.npy").error, "replace an input");
  check_has(place.run("check t.table 6 --report t.table").error, "replace an input");
  CHECK(std::filesystem::file_size(place.path() / "x.npy") == size);
  CHECK(place.verdict("sum x=x.npy --result 6") == "pass");
}

TEST_CASE("a job of days is refused at once" * doctest::test_suite("long")) {
  const Workplace place;
  place.write("three.txt", "0.25 0.5 0.25\n");
  place.write_npy("long.npy", std::vector<float>(std::size_t{1} << 20), {std::size_t{1} << 20, 1});
  // These broadcast to 2^60 heads of one query and one key.
  for (const std::size_t axes : {3, 4, 5}) {
    Shape shape(axes, 1);
    shape[0] = std::size_t{1} << 20;
    place.write_npy(std::to_string(axes) + ".npy", std::vector<float>(shape[0]), shape);
  }
  for (const char* command :
       {"verify heat world=data/heat-world.txt dt=0.125 steps=1e13 --result data/heat-right.txt",
        "bound heat world=data/heat-world.txt dt=0.125 steps=1e10 --engine precise -o t.table",
        "bound stencil x=three.txt weights=three.txt steps=1e13 -o t.table",
        "bound train x=data/iris-x.csv y=data/iris-y.csv lambda=0 rate=0.1 steps=1e9 -o t.table",
        "bound attention q=long.npy k=long.npy v=long.npy --engine precise -o t.table",
        "bound attention q=3.npy k=4.npy v=5.npy -o t.table",
        "verify stream n=10 iterations=1e13 --result 1", "runs stream n=1e14 iterations=1"}) {
    place.check_refused(command, "add --no-time-limit");
  }
  const std::string lifted = "verify stream n=10 iterations=1e13 --result 1 --no-time-limit";
  CHECK(place.run(lifted, "timeout 0.5").code == 124);
}

TEST_CASE("out of memory says how much was needed" * doctest::test_suite("long")) {
  const Workplace place;
  place.write_npy("column.npy", std::vector<float>(20'000, 1), {20'000, 1});
  place.write_npy("row.npy", std::vector<float>(20'000, 1), {1, 20'000});
  const Outcome outcome = place.run("bound gemm a=column.npy b=row.npy -o t.table",
                                    "ulimit -v 2000000 && OPENBLAS_NUM_THREADS=1");
  CHECK(outcome.code == 2);
  check_has(outcome.error, "out of memory: the job needs at least ");
  check_has(outcome.error, " GB at once");
}

}  // namespace
}  // namespace errbound::test::safeguards
