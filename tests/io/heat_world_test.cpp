#include <errbound/io/heat_world.hpp>

#include <doctest/doctest.h>

#include "files.hpp"

namespace errbound::io_test {
namespace {

constexpr const char* small_world =
    "HPCEHeatWorldV0\n3 2 0.1\n-\n2 1 2\n1 1 2\n-\n0.0 0.1 0.2\n0.3 0.4 0.5\nEnd\n";

TEST_CASE("heat world: the width comes before the height") {
  const HeatWorld world = read_heat_world(ScratchFile(small_world).path());
  CHECK(world.flags.shape() == Shape{2, 3});
  CHECK(world.flags.integers() == std::vector<std::int64_t>{2, 1, 2, 1, 1, 2});
  CHECK(world.state.shape() == Shape{2, 3});
  CHECK(world.state.rounded_to(Format::f64) == std::vector{0.0, 0.1, 0.2, 0.3, 0.4, 0.5});
  CHECK(world.alpha.shape().empty());
  CHECK(world.alpha.rounded_to(Format::f32).front() == 0.1F);
}

TEST_CASE("heat world: as an array it is its values") {
  const HeatWorld world = read_heat_world(data_file("heat-world.txt"));
  const Array array = read_array(data_file("heat-world.txt"));
  CHECK(world.alpha.rounded_to(Format::f64).front() == 0.125);
  CHECK(array.shape() == Shape{10, 10});
  CHECK(array.rounded_to(Format::f32) == world.state.rounded_to(Format::f32));
  CHECK(std::get<std::span<const Printed>>(array.as_result())[11].value == 1);
}

TEST_CASE("heat world: the printed tables keep all eight decimals") {
  for (const char* name : {"heat-right.txt", "heat-wrong.txt"}) {
    const Array table = read_array(data_file(name));
    CHECK(table.shape() == Shape{10, 10});
    const auto cells = std::get<std::span<const Printed>>(table.as_result());
    for (const Printed& cell : cells) {
      CHECK(cell.hi - cell.lo > 0.999e-8);
      CHECK(cell.hi - cell.lo < 1.001e-8);
    }
  }
}

TEST_CASE("heat world: damage is named by its line") {
  check_refused(replaced(small_world, "V0", "V0Binary"), "line 1", "expected \"HPCEHeatWorldV0\"");
  check_refused(replaced(small_world, "3 2", "3 0"), "line 2", "height");
  check_refused(replaced(small_world, "3 2", "3 99999999999"), "line 6", "row 3 of the flags");
  check_refused(replaced(small_world, "1 1 2", "1 3 2"), "line 5, column 3", "not a flag");
  check_refused(replaced(small_world, "0.4", "x"), "line 8, column 5", "expected a number");
  check_refused(replaced(small_world, "End\n", ""), "line 9", "the file ends");
  check_refused(replaced(small_world, "End\n", "End\n1\n"), "line 10", "follows the end");
  check_has(error_of([] { read_heat_world(data_file("heat-right.txt")); }), "HPCEHeatWorldV0");
  check_has(error_of([] { read_heat_world(data_file("npy/scalar.npy")); }), "not a heat world");
}

}  // namespace
}  // namespace errbound::io_test
