#include "tensor/pages.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <numeric>
#include <stdexcept>

namespace errbound::test::pages {
namespace {

using detail::tuned::large_filled;

TEST_CASE("a large output is filled piece by piece") {
  for (const std::size_t size : {0, 1, 1000, 1'000'003}) {
    const auto count = [](std::size_t first, std::span<std::uint64_t> own) {
      std::iota(own.begin(), own.end(), first);
    };
    std::vector<std::uint64_t> expected(size);
    count(0, expected);
    CHECK(large_filled<std::uint64_t>(size, count) == expected);
  }
}

TEST_CASE("an exception leaves the threads that fill an output") {
  const auto fail = [](std::size_t, std::span<int>) { throw std::length_error("no room"); };
  CHECK_THROWS_AS(large_filled<int>(1'000'000, fail), std::length_error);
}

}  // namespace
}  // namespace errbound::test::pages
