// A CPUID that faults raises SIGSEGV by force: if the thread has that signal blocked, the kernel
// unblocks it and resets the process's handler before the tracer hears of it. Thread pools often
// block every signal, so this class puts both back.
//
// The lost handler is the only sign that the signal was blocked. So where a program has none, a
// stand-in takes its place. The program never sees it, and it never runs.
#pragma once

#include <map>

#include "isacheck/run/trace/tracee.hpp"

namespace isakit::run {

class SegvKeeper {
 public:
  /// For a new process or program, stopped where it can make a system call.
  void adopt(Tracee& tracee);
  void forget(pid_t process) { processes_.erase(process); }

  /// Takes the thread through its rt_sigaction(SIGSEGV, action, old_action).
  void follow_sigaction(Tracee& tracee, std::uint64_t action, std::uint64_t old_action);

  void undo_forced_signal(Tracee& tracee, const ThreadState& state);

  /// For a SIGSEGV that is the program's own. Gives the signal to resume with.
  int let_through(Tracee& tracee);

 private:
  struct Process {
    std::uint64_t handler = 0;
    bool has_been_reset = false;
  };

  std::map<pid_t, Process> processes_;
};

}  // namespace isakit::run
