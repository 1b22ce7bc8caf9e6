// How a traced program is made to see a CPU. The base class leaves the program as it is.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isacheck/run/trace/tracee.hpp"

namespace isakit::run {

/// Each on_*() is called with the thread stopped, and leaves it stopped.
class Engine {
 public:
  virtual ~Engine() = default;

  /// What is executed to start `program`.
  virtual std::vector<std::string> first_command(const std::vector<std::string>& program) {
    return program;
  }

  /// Runs in the new process before its first exec. Gives 0 or an errno value.
  virtual int prepare_process() const { return 0; }

  virtual void on_new_process(Tracee&) {}
  virtual void on_exec(Tracee&) {}
  /// At the start of a call that prepare_process() has asked seccomp for.
  virtual void on_system_call(Tracee&) {}
  /// Gives the signal to deliver, or 0 for one that the engine itself has caused.
  virtual int on_signal(Tracee&, const siginfo_t& info) { return info.si_signo; }
  virtual void on_process_end(pid_t) {}

  /// Whether the thread's own registers are an emulator's rather than the program's.
  virtual bool emulates(const Tracee&) const { return false; }

  /// Nothing for a thread that runs no code of the program.
  virtual std::optional<Registers> program_registers(Tracee& tracee) const {
    return tracee.has_host_registers() ? std::optional(portable(tracee.registers())) : std::nullopt;
  }

  /// Sentences on parts of this run that escaped the engine.
  const std::vector<std::string>& gaps() const { return gaps_; }

 protected:
  void note_gap(const std::string& sentence) {
    if (std::find(gaps_.begin(), gaps_.end(), sentence) == gaps_.end()) gaps_.push_back(sentence);
  }

 private:
  std::vector<std::string> gaps_;
};

}  // namespace isakit::run
