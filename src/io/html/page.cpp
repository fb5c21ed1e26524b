#include "io/html/page.hpp"

#include <array>
#include <cstddef>

namespace errbound::detail::html {
namespace {

/// Blue against orange, and grey against amber, stay apart under every common colour blindness.
/// Each shade sets `--shade`, which maps, bars and legends all paint with.
constexpr Pattern style_sheet = R"(
:root { color-scheme: light dark;
  --page: #f4f5f7; --card: #fff; --ink: #1b1f24; --soft: #59636e; --rule: #d5dae0; --on: #fff;
  --pass: #0b62a8; --fail: #b93c00; --suspect: #8a6100; --inconclusive: #59636e;
  --exact: #f7f1dc; --special: #009e73;
  --p1: #dcebf7; --p2: #b9d7ee; --p3: #8dbde2; --p4: #5c9fd1; --p5: #2f7dbb;
  --f1: #ff8c1a; --f2: #e0500a; --f3: #992600;
  --t1: #e9ecef; --t2: #dde1e6; --t3: #cbd1d8; --t4: #b3bbc5; --t5: #8f99a6;
  --s1: #ffb800; --s2: #c47f00; --s3: #7a4a00;
  --c0: #0072b2; --c1: #d55e00; --c2: #009e73; --c3: #cc79a7; --c4: #c78a00; --c5: #1b1f24; }
@media screen and (prefers-color-scheme: dark) { :root {
  --page: #101317; --card: #1a1e24; --ink: #e8ebef; --soft: #9ea8b3; --rule: #363d46; --on: #101317;
  --pass: #6cb6f0; --fail: #ff8f4d; --suspect: #f2c14b; --inconclusive: #aab3bd;
  --exact: #38342a; --special: #2fc79b;
  --p1: #1c3044; --p2: #204363; --p3: #265a88; --p4: #3175ae; --p5: #4b97d6;
  --f1: #e2600f; --f2: #ff9440; --f3: #ffc999;
  --t1: #2a3038; --t2: #39404a; --t3: #4b545f; --t4: #626c79; --t5: #808b99;
  --s1: #d19a00; --s2: #ffc933; --s3: #ffe9a3;
  --c0: #56b4e9; --c1: #f07b2a; --c2: #2fc79b; --c3: #e098c0; --c4: #f0e442; --c5: #e8ebef; } }
* { box-sizing: border-box; print-color-adjust: exact; }
body { margin: 0; background: var(--page); color: var(--ink); overflow-wrap: anywhere;
  font: 15px/1.45 system-ui, sans-serif; }
main { max-width: 1100px; margin: auto; padding: 24px 20px 40px; }
h1 { font-size: 22px; margin: 0 0 8px; } h2 { font-size: 18px; margin: 28px 0 10px; }
h3 { font-size: 15px; margin: 0 0 10px; } p { margin: 0 0 8px; } ul { margin: 0; padding-left: 20px; }
small, dt, figcaption, th, .subject { color: var(--soft); font-weight: 400; }
small, figcaption, .legend { font-size: 13px; } h2 small { margin-left: 6px; }
header, .card { background: var(--card); border: 1px solid var(--rule); border-radius: 8px;
  padding: 16px 18px; min-width: 0; break-inside: avoid; }
header { border-left: 6px solid var(--verdict, var(--rule)); margin-bottom: 16px; }
.pass { --verdict: var(--pass); } .fail { --verdict: var(--fail); }
.suspect { --verdict: var(--suspect); } .inconclusive { --verdict: var(--inconclusive); }
.verdict { background: var(--verdict); color: var(--on); border-radius: 6px; padding: 2px 12px;
  margin-right: 6px; white-space: nowrap; }
dl { display: grid; grid-template-columns: fit-content(40%) 1fr; gap: 2px 16px; margin: 0; }
dd { margin: 0; }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 380px), 1fr)); gap: 16px; }
.pair > :only-child { max-width: 700px; }
.typical, .unproven { border: 1px dashed var(--soft); }
.tag { font-size: 11px; text-transform: uppercase; letter-spacing: .06em; margin-left: 6px;
  padding: 2px 8px; border-radius: 10px; border: 1px dashed var(--soft); color: var(--soft); }
.proven .tag { border: 1px solid var(--pass); color: var(--pass); }
figure { margin: 0 0 14px; } figure svg { display: block; width: 100%; max-width: 660px; overflow: visible; }
.definitions { position: absolute; width: 0; height: 0; }
text { fill: var(--soft); font-size: 11px; }
.cells { fill: none; stroke: var(--shade); shape-rendering: crispEdges; }
.bar { fill: var(--shade); shape-rendering: crispEdges; }
.cells.unjudged { stroke: url(#hatch); } .bar.unjudged { fill: url(#hatch); }
.hatch { stroke: var(--soft); } .spot { fill: transparent; }
.rule { fill: none; stroke: var(--rule); } .limit, .ring { fill: none; stroke: var(--ink); }
.ring { stroke-width: 1.5; pointer-events: all; } .dot { fill: var(--shade); stroke: var(--ink); }
.exact { --shade: var(--exact); } .special { --shade: var(--special); } .not-finite { --shade: var(--ink); }
.in1 { --shade: var(--p1); } .in2 { --shade: var(--p2); } .in3 { --shade: var(--p3); }
.in4 { --shade: var(--p4); } .in5 { --shade: var(--p5); }
.out1 { --shade: var(--f1); } .out2 { --shade: var(--f2); } .out3 { --shade: var(--f3); }
.typical { --p1: var(--t1); --p2: var(--t2); --p3: var(--t3); --p4: var(--t4); --p5: var(--t5);
  --f1: var(--s1); --f2: var(--s2); --f3: var(--s3); }
.legend { columns: 2 200px; column-gap: 24px; list-style: none; padding: 0; }
.legend + figure { margin: 16px 0 0; }
.legend li { display: flex; gap: 8px; align-items: center; break-inside: avoid; }
.legend b { margin-left: auto; white-space: nowrap; font-variant-numeric: tabular-nums; }
.legend i { flex: none; width: 13px; height: 13px; border: 1px solid var(--rule); background: var(--shade); }
.legend i.unjudged { background: repeating-linear-gradient(135deg, var(--soft) 0 1px, transparent 1px 4px); }
.legend svg { flex: none; width: 30px; height: 14px; } .legend.lines { columns: auto; }
.series0 { --shade: var(--c0); } .series1 { --shade: var(--c1); } .series2 { --shade: var(--c2); }
.series3 { --shade: var(--c3); } .series4 { --shade: var(--c4); } .series5 { --shade: var(--c5); }
.line { fill: none; stroke: var(--shade); stroke-width: 1.3; }
.point { fill: none; stroke: var(--shade); stroke-width: 1.4; pointer-events: all; }
.scale { fill: none; stroke: var(--soft); stroke-dasharray: 1 3; }
.typical .line { stroke-dasharray: 5 3; }
.wide { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { text-align: right; padding: 4px 8px; white-space: nowrap; }
td { border-top: 1px solid var(--rule); }
th:first-child, td:first-child { text-align: left; white-space: normal; min-width: 12em; }
.statistical { border-left: 1px dashed var(--soft); }
.bad { color: var(--fail); font-weight: 700; } .statistical.bad { color: var(--suspect); }
)";

}  // namespace

std::string page(std::string_view title, const Markup& body) {
  return markup(R"html(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}</title>
<style>{}</style>
</head>
<body>
<svg class="definitions" aria-hidden="true"><pattern id="hatch" width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><path class="hatch" d="M2.5 0v5"/></pattern></svg>
<main>
{}</main>
</body>
</html>
)html",
                {title, markup(style_sheet), body})
      .html();
}

Markup fact_list(const std::vector<Caption::Fact>& facts) {
  Markup rows;
  for (const Caption::Fact& fact : facts) {
    rows.add("<dt>{}</dt><dd>{}</dd>\n", {fact.label, fact.text});
  }
  return markup("<dl>\n{}</dl>\n", {rows});
}

Markup card(Basis basis, const Markup& content, bool undecided_branch) {
  constexpr Pattern box =
      "<div class=\"card {}\">\n<h3>{} <span class=\"tag\">{}</span></h3>\n{}</div>\n";
  if (basis == Basis::statistics) {
    return markup(box, {"typical", "Typical band", "statistical", content});
  }
  if (undecided_branch) {
    return markup(box, {"unproven", "Bound on the reference's path", "no proof", content});
  }
  return markup(box, {"proven", "Proven bound", "proof", content});
}

Markup figure(double height, std::string_view description, const Markup& drawing,
              std::string_view caption) {
  return markup(
      "<figure><svg viewBox=\"0 0 {} {}\" role=\"img\" aria-label=\"{}\">\n{}</svg>\n"
      "<figcaption>{}</figcaption></figure>\n",
      {figure_width, height, description, drawing, caption});
}

Markup label(double x, double y, Anchor anchor, std::string_view text) {
  constexpr std::array<std::string_view, 3> anchors{"start", "middle", "end"};
  return markup("<text x=\"{}\" y=\"{}\" text-anchor=\"{}\">{}</text>\n",
                {x, y + 4, anchors[static_cast<std::size_t>(anchor)], text});
}

}  // namespace errbound::detail::html
