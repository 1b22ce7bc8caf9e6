#include <algorithm>
#include <array>

#include "isacheck/cpu/dialect.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace isakit {

std::string cpuinfo_text(const Cpu& cpu) {
  // Programs count cores and size their work by these, which must stay true.
  constexpr std::array<std::string_view, 14> of_the_machine = {
      "processor", "cpu MHz",      "cache size",      "physical id",    "siblings",
      "core id",   "cpu cores",    "apicid",          "initial apicid", "bogomips",
      "BogoMIPS",  "clflush size", "cache_alignment", "address sizes"};
  const std::string identity = dialect_of(cpu.features.arch).cpuinfo_lines(cpu);
  const std::string real = read_file("/proc/cpuinfo");
  std::string text;
  for (const std::string_view line : split(real, '\n')) {
    const std::string_view key = trim(line.substr(0, line.find(':')));
    if (std::count(of_the_machine.begin(), of_the_machine.end(), key) == 0) continue;
    if (key == "processor" && !text.empty()) text += "\n";
    text.append(line).append("\n").append(key == "processor" ? identity : "");
  }
  return text + "\n";
}

}  // namespace isakit
