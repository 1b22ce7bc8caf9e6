// The stops and deaths of traced threads, in the order in which they are to be handled.
#pragma once

#include <sys/types.h>

#include <deque>
#include <optional>

namespace isakit::run {

struct Event {
  pid_t thread = 0;
  int status = 0;  ///< as from waitpid

  bool is_stop() const;
  bool is_system_call() const;
  /// A PTRACE_EVENT_* value, or 0.
  int kind() const { return status >> 16; }
};

class Events {
 public:
  /// The next event, if one is ready.
  std::optional<Event> poll();

  /// Waits for an event of one thread, and keeps those of the others for later. Waiting for that
  /// thread alone could block for ever: the death of a leader is told only after its threads'.
  Event wait_for(pid_t thread);

  void put_back(const Event& event) { kept_.push_back(event); }

  /// Whether the thread's death has yet to be taken from the kernel.
  static bool is_awaited(pid_t thread);

 private:
  std::deque<Event> kept_;
};

}  // namespace isakit::run
