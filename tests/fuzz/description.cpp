#include "isacheck/cpu/description.hpp"

#include "tests/fuzz/entry.hpp"

void isakit::try_input(std::string_view bytes) {
  const Cpu cpu = parse_description(bytes);
  cpu_report(cpu);
  cpu_report_json(cpu);
}
