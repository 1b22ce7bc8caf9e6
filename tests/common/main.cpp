#define CATCH_CONFIG_RUNNER
#include <iostream>
#include <map>

#include "tests/common/catch.hpp"

namespace {

#if ISAKIT_CATCH_MAJOR >= 3
using Listener = Catch::EventListenerBase;
#else
using Listener = Catch::TestEventListenerBase;
#endif

std::string outcome_unless_failed;
std::map<std::string, int> cases_by_outcome;

struct Tally : Listener {
  using Listener::Listener;

  void testCaseStarting(const Catch::TestCaseInfo&) override { outcome_unless_failed = "passed"; }
  void testCaseEnded(const Catch::TestCaseStats& stats) override {
    ++cases_by_outcome[stats.totals.testCases.failed != 0 ? "failed" : outcome_unless_failed];
  }
};

}  // namespace

CATCH_REGISTER_LISTENER(Tally)

void isakit::skip_case(const std::string& reason) { outcome_unless_failed = "skipped: " + reason; }

int main(int argc, char** argv) {
  const int status = Catch::Session().run(argc, argv);
  // The lines that ci/summary adds up.
  for (const auto& [outcome, count] : cases_by_outcome) {
    std::cout << "cases: " << count << ' ' << outcome << '\n';
  }
  return status;
}
