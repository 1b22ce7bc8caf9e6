// Runs a program under ptrace, with all its threads and descendants, until none is left.
#pragma once

#include <chrono>
#include <map>

#include "isacheck/run/trace/engine.hpp"

namespace isakit::run {

/// What looks for illegal instructions, or takes samples. True means that the whole run is to stop.
class Observer {
 public:
  virtual ~Observer() = default;

  /// The thread is about to get SIGILL.
  virtual bool on_illegal_signal(Tracee& tracee, const siginfo_t& info) = 0;

  /// The thread is ending with a wait status other than 0. Its memory is still there.
  virtual bool on_failure(Tracee& tracee, int status) = 0;

  virtual void on_process_end(pid_t process) = 0;

  /// How often on_tick() is called; 0 for never.
  virtual std::chrono::microseconds tick() const { return {}; }

  /// `processes` has each thread's, or 0 for one that has yet to start.
  virtual void on_tick(const std::map<pid_t, pid_t>& /*processes*/) {}

  /// The thread has stopped for PTRACE_INTERRUPT.
  virtual void on_interrupt(Tracee& /*tracee*/) {}

  /// As long as this holds, the thread stops at both ends of each system call.
  virtual bool awaits_call(pid_t /*thread*/) const { return false; }
  virtual void on_awaited_call(Tracee& /*tracee*/) {}
};

struct Ending {
  pid_t process = 0;                   ///< the first one
  int status = 0;                      ///< its wait status
  bool was_stopped = false;            ///< by the observer
  bool was_told_to_end = false;        ///< isacheck was, by a signal that the program got too
  std::vector<std::string> leftovers;  ///< the processes that outlived it and were killed
};

/// Throws Error, or LaunchError if the program cannot be executed. Signals stay blocked afterwards.
Ending trace(const std::vector<std::string>& program, Engine& engine, Observer& observer,
             bool keeps_output_open);

}  // namespace isakit::run
