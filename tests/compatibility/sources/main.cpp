// An ordinary caller of both parts. Its argument is the level that the new part should select.
#include <algorithm>

#include "parts.hpp"

static void check_part(const Report& report, int level, int ticket) {
  CHECK_EQ(report.level, level);
  CHECK_EQ(report.level_at_start_up, level);
  CHECK_EQ(report.inline_level, level);
  CHECK_EQ(report.ticket, ticket);
  CHECK_EQ(std::count(report.numbers.begin(), report.numbers.end(), level), 100);
}

// Any part's copy may be the one kept, but it must suit this CPU.
static bool is_safe(int level) { return level >= 1 && level <= expected_level(); }

int main(int, char** argv) {
  const Report old_report = old_part::report(), new_report = new_part::report();
  check_part(old_report, expected_level(), 1);
  check_part(new_report, atoi(argv[1]), 2);
  // The function follows the ISA, so today's part keeps it to itself.
  CHECK(old_report.address == addressed_level);
  CHECK_EQ(new_report.address(), atoi(argv[1]));
  CHECK_EQ(next_ticket(), 3);
  CHECK_EQ(initialisations, 1);
  CHECK(is_safe(inline_level()));
  CHECK(is_safe(addressed_level()));
  CHECK(is_safe(old_part::level_caught_from(new_part::throw_shape)));
  CHECK(is_safe(new_part::level_caught_from(old_part::throw_shape)));
}
