#include <doctest/doctest.h>

#include "cli/program.hpp"

namespace errbound::test {

TEST_CASE("files: inputs and results come from archives, raw binary and standard input") {
  const Workplace place;
  place.write("x.txt", "1.5 -2 0.25 3\n");
  place.write("sum.bin", std::string("\0\0\x30\x40", 4));
  CHECK(place.verdict("sum x=data/archives/types.safetensors:f32 --result sum.bin:f32:1") ==
        "pass");
  CHECK(place.verdict("sum x=- --result 2.75 <x.txt") == "pass");
  CHECK(place.verdict("sum x=x.txt --result -:f32:1 <sum.bin") == "pass");
  CHECK(place.verdict("dot a=-:n b=-:n --result 5 <data/archives/deflated.npz") == "pass");
  place.check_refused("verify dot a=- b=- --result 1 <x.txt", "standard input: it is read twice");
  place.check_refused("verify sum x=sum.bin --result 1", "as in :f32:3x4");
  place.check_refused("verify sum x=data/archives/stored.npz --result 1", R"("x", "n")");
}

TEST_CASE("files: bits are read in the declared format, in inputs and results alike") {
  const Workplace place;
  const std::string bits = "data/archives/bits.npz:";
  place.write("x.txt", "1.5 -3.5 2.25 2.75\n");
  for (const std::string member : {"bf16", "unsigned"}) {
    const std::string file = bits + member;
    CHECK(place.verdict("sum x=" + file + " --format bf16 --result 2.75") == "pass");
    CHECK(place.verdict("scan x=x.txt --output bf16 --result " + file) == "pass");
  }
  check_has(place.run("verify sum --format bf16 --result 2.75 x=" + bits + "signed").out,
            "are read as the bits of bf16");
  check_has(place.run("runs sum --format bf16 x=" + bits + "signed").out, "the bits of bf16");
  check_has(place.run("verify scan x=x.txt --result " + bits + "unsigned").out, "add :bf16");
  place.check_refused("verify sum --result 1 x=" + bits + "bf16", "raw bytes");
  place.check_refused("verify scan x=x.txt --result " + bits + "bf16", "raw bytes");
  place.check_refused("verify scan x=x.txt --output bf16 --result " + bits + "counts",
                      "may be numbers");
}

}  // namespace errbound::test
