// Passes on the signals that isacheck gets, so that it behaves as the program itself would.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <map>
#include <optional>

namespace isakit::run {

class Relay {
 public:
  using Clock = std::chrono::steady_clock;

  /// Blocks every signal, for the rest of the process's life.
  Relay();

  /// For the new process: the signal state that isacheck was started with.
  void restore_inherited() const;

  /// Sleeps until a child has news, a signal comes, or the deadline passes. Gives that signal,
  /// or 0.
  int wait(pid_t program, std::optional<Clock::time_point> deadline);

  /// The program is about to get this signal.
  void note_delivery(const siginfo_t& info);

  /// The program was stopped by `signal`, or goes on if that is 0.
  void note_job_state(int signal);

  /// Call when every ready event has been handled, so that signals which reached the program by
  /// themselves are known. If job control has stopped the program, this stops isacheck too.
  void pass_on(pid_t program);

 private:
  bool has_reached_program(const siginfo_t& info);

  sigset_t inherited_mask_{};
  struct sigaction inherited_child_action_{};
  std::map<int, pid_t> twins_;  ///< by signal: who has sent it to both isacheck and the program
  std::optional<siginfo_t> received_;
  bool was_pending_ = false, has_just_stopped_ = false;
  int stopped_by_ = 0;
};

/// Ends isacheck by `signal`, without a core dump.
[[noreturn]] void die_by(int signal);

}  // namespace isakit::run
