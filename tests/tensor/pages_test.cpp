#include "bulk/memory.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <numeric>
#include <stdexcept>

namespace errbound::test::memory {
namespace {

TEST_CASE("a large output is filled piece by piece") {
  for (const std::size_t size : {0, 1, 1000, 1'000'003}) {
    for (const std::size_t piece : {999, 1 << 18, 1 << 21}) {
      const auto count = [](std::size_t first, std::span<std::uint64_t> own) {
        std::iota(own.begin(), own.end(), first);
      };
      std::vector<std::uint64_t> expected(size);
      count(0, expected);
      CHECK(bulk::large_filled<std::uint64_t>(size, piece, count) == expected);
    }
    CHECK(bulk::large_vector<std::uint64_t>(size) == std::vector<std::uint64_t>(size));
  }
}

TEST_CASE("an exception leaves the threads that fill an output") {
  const auto fail = [](std::size_t, std::span<int>) { throw std::length_error("no room"); };
  CHECK_THROWS_AS(bulk::large_filled<int>(100, 10, fail), std::length_error);
}

}  // namespace
}  // namespace errbound::test::memory
