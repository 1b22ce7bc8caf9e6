#include "isacheck/run/explain/fault_reporter.hpp"

#include <sys/wait.h>

#include <algorithm>

#include "analysis/decoding.hpp"

namespace isakit::run {
namespace {

// The JVM's handler unblocks the signal, and a probe's old frame may lie in stack that nothing has
// written since. Only unwinding tells the two apart.
bool is_on_call_stack(Scene& scene, const Registers& now, const Registers& interrupted) {
  const Frame place = scene.frame_at(interrupted.pc, false);
  const std::vector<Frame> frames = backtrace(scene, now);
  return std::any_of(frames.begin(), frames.end(), [&](const Frame& frame) {
    return frame.file == place.file && frame.address == place.address;
  });
}

}  // namespace

std::optional<Diagnosis> FaultReporter::diagnose_at(Scene& scene,
                                                    const Registers& registers) const {
  // A program for an emulator may start one for the host.
  const CpuFeatures cpu = registers.arch == cpu_.arch ? cpu_ : host_cpu();
  return diagnose(registers.arch, scene.code_at(registers.pc), cpu,
                  registers.arch == cpu_.arch ? provided_ : cpu.usable);
}

bool FaultReporter::report(Scene& scene, const Registers& registers, const Diagnosis& diagnosis,
                           bool was_handled) {
  const Tracee& tracee = scene.tracee();
  explained_.insert(tracee.process());
  Finding finding;
  static_cast<Diagnosis&>(finding) = diagnosis;
  finding.arch = registers.arch;
  finding.process = tracee.process();
  finding.program = proc_link(tracee.thread(), "exe");
  if (engine_.emulates(tracee)) {
    const std::vector<std::string> words = proc_words(tracee.thread(), "cmdline");
    const auto options_end = std::find(words.begin(), words.end(), "--");
    if (words.end() - options_end > 1) finding.program = options_end[1];
  }
  finding.backtrace = backtrace(scene, registers);
  const Frame& place = finding.backtrace.front();
  finding.instruction = instruction_text(finding.arch, scene.code_at(registers.pc), place.address);
  finding.owner = owner_of(place.file);
  finding.overrides = overrides_for(place.file, proc_words(tracee.thread(), "environ"));
  finding.was_handled = was_handled;
  return listener_(finding);
}

bool FaultReporter::on_illegal_signal(Tracee& tracee, const siginfo_t& info) {
  const bool is_fault = info.si_code > 0;
  if (!is_fault || engine_.emulates(tracee)) return false;
  const std::optional<Registers> registers = engine_.program_registers(tracee);
  if (!registers) return false;
  Scene scene(tracee);
  const Diagnosis diagnosis = diagnose_at(scene, *registers).value_or(Diagnosis{Fault::unknown});
  const bool is_caught = (thread_state(tracee.thread()).caught & signal_bit(SIGILL)) != 0;
  if (is_caught && !diagnosis.is_silent) return false;
  return explained_.count(tracee.process()) == 0 && report(scene, *registers, diagnosis, false);
}

// A probe's handler returns or jumps away. One that only reports a crash, as Go's, Java's and
// Python's faulthandler do, is still on the stack when the process ends.
bool FaultReporter::on_failure(Tracee& tracee, int status) {
  const bool is_by_sigill = WIFSIGNALED(status) && WTERMSIG(status) == SIGILL;
  const bool may_be_in_handler = (tracee.blocked_signals() & signal_bit(SIGILL)) != 0;
  const bool catches_it = (thread_state(tracee.thread()).caught & signal_bit(SIGILL)) != 0;
  if (explained_.count(tracee.process()) != 0 || !(is_by_sigill || may_be_in_handler || catches_it))
    return false;
  const std::optional<Registers> now = engine_.program_registers(tracee);
  if (!now) return false;
  Scene scene(tracee);
  // An emulator dies of a signal that it sends to itself, so the fault shows only here.
  if (is_by_sigill && engine_.emulates(tracee)) {
    if (const auto diagnosis = diagnose_at(scene, *now)) {
      return report(scene, *now, *diagnosis, false);
    }
  }
  for (const Registers& before : scene.interrupted_by_signals(*now)) {
    const std::optional<Diagnosis> diagnosis = diagnose_at(scene, before);
    // Any other signal may have come at an instruction that merely could have been illegal.
    if (!diagnosis || (!is_by_sigill && diagnosis->fault >= Fault::not_requested)) continue;
    if (is_by_sigill || may_be_in_handler || is_on_call_stack(scene, *now, before))
      return report(scene, before, *diagnosis, true);
  }
  return false;
}

}  // namespace isakit::run
