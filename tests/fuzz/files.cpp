// Any file, from its bytes to the reports. Its seeds decide which reader a run exercises.
#include <cstdlib>

#include "analysis/verdicts.hpp"
#include "isacheck/report/report.hpp"
#include "tests/fuzz/entry.hpp"

void isakit::try_input(std::string_view bytes) try {
  const Inventory inventory = scan_bytes("/nowhere/input", bytes);
  const Item& last = inventory.items.back();
  const Cpu cpu = cpu_of(levels_of(last.module ? last.module->arch : Arch::x86_64).front());
  const std::vector<FileReport> files = Auditor(inventory).audit_with_lowest(cpu.features);
  files_report(cpu, files, {});
  files_report_json(cpu, files, {});
} catch (const Error&) {
  std::abort();  // a bad file gets a line in the report, or it would stop its folder's
}
