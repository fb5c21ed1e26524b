// The main function of every test program. It reports in the Test Anything Protocol, so that each
// case is counted. A skipped case gives its reason as its description.

#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <iostream>

namespace {

class TapListener : public doctest::IReporter {
 public:
  explicit TapListener(const doctest::ContextOptions&) {}

  void test_case_start(const doctest::TestCaseData& test) override { name_ = test.m_name; }
  void test_case_end(const doctest::CurrentTestCaseStats& stats) override {
    std::cout << (stats.testCaseSuccess ? "ok " : "not ok ") << ++count_ << ' ' << name_
              << std::endl;
  }
  void test_case_skipped(const doctest::TestCaseData& test) override {
    if (!test.m_skip) return;  // A filter left it out.
    std::cout << "ok " << ++count_ << ' ' << test.m_name << " # SKIP "
              << (test.m_description != nullptr ? test.m_description : "") << '\n';
  }
  void test_run_end(const doctest::TestRunStats&) override { std::cout << "1.." << count_ << '\n'; }

  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void test_case_exception(const doctest::TestCaseException&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData&) override {}
  void log_message(const doctest::MessageData&) override {}

 private:
  const char* name_ = "";
  int count_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  doctest::registerReporter<TapListener>("tap", 0, false);
  doctest::Context context(argc, argv);
  context.setCout(&std::cerr);
  return context.run();
}
