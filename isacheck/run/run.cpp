#include "isacheck/run/run.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "formats/elf/file.hpp"
#include "isacheck/run/engines/qemu_engine.hpp"
#include "isacheck/run/explain/explanation.hpp"
#include "isacheck/run/explain/fault_reporter.hpp"
#include "isacheck/run/trace/launch.hpp"
#include "support/files.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace isakit::run {
namespace {

constexpr int exit_illegal_instruction = 128 + SIGILL;

bool is_standard_output(const std::optional<std::string>& path) {
  return path == "-" || path == "/dev/stdout";
}

void refuse_unwritable(const std::filesystem::path& file) {
  std::error_code absent;
  const bool is_folder = std::filesystem::is_directory(file, absent);
  const std::filesystem::path place = std::filesystem::exists(file, absent)
                                          ? file
                                          : std::filesystem::absolute(file, absent).parent_path();
  if (is_folder || access(place.c_str(), W_OK) != 0) {
    throw Error(fmt::format("--json {}: it cannot be written: {}.", quoted(file.native()),
                            std::strerror(is_folder ? EISDIR : errno)));
  }
}

struct ProgramFacts {
  std::optional<Arch> arch;
  bool checks_leaks = false;
};

ProgramFacts facts_of(const std::string& program) {
  try {
    const MappedFile file(program);
    if (!is_elf(file.bytes())) return {host_arch};
    const ElfFile elf(file.bytes());
    const ElfSection* table = elf.find_section(".dynstr");
    const std::string_view names = table != nullptr ? elf.contents(*table) : "";
    return {elf.arch(), contains(names, "__asan_init") || contains(names, "__lsan_") ||
                            contains(names, "liblsan.so")};
  } catch (const Error&) {
    return {};  // exec will tell
  }
}

// It traces its own process at the exit, and fails the program if another tracer is there first.
void turn_leak_sanitizer_off() {
  const std::string given = path_in_variable("LSAN_OPTIONS");
  set_variable("LSAN_OPTIONS", given + (given.empty() ? "" : ":") + "detect_leaks=0");
}

void refuse_other_architecture(const std::string& program, std::optional<Arch> arch,
                               const Cpu& cpu) {
  if (!arch || arch == cpu.features.arch) return;
  const std::string& name = levels_of(*arch).front().name;
  throw Error(fmt::format(
      "cannot run {} as {}: it is an {} program, and that is an {} CPU. Name a CPU of its "
      "architecture, as in --cpu {}.",
      quoted(program), quoted(cpu.name), name, levels_of(cpu.features.arch).front().name, name));
}

std::unique_ptr<Engine> set_up_engine(const RunCommand& command, const Cpu& cpu, Choice& choice) {
  if (!command.cpu) {
    choice.features = cpu.features.usable;
    return std::make_unique<Engine>();
  }
  Means means{host_cpu(), target_of(host_arch).has_cpuid_faulting(), std::nullopt};
  const std::optional<QemuModel> model =
      ptrace_will_do(cpu, command.engine, means) ? std::nullopt : find_qemu_model(cpu);
  if (model) means.qemu = model->features;
  choice = choose_engine(cpu, command.engine, means);
  Cpu emulated = target_of(cpu.features.arch).identified(cpu);
  emulated.features.usable = choice.features;
  if (choice.engine == EngineKind::qemu) return make_qemu_engine(emulated, *model);
  return target_of(host_arch).ptrace_engine(emulated);
}

/// Gives the signal that the program died of, unless that is for isacheck to explain.
int run_to_end(const RunCommand& command, Outcome& outcome) {
  const ProgramFacts program = facts_of(program_file(command.program.front()));
  refuse_other_architecture(command.program.front(), program.arch, outcome.cpu);
  if (program.checks_leaks) turn_leak_sanitizer_off();
  const std::unique_ptr<Engine> engine = set_up_engine(command, outcome.cpu, outcome.choice);
  if (command.cpu && !command.quiet) say(announcement(outcome.cpu, outcome.choice));

  const auto tell = [&](const Finding& finding) {
    say(explanation(finding, outcome.cpu, outcome.choice.engine));
    outcome.findings.push_back(finding);
    const bool cpu_lacks_it = finding.fault == Fault::missing || finding.fault == Fault::disabled;
    return finding.is_silent || (command.cpu && cpu_lacks_it && !command.keep_going);
  };
  CpuFeatures features = outcome.cpu.features;
  features.usable = features.likely();
  features.present |= features.usable;
  FaultReporter reporter(*engine, features, outcome.choice.features, tell);
  const Ending ending =
      trace(command.program, *engine, reporter, is_standard_output(command.json_file));

  outcome.notes = engine->gaps();
  if (program.checks_leaks) {
    outcome.notes.emplace_back("LeakSanitizer was turned off, since it cannot work under ptrace.");
  }
  if (!ending.leftovers.empty()) {
    outcome.notes.push_back(fmt::format("Killed what the program left running: {}.",
                                        printable(join(ending.leftovers, ", "))));
  }
  const int signal = ending.was_stopped           ? SIGILL
                     : WIFSIGNALED(ending.status) ? WTERMSIG(ending.status)
                                                  : 0;
  const auto is_of_program = [&](const Finding& each) { return each.process == ending.process; };
  if (signal == SIGILL && !ending.was_stopped &&
      std::none_of(outcome.findings.begin(), outcome.findings.end(), is_of_program)) {
    Finding sent;
    sent.process = ending.process;
    sent.program = command.program.front();
    tell(sent);
  }
  outcome.exit_status = signal != 0 ? 128 + signal : WEXITSTATUS(ending.status);
  return outcome.exit_status == exit_illegal_instruction ? 0 : signal;
}

}  // namespace

int run_program(const RunCommand& command) {
  Outcome outcome;
  outcome.command = command.program;
  outcome.cpu = command.cpu ? find_cpu(*command.cpu) : this_machine();
  if (command.json_file && !is_standard_output(command.json_file)) {
    refuse_unwritable(*command.json_file);
  }
  int signal = 0;
  try {
    signal = run_to_end(command, outcome);
    for (const std::string& note : outcome.notes) {
      if (!command.quiet) say("isacheck: " + note + "\n");
    }
  } catch (const LaunchError& error) {
    say(fmt::format("isacheck: {}\n", error.what()));
    outcome.notes.emplace_back(error.what());
    outcome.exit_status = error.status();
  }
  if (is_standard_output(command.json_file)) {
    fmt::print("{}", outcome_json(outcome));
    std::fflush(stdout);
  } else if (command.json_file) {
    replace_file(*command.json_file, outcome_json(outcome));
  }
  if (signal != 0) die_by(signal);
  return outcome.exit_status;
}

}  // namespace isakit::run
