#include <algorithm>
#include <array>
#include <cmath>

#include <errbound/io/html_report.hpp>
#include <errbound/verify/match.hpp>

#include "io/atomic_write.hpp"
#include "io/html/figures.hpp"

namespace errbound {
namespace detail::html {
namespace {

class ReportPage {
 public:
  ReportPage(const Tolerance& tolerance, std::span<const Result> results, const Report& report)
      : report_(report), undecided_branch_(tolerance.undecided_branch) {
    const std::vector<const Output*> outputs = match(tolerance, results);
    std::size_t count = 0;
    std::size_t violations = 0;
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (results[i].size() == 0) continue;
      violations += surveys_.emplace_back(*outputs[i], results[i]).proven.bad;
      count += results[i].size();
    }
    if (count != report.count || violations != report.violations) {
      throw Error("the report is not that of these results against this tolerance");
    }
    std::ranges::stable_sort(surveys_, &Finding::is_worse_than, &Survey::worst);
  }

  std::string write(const Caption& caption) const {
    Markup body = header(caption);
    body.add("<div class=\"pair\">\n{}{}</div>\n", {proven_summary(), typical_summary()});
    body += outputs();
    body += worst_elements();
    const std::string verdict(name(report_.verdict));
    return page(verdict + ": " + (caption.title.empty() ? "errbound" : caption.title), body);
  }

 private:
  /// It keeps the page small.
  static constexpr std::size_t most_drawn = 8;

  std::string_view meaning() const {
    if (report_.verdict == Verdict::pass) {
      return report_.basis == Basis::proof
                 ? "The result is consistent with rounding."
                 : "The result is consistent with typical rounding. That rests on statistics.";
    }
    if (report_.verdict == Verdict::fail) {
      return "This is not rounding: no execution that the declared arithmetic allows gives it.";
    }
    if (report_.verdict == Verdict::suspect && !undecided_branch_) {
      return "Rounding could give this result, but typically does far less. That is evidence of a "
             "bug, not proof.";
    }
    return undecided_branch_ ? "Allowed executions could take different branches, so nothing on "
                               "this page is proven."
                             : "The result may be right or wrong. The notes say why that is open.";
  }

  Markup header(const Caption& caption) const {
    std::vector<Caption::Fact> facts;
    for (const std::string& cause : report_.causes) facts.push_back({"cause", cause});
    for (const std::string& note : report_.notes) facts.push_back({"note", note});
    facts.push_back({"arithmetic", report_.arithmetic});
    facts.insert(facts.end(), caption.facts.begin(), caption.facts.end());
    constexpr std::array<std::string_view, 5> symbols{"✓", "✗", "", "!", "?"};
    const std::string_view symbol = symbols[static_cast<std::size_t>(report_.verdict)];
    const std::string_view verdict = name(report_.verdict);
    return markup(
        "<header class=\"{}\">\n<p class=\"subject\">{}</p>\n"
        "<h1><span class=\"verdict\">{} {}</span> {}</h1>\n<p>{}</p>\n{}</header>\n",
        {verdict, caption.title, symbol, verdict, headline(report_), meaning(), fact_list(facts)});
  }

  std::string width_text(double half_width) const {
    if (!std::isfinite(half_width)) return report_.count > 1 ? "infinite for some" : "infinite";
    return (report_.count > 1 ? "up to " : "") + number_text(half_width, 3);
  }

  std::string of_all(std::size_t count) const {
    return std::to_string(count) + " of " + count_text(report_.count, "element");
  }

  std::string power_text(double error) const {
    if (!std::isfinite(error)) return "no finite error is sure to be caught";
    if (error == 0) return "catches any error: the result must be exact";
    std::string text = "catches errors above " + number_text(error, 3);
    if (report_.power.rms != 0) {
      text += " (" + number_text(100 * error / report_.power.rms, 3) + "% of the RMS)";
    }
    return report_.count > 1 ? text + " in 90% of the inexact elements" : text;
  }

  static std::string use_text(const Element& element) {
    return element_text(element.output, element.shape, element.index) + " " +
           (std::isfinite(element.got) ? describe_use(element.used)
                                       : "is " + number_text(element.got));
  }

  Markup proven_summary() const {
    std::vector<Caption::Fact> facts{{"outside", of_all(report_.violations)},
                                     {"tolerance", width_text(report_.max_tolerance)}};
    if (report_.worst) facts.push_back({"worst", use_text(*report_.worst)});
    facts.push_back({"power", power_text(report_.power.proven_error)});
    return card(Basis::proof, fact_list(facts), undecided_branch_);
  }

  Markup typical_summary() const {
    if (!report_.typical) {
      return card(Basis::statistics, markup("<p>No element has one. The verdict rests on the bound "
                                            "alone.</p>\n"));
    }
    const Typicality& typical = *report_.typical;
    std::vector<Caption::Fact> facts{{"beyond", of_all(typical.beyond)},
                                     {"tolerance", width_text(typical.max_tolerance)},
                                     {"worst", use_text(typical.worst)}};
    if (report_.power.error < report_.power.proven_error) {
      facts.push_back({"power", power_text(report_.power.error)});
    }
    if (report_.count > 1) {
      facts.push_back({"as a whole", "the RMS error " + describe_use(typical.whole_used)});
    }
    return card(Basis::statistics, fact_list(facts));
  }

  Markup pictures(const Survey& survey, const Tally& tally) const {
    const bool is_one = survey.output->size() == 1;
    const auto map = survey.layout.is_vector() ? bar_map : grid_map;
    Markup content = is_one ? ruler(survey, tally) : map(survey, tally);
    content += legend(tally);
    if (!is_one) content += histogram(tally);
    return card(tally.basis, content, undecided_branch_);
  }

  Markup outputs() const {
    Markup sections;
    for (std::size_t i = 0; i < std::min(surveys_.size(), most_drawn); ++i) {
      const Survey& survey = surveys_[i];
      const Output& output = *survey.output;
      sections.add("<h2>{} <small>{}, {}</small></h2>\n<div class=\"pair\">\n{}{}</div>\n",
                   {output.name, detail::describe(output.shape), name(output.format),
                    pictures(survey, survey.proven),
                    output.typical.empty() ? Markup() : pictures(survey, survey.typical)});
    }
    Markup others;
    for (std::size_t i = most_drawn; i < surveys_.size(); ++i) {
      const Survey& survey = surveys_[i];
      others.add(
          "<tr><td>{}</td><td>{}</td><td>{}</td><td class=\"statistical\">{}</td></tr>\n",
          {survey.output->name, survey.output->size(), survey.proven.bad, survey.typical.bad});
    }
    if (others.empty()) return sections;
    return sections.add(
        "<h2>Other outputs</h2>\n<div class=\"card wide\"><table>\n<tr><th>output</th>"
        "<th>elements</th><th>outside the bound</th>"
        "<th class=\"statistical\">beyond the band (statistical)</th></tr>\n{}</table></div>\n",
        {others});
  }

  Markup worst_elements() const {
    std::vector<Finding> worst;
    for (const Survey& survey : surveys_) {
      for (const Finding& finding : survey.findings) offer(worst, finding);
    }
    Markup rows;
    for (const Finding& finding : worst) rows += row(finding);
    return markup(
        "<h2>The worst elements</h2>\n<div class=\"card wide\"><table>\n<tr><th>element</th>"
        "<th>result</th><th>reference</th><th>error</th><th>tolerance</th><th>over bound</th>"
        "<th class=\"statistical\">over band (statistical)</th></tr>\n{}</table></div>\n",
        {rows});
  }

  static Markup row(const Finding& finding) {
    const Output& output = *finding.output;
    const Bound& bound = output[finding.index];
    const int digits = output.format == Format::f64 ? 0 : 9;
    const double error = distance(Bits(finding.got), Bits(bound.reference)).value();
    return markup(
        "<tr><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td title=\"allowed: {}\">{}</td>"
        "<td class=\"{}\">{}</td><td class=\"statistical {}\">{}</td></tr>\n",
        {element_text(output.name, output.shape, finding.index), number_text(finding.got, digits),
         number_text(bound.reference, digits), number_text(error, 3), detail::describe(bound),
         number_text(reach_of(bound).value(), 3), finding.proven.is_bad() ? "bad" : "",
         describe(Basis::proof, finding.proven), finding.typical.is_bad() ? "bad" : "",
         describe(Basis::statistics, finding.typical)});
  }

  const Report& report_;
  bool undecided_branch_;
  std::vector<Survey> surveys_;  ///< The worst first.
};

}  // namespace
}  // namespace detail::html

std::string to_html(const Tolerance& tolerance, std::span<const Result> results,
                    const Report& report, const Caption& caption) {
  const detail::DefaultEnvironment environment;
  return detail::html::ReportPage(tolerance, results, report).write(caption);
}

void write_html(const std::filesystem::path& path, const Tolerance& tolerance,
                std::span<const Result> results, const Report& report, const Caption& caption) {
  detail::write_atomically(path, to_html(tolerance, results, report, caption));
}

}  // namespace errbound
