#include "dispatch/cli/run_as.hpp"

#include <isakit/detail/explain.h>

#include "isa/architecture.hpp"
#include "support/process.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace isakit {

int run_as(const Isa& isa, const Words& command) {
  constexpr int skipped = 77;  // as Automake and Meson read it
  const CpuFeatures cpu = host_cpu();
  // For another architecture the command is an emulator, whose CPU is not ours to know.
  if (cpu.arch == isa.arch && !includes(cpu.usable, isa.features)) {
    say("isacc: skipped: this CPU cannot run " + isa.name + ". It lacks " +
        join(feature_names(isa.arch, isa.features & ~cpu.usable), ", ") + ".\n");
    return skipped;
  }
  set_variable(ISAKIT_CAP_VARIABLE, isa.name);
  return run_attached(command);
}

}  // namespace isakit
