#include <fmt/format.h>

#include <cstdio>
#include <exception>

#include "isacheck/command_line.hpp"
#include "isacheck/cpu/cpu.hpp"
#include "isacheck/report/check.hpp"
#include "isacheck/run/run.hpp"
#include "isacheck/tune/tune.hpp"
#include "support/error.hpp"

namespace isakit {
namespace {

int perform(const PrintCommand& command) {
  fmt::print("{}", command.text);
  return 0;
}

int perform(const CheckCommand& command) {
  const Cpu cpu = command.cpu ? find_cpu(*command.cpu) : this_machine();
  if (!command.paths.empty()) return check_files(command, cpu);
  return perform(PrintCommand{command.json ? cpu_report_json(cpu) : cpu_report(cpu)});
}

int perform(const RunCommand& command) { return run::run_program(command); }

int perform(const TuneCommand& command) { return tune::tune_program(command); }

}  // namespace
}  // namespace isakit

int main(int argc, char** argv) {
  try {
    const int status = std::visit([](const auto& command) { return isakit::perform(command); },
                                  isakit::parse_command_line({argv + 1, argv + argc}));
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw isakit::Error(
          "cannot write the report to standard output. Check the disk or the pipe.");
    return status;
  } catch (const std::exception& error) {
    fmt::print(stderr, "isacheck: {}\n", error.what());
    return isakit::exit_wrong_call;
  }
}
