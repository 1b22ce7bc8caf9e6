// Runs a program under ptrace, with all its threads and descendants, until none is left.
#pragma once

#include "isacheck/run/trace/engine.hpp"

namespace isakit::run {

/// What looks for illegal instructions. Each gives true if the whole run is to stop there.
class Observer {
 public:
  virtual ~Observer() = default;

  /// The thread is about to get SIGILL.
  virtual bool on_illegal_signal(Tracee& tracee, const siginfo_t& info) = 0;

  /// The thread is ending with a wait status other than 0. Its memory is still there.
  virtual bool on_failure(Tracee& tracee, int status) = 0;

  virtual void on_process_end(pid_t process) = 0;
};

struct Ending {
  pid_t process = 0;                   ///< the first one
  int status = 0;                      ///< its wait status
  bool was_stopped = false;            ///< by the observer
  std::vector<std::string> leftovers;  ///< the processes that outlived it and were killed
};

/// Throws Error, or LaunchError if the program cannot be executed. Signals stay blocked afterwards.
Ending trace(const std::vector<std::string>& program, Engine& engine, Observer& observer,
             bool keeps_output_open);

}  // namespace isakit::run
