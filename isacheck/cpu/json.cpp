#include <nlohmann/json.hpp>

#include "isacheck/cpu/cpu.hpp"
#include "support/text.hpp"

namespace isakit {

nlohmann::ordered_json cpu_json(const Cpu& cpu) {
  return {{"name", printable(cpu.name)},
          {"level", cpu.level().name},
          {"features", feature_names(cpu.features.arch, cpu.features.usable)}};
}

std::string cpu_report_json(const Cpu& cpu) {
  return nlohmann::ordered_json{{"schema", 1}, {"cpu", cpu_json(cpu)}}.dump(2) + "\n";
}

}  // namespace isakit
