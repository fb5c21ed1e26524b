#include <errbound/arithmetic/order.hpp>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "support/messages.hpp"

namespace errbound::test {
namespace {

/// Joins partial sums one after another, deepest first: the worst order for the first.
std::uint64_t worst_chain(const std::vector<std::uint64_t>& depths) {
  return *std::max_element(depths.begin(), depths.end()) + depths.size() - 1;
}

}  // namespace

TEST_CASE("orders read back as they print") {
  for (const std::string text :
       {"any", "source", "compensated", "depth=12", "lanes=8", "grid=64x1024"}) {
    CHECK(to_string(parse_order(text)) == text);
  }
  CHECK(parse_order("grid=2x16") == Order::grid(2, 16));
}

TEST_CASE("a malformed order is refused with the choices") {
  for (const std::string text : {"", "tree", "depth", "depth=-1", "depth=1.5", "lanes=2x2",
                                 "grid=4", "grid=4x", "lanes=99999999999999999999999"}) {
    check_has(error_of([&] { parse_order(text); }), "grid=GxW");
  }
  check_has(error_of([] { parse_order("lanes=0"); }), "at least 1");
  check_has(error_of([] { parse_order("grid=4x0"); }), "at least 1");
}

TEST_CASE("depths follow the documented formulas") {
  CHECK(depth_of(Order::any(), 1000) == 999);
  CHECK(depth_of(Order::any(), 1000, true) == 1000);
  CHECK(depth_of(Order::lanes(8), 1003) == 125 + 7 + 3);
  CHECK(depth_of(Order::grid(64, 1024), 1 << 25) == 512 + 10 + 63);
  CHECK(depth_of(Order::grid(64, 1024), 5) == 4);
  CHECK(depth_of(Order::grid(UINT64_MAX, UINT64_MAX), 1000) == 999);
  CHECK(depth_of(Order::depth(10), 1024) == 10);
  CHECK(depth_of(Order::any(), 0) == 0);
  check_has(error_of([] { depth_of(Order::depth(10), 1025); }), "at least 11");
}

TEST_CASE("the depth of lanes covers a counted loop") {
  for (std::uint64_t lanes = 1; lanes <= 9; ++lanes) {
    for (std::uint64_t terms = lanes; terms < 70; ++terms) {
      std::vector<std::uint64_t> additions(lanes);
      for (std::uint64_t i = lanes; i < terms - terms % lanes; ++i) ++additions[i % lanes];
      const std::uint64_t counted = worst_chain(additions) + terms % lanes;
      CHECK(depth_of(Order::lanes(lanes), terms) >= counted);
      CHECK(depth_of(Order::lanes(lanes), terms) <= counted + 1);
    }
  }
}

}  // namespace errbound::test
