#include "isacheck/run/trace/events.hpp"

#include <sys/wait.h>

#include <cerrno>
#include <csignal>

#include "isacheck/run/trace/tracee.hpp"

namespace isakit::run {

bool Event::is_stop() const { return WIFSTOPPED(status); }

bool Event::is_system_call() const { return is_stop() && WSTOPSIG(status) == (SIGTRAP | 0x80); }

std::optional<Event> Events::poll() {
  Event event;
  if (!kept_.empty()) {
    event = kept_.front();
    kept_.pop_front();
    return event;
  }
  event.thread = waitpid(-1, &event.status, __WALL | WNOHANG);
  return event.thread > 0 ? std::optional(event) : std::nullopt;
}

bool Events::is_awaited(pid_t thread) {
  siginfo_t ignored{};
  return waitid(P_PID, thread, &ignored, __WALL | WEXITED | WNOHANG | WNOWAIT) == 0;
}

Event Events::wait_for(pid_t thread) {
  for (Event event;;) {
    event.thread = waitpid(-1, &event.status, __WALL);
    if (event.thread == thread) return event;
    if (event.thread > 0) kept_.push_back(event);
    if (event.thread < 0 && errno != EINTR) throw ThreadGone();
  }
}

}  // namespace isakit::run
