#include <errbound/io/html_report.hpp>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <errbound/verify/check.hpp>

#include "io/files.hpp"
#include "io/html/layout.hpp"
#include "io/html/size_plot.hpp"

namespace errbound::io_test {
namespace {

/// All elements are 10, with a proven tolerance of 1 and a typical one of 0.25.
Tolerance page_tolerance(const Shape& shape) {
  Tolerance tolerance;
  tolerance.outputs = {{"x", shape, Format::f32, {{10, 9, 11}}, {}, {{{0.125, 0}}, 2, 100}}};
  return tolerance;
}

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

/// A number that is not finite would spoil a figure without a word.
void check_drawable(const std::string& page) {
  for (std::size_t at = page.find("=\""); at != std::string::npos; at = page.find("=\"", at + 2)) {
    const std::string value = page.substr(at + 2, page.find('"', at + 2) - at - 2);
    if (value.starts_with("allowed: ") || value == "definitions") continue;
    if (occurrences(value, "nan") + occurrences(value, "inf") > 0) FAIL_CHECK(value);
  }
}

std::string page_of(const Tolerance& tolerance, const Result& result) {
  std::string page = to_html(tolerance, result, check(tolerance, result));
  check_drawable(page);
  return page;
}

}  // namespace

TEST_CASE("every element has a cell, and every cell an element") {
  for (const Shape& shape : std::vector<Shape>{
           {}, {1, 1}, {7}, {1000, 1}, {109, 215}, {2, 900}, {3, 1, 5, 1, 4}, {37, 30, 9}}) {
    const detail::html::Layout layout(shape);
    std::vector<std::size_t> counts(layout.cell_count());
    for (std::size_t i = 0; i < element_count(shape); ++i) ++counts.at(layout.cell_of(i));
    CHECK(std::count(counts.begin(), counts.end(), 0) == 0);
    CHECK(counts.front() == layout.panels.block * layout.rows.block * layout.columns.block);
  }
}

TEST_CASE("one bad element shows on the map of any shape") {
  const std::vector<std::pair<Shape, std::string>> last_elements{
      {{3}, "[2]"},       {{5000}, "[4999]"},       {{1, 9, 1}, "[0, 8, 0]"},
      {{3, 4}, "[2, 3]"}, {{2, 3000}, "[1, 2999]"}, {{5, 7, 11, 13}, "[4, 6, 10, 12]"}};
  for (const auto& [shape, place] : last_elements) {
    std::vector<float> result(element_count(shape), 10);
    result.back() = 30;
    const std::string page = page_of(page_tolerance(shape), result);
    check_has(page, "<title>" + place + ": outside: 20×</title>");
    check_has(page, "<title>" + place + ": beyond: 80×</title>");
    check_has(page, "<title>10× to 20×: 1 element</title>");
    check_has(page, "<tr><td>x" + place + "</td><td>30</td><td>10</td><td>20</td>");
  }
  check_has(page_of(page_tolerance({}), 30.0), "result: 20 above");
}

TEST_CASE("a page of many elements is small, and has the bad one in its place") {
  constexpr std::size_t side = 512;
  std::vector<float> result(side * side);
  for (std::size_t i = 0; i < result.size(); ++i) {
    // Neighbouring cells differ, which is the worst case for the size.
    result[i] = (i / 8 + i / side / 8) % 2 == 0 ? 10.2F : 10.01F;
  }
  result[50 * side + 350] = 12;
  const std::string page = page_of(page_tolerance({side, side}), result);
  CHECK(page.size() < 100'000);
  check_has(page, "a cell is the worst of 8 by 8 elements");
  check_has(page, R"(class="cells out1" stroke-width="6" d="M258 39h6")");
  check_has(page, R"(<circle class="ring" cx="261" cy="39")");
}

TEST_CASE("a page tells exact, unbounded and NaN elements apart") {
  const std::vector<Bound> bounds{{1, 1, 1},
                                  {1, 1, 1},
                                  {1, -HUGE_VAL, HUGE_VAL, true},
                                  {NAN, HUGE_VAL, -HUGE_VAL, true},
                                  {10, 9, 11, true},
                                  {10, 9, HUGE_VAL},
                                  {10, 9, 11},
                                  {10, 9, 11},
                                  {0, -1e308, 1e308}};
  const std::vector<double> result{1, 2, 5, NAN, NAN, HUGE_VAL, NAN, -HUGE_VAL, 1.7e308};
  for (const Shape& shape : std::vector<Shape>{{9}, {3, 3}}) {
    Tolerance tolerance;
    tolerance.outputs = {{"x", shape, Format::f64, bounds, {}}};
    const std::string page = page_of(tolerance, result);
    for (const char* entry : {"exact <b>2<", "allowed NaN or ∞ <b>2<", "no finite bound <b>1<",
                              "outside, over 1000× <b>1<", "wrong NaN or ∞ <b>2<"}) {
      check_has(page, entry);
    }
  }
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    Tolerance tolerance = page_tolerance({});
    tolerance.outputs[0].bounds = {bounds[i]};
    page_of(tolerance, result[i]);
  }
}

TEST_CASE("a page calls only a proof a proof") {
  Tolerance tolerance = page_tolerance({2});
  const std::vector<float> result{10, 10.5};
  const std::string suspect = page_of(tolerance, result);
  check_has(suspect, "<title>suspect: ");
  check_has(suspect, R"(<td class="">50%</td><td class="statistical bad">beyond: 2×</td>)");
  CHECK(occurrences(suspect, ">proof<") == 2);
  CHECK(occurrences(suspect, ">statistical<") == 2);
  tolerance.undecided_branch = true;
  CHECK(occurrences(page_of(tolerance, result), ">proof<") == 0);
}

TEST_CASE("of many outputs, the worst are drawn and the others listed") {
  Tolerance tolerance;
  std::vector<Result> results;
  for (int i = 0; i < 20; ++i) {
    tolerance.outputs.push_back(page_tolerance({}).outputs[0]);
    tolerance.outputs.back().name = std::string("out").append(std::to_string(i));
    results.emplace_back(i == 17 ? 12.0 : 10.0);
  }
  tolerance.outputs.push_back(page_tolerance({0, 3}).outputs[0]);
  results.emplace_back(std::vector<float>{});
  const std::string page = to_html(tolerance, results, check(tolerance, results));
  CHECK(page.find("<h2>out17 ") == page.find("<h2>"));
  CHECK(occurrences(page, "<h2>out") == 8);
  check_has(page, "<tr><td>out19</td><td>1</td><td>0</td>");
}

TEST_CASE("all text on a page stays text") {
  const std::string hostile = "</title><script>'\"&{}\x1b\xff\xc2\x9b";
  Tolerance tolerance = page_tolerance({2, 2});
  tolerance.arithmetic = tolerance.outputs[0].name = hostile;
  tolerance.outputs[0].notes = {hostile};
  const std::vector<float> result{10, 10, 10, 20};
  const Caption caption{hostile, {{hostile, hostile}}};
  const detail::html::SizePlot plot{
      caption, hostile, {{hostile, hostile, {{hostile, {{10, 1, 1e-6}}}}}}};
  for (const std::string& page :
       {to_html(tolerance, result, check(tolerance, result), caption), size_page(plot)}) {
    CHECK(occurrences(page, "script") ==
          occurrences(page, "&#60;/title&#62;&#60;script&#62;&#39;&#34;&#38;{}???"));
    CHECK(occurrences(page, "script") >= 8);
  }
}

TEST_CASE("a page is the same in every rounding mode, and is written whole or not at all") {
  const Tolerance tolerance = page_tolerance({3});
  const std::vector<float> result{10.1F, 9.7F, 13.3F};
  const Report report = check(tolerance, result);
  const ScratchFolder folder;
  std::fesetround(FE_UPWARD);
  write_html(folder / "page.html", tolerance, result, report);
  CHECK(std::fegetround() == FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  const std::vector<float> other(3, 10);
  check_has(error_of([&] { write_html(folder / "page.html", tolerance, other, report); }),
            "the report is not that of these results");
  check_has(error_of([&] { write_html(folder / "no/page.html", tolerance, result, report); }),
            "no/page.html: cannot be written");
  CHECK(bytes_of(folder / "page.html") == to_html(tolerance, result, report));
  CHECK(folder.file_count() == 1);
}

TEST_CASE("the plot against size has a place for 0 and for infinity") {
  detail::html::SizePlot plot{{}, "terms", {{"x", "", {}}, {"nothing", "", {{"no points"}}}}};
  plot.charts[0].lines.assign(
      7,
      {"f32", {{1000, 1, HUGE_VAL}, {1, 0, 0}, {10, 1, 1.24e-6, 1e-7}, {100, HUGE_VAL, 0.9991}}});
  const std::string page = size_page(plot);
  check_drawable(page);
  for (const char* part : {">infinite<", ">0<", "terms = 10: 1.24e-06<"}) {
    check_has(page, part);
  }
  CHECK(occurrences(page, "terms = 1000: inf<") == 7);
  CHECK(occurrences(page, "<h2>x ") == 2);
}

}  // namespace errbound::io_test
