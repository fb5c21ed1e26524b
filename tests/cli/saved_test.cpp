#include <doctest/doctest.h>

#include "program.hpp"

namespace errbound::test {
namespace {

/// Only `verify` still has the kernel, with which it finds more causes.
void check_same_as_verify(const Workplace& place, const std::string& analysis,
                          const std::string& result, const std::string& verdict,
                          const std::string& options = "") {
  CAPTURE(analysis);
  REQUIRE(place.run("bound " + analysis + " -o t.safetensors").error == "");
  const std::string check = "check t.safetensors " + result + " " + options;
  const std::string verify =
      "verify --no-causes " + analysis + " --result " + result + " " + options;
  for (const std::string form : {"", " --json"}) {
    const Outcome saved = place.run(check + form);
    const Outcome direct = place.run(verify + form);
    CHECK(saved.error == "");
    // A rejection also says which inputs the table holds for.
    const auto report = [&form](const std::string& text) {
      if (form.empty()) return text.substr(0, text.find("  note        the table holds only"));
      nlohmann::json json = nlohmann::json::parse(text);
      nlohmann::json& notes = json["notes"];
      if (!notes.empty() && notes.back().get<std::string>().starts_with("the table holds only")) {
        notes.erase(notes.size() - 1);
      }
      return json.dump();
    };
    CHECK(report(saved.out) == report(direct.out));
    CHECK(saved.code == direct.code);
    if (form.empty()) CHECK(saved.out.starts_with(verdict));
  }
}

TEST_CASE("bound and check: a saved table gives the report of verify") {
  const Workplace place;
  const std::string stream = "stream n=33554432 iterations=100";
  const std::string on_grid = stream + " --order grid=256x1024";
  check_same_as_verify(place, on_grid, "39.63567", "fail");
  check_same_as_verify(place, on_grid, "dot=39.791176", "pass", "--versus 39.7");
  check_same_as_verify(place, on_grid, "39.791176", "inconclusive", "--need 1e-9");
  check_same_as_verify(place, on_grid, "39.7925000", "suspect");
  check_same_as_verify(place, on_grid + " --proven-only", "39.7925000", "pass");
  check_same_as_verify(place, stream, "39.791176", "");
  check_same_as_verify(place, "heat world=data/heat-world.txt dt=0.125 steps=100",
                       "data/heat-wrong.txt", "fail");
  place.write("x.txt", "1 3e38 3e38 nan");
  place.write("sums.txt", "1 3e38 inf nan");
  check_same_as_verify(place, "scan x=x.txt", "sums.txt", "");
}

TEST_CASE("bound and check: the table that version 1 of the program wrote still judges") {
  const Workplace place;
  const std::string check = "check data/tables/version1-stream.safetensors ";
  CHECK(place.run(check + "39.791176 --input n=33554432").code == 0);
  CHECK(place.run(check + "39.7925000").code == 3);
  CHECK(place.run(check + "39.63567").code == 1);
  CHECK(place.run("check - 39.63567 <data/tables/version1-stream.safetensors").code == 1);
}

TEST_CASE("bound and check: a table for other inputs is refused on request") {
  const Workplace place;
  place.write("x.txt", "0.1 0.2 0.3");
  place.write_npy<float>("same.npy", {0.1F, 0.2F, 0.3F}, {3});
  place.write_npy<float>("other.npy", {0.1F, 0.3F, 0.2F}, {3});
  const nlohmann::json summary = place.run("bound sum x=x.txt -o t --json").json();
  CHECK(summary["outputs"][0]["max_tolerance"] < 1e-6);
  CHECK(place.run("check t 0.6000000 --input x=same.npy").code == 0);
  place.check_refused("check t 0.6 --input x=other.npy", "for another x, with other values");
  place.check_refused("check t 0.6 --input x=1", "of 3 elements; this has one number");
  place.check_refused("check t 0.6 --input y=1", "unknown input 'y': choose from x");
  place.check_refused("check t 0.6 --input x", "NAME=VALUE");
  place.write_npy<float>("column.npy", {0.1F, 0.2F, 0.3F}, {3, 1});
  place.check_refused("check t 0.6 --input x=column.npy", "this has 3 by 1 elements");
  const std::string world = " world=data/heat-world.txt";
  REQUIRE(place.run("bound heat dt=0.125 steps=100 -o h" + world).code == 0);
  CHECK(place.run("check h data/heat-right.txt --input" + world).code == 0);
  place.write_npy<float>("image.npy", {1, 2, 3, 4}, {1, 2, 2});
  place.write_npy<float>("filter.npy", {1}, {1, 1, 1, 1});
  REQUIRE(place.run("bound conv x=image.npy w=filter.npy stride=2,2 algorithm=direct -o c").code ==
          0);
  CHECK(place.run("check c 1 --input stride=2,2 --input algorithm=direct").code == 0);
  place.check_refused("check c 1 --input algorithm=fft", "for another algorithm");
}

TEST_CASE("bound and check: bad usage") {
  const Workplace place;
  check_has(place.run("bound sum x=1 -o my-sum.hpp").out, "my_sum_tolerance()");
  REQUIRE(place.run("bound sum x=1 -o t").code == 0);
  place.check_refused("bound sum x=1", "-o is required");
  place.check_refused("bound sum x=1 -o -", "give a file");
  place.check_refused("bound sum x=1 -o no/t", "there is no directory");
  place.check_refused("bound sum x=1 -o t --name x", "--name is for a header");
  place.check_refused("bound sum x=1 -o t.hpp --name 1x", "must be letters and digits");
  place.check_refused("check t", "results is required");
  place.check_refused("check missing 1", "missing");
  place.check_refused("check my-sum.hpp 1", "this is not a table");
  place.check_refused("check t other=1", "unknown output 'other'");
  place.check_refused("check t data/iris-y.csv", "iris-y.csv: the kernel gives one number");
}

}  // namespace
}  // namespace errbound::test
