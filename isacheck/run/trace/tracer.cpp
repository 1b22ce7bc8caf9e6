#include "isacheck/run/trace/tracer.hpp"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <map>

#include "isacheck/run/trace/launch.hpp"
#include "support/text.hpp"

namespace isakit::run {
namespace {

// Helpers such as `tee` in a process substitution end just after their parent, and must be let to.
constexpr std::chrono::seconds grace_for_leftovers(2);

// The other end of a pipe must notice when the program closes it.
void let_go_of(int stream) {
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  // One that closes on exec is isacheck's own, in the place of a stream that was closed.
  if (nothing != stream && fcntl(stream, F_GETFD) == 0) dup2(nothing, stream);
  close(nothing);
}

class Tracer {
 public:
  Tracer(Engine& engine, Observer& observer) : engine_(engine), observer_(observer) {}

  Ending run(const std::vector<std::string>& program, bool keeps_output_open) {
    const Launch launch(engine_.first_command(program), engine_, relay_);
    ending_.process = launch.process();
    processes_[ending_.process] = ending_.process;
    let_go_of(STDIN_FILENO);
    if (!keeps_output_open) let_go_of(STDOUT_FILENO);
    while (handle_ready_events()) {
      if (!has_ended_) relay_.pass_on(ending_.process);
      if (deadline_ && Relay::Clock::now() >= *deadline_) kill_leftovers();
      const int signal = relay_.wait(ending_.process, tick_if_due());
      ending_.was_told_to_end |= signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
    }
    if (failure_) std::rethrow_exception(failure_);
    launch.check();
    return ending_;
  }

 private:
  /// Gives the time at which to wake.
  std::optional<Relay::Clock::time_point> tick_if_due() {
    if (observer_.tick().count() == 0) return deadline_;
    if (const Relay::Clock::time_point now = Relay::Clock::now(); now >= next_tick_) {
      observer_.on_tick(processes_);
      next_tick_ = now + observer_.tick();
    }
    return next_tick_;
  }

  /// False once no process is left.
  bool handle_ready_events() {
    // Busy threads must not keep signals and the deadline waiting for ever.
    constexpr int most_in_a_row = 1000;
    for (int count = 0; count < most_in_a_row; ++count) {
      const std::optional<Event> event = events_.poll();
      if (!event) return !processes_.empty();
      try {
        event->is_stop() ? handle_stop(*event) : handle_death(*event);
      } catch (const ThreadGone&) {
        continue;  // its death is told next
      } catch (const std::exception&) {
        if (!failure_) failure_ = std::current_exception();
        kill_all();
        ptrace(PTRACE_CONT, event->thread, nullptr, nullptr);
      }
    }
    kill(getpid(), SIGCHLD);  // comes back for the rest
    return true;
  }

  void handle_death(const Event& event) {
    const auto known = processes_.find(event.thread);
    if (known == processes_.end()) return;
    if (known->second == event.thread) {
      engine_.on_process_end(event.thread);
      observer_.on_process_end(event.thread);
    }
    processes_.erase(known);
    if (event.thread != ending_.process || has_ended_) return;
    has_ended_ = true;
    ending_.status = event.status;
    if (!is_killing_) deadline_ = Relay::Clock::now() + grace_for_leftovers;
  }

  void handle_stop(const Event& event) {
    pid_t& process = processes_[event.thread];
    const bool is_new = process == 0;
    if (is_new) process = process_of(event.thread);
    Tracee tracee(event.thread, process, events_);
    if (is_killing_) {
      kill(event.thread, SIGKILL);
      return tracee.resume();
    }
    const int signal = WSTOPSIG(event.status);
    switch (event.kind()) {
      case 0:
        if (!event.is_system_call())
          return tracee.resume(signal_to_deliver(tracee), observer_.awaits_call(event.thread));
        observer_.on_awaited_call(tracee);
        break;
      case PTRACE_EVENT_STOP:
        if (is_new && tracee.process() == tracee.thread()) engine_.on_new_process(tracee);
        // By one thread alone, since another's stop may be told only after the job has gone on.
        if (event.thread == ending_.process) relay_.note_job_state(signal == SIGTRAP ? 0 : signal);
        if (signal == SIGTRAP && !is_new) observer_.on_interrupt(tracee);
        if (signal != SIGTRAP && !is_new) return tracee.listen();
        if (signal != SIGTRAP) ptrace(PTRACE_INTERRUPT, event.thread, nullptr, nullptr);
        break;
      case PTRACE_EVENT_EXEC:
        // A thread that calls exec takes its leader's number.
        if (const auto former = static_cast<pid_t>(tracee.event_message());
            former != event.thread) {
          processes_.erase(former);
        }
        engine_.on_exec(tracee);
        break;
      case PTRACE_EVENT_SECCOMP:
        engine_.on_system_call(tracee);
        break;
      case PTRACE_EVENT_EXIT:
        if (const auto status = static_cast<int>(tracee.event_message()); status != 0) {
          stop_if(observer_.on_failure(tracee, status));
        }
        break;
      default:  // a fork or clone, whose new thread may have come and gone already
        if (const auto child = static_cast<pid_t>(tracee.event_message());
            Events::is_awaited(child)) {
          processes_.try_emplace(child, 0);
        }
    }
    tracee.resume(0, observer_.awaits_call(event.thread));
  }

  int signal_to_deliver(Tracee& tracee) {
    const siginfo_t info = tracee.signal_info();
    if (is_first(tracee)) relay_.note_delivery(info);
    if (info.si_signo == SIGILL) stop_if(observer_.on_illegal_signal(tracee, info));
    return is_killing_ ? 0 : engine_.on_signal(tracee, info);
  }

  bool is_first(const Tracee& tracee) const {
    return !has_ended_ && tracee.process() == ending_.process;
  }

  void stop_if(bool wanted) {
    if (!wanted) return;
    ending_.was_stopped = true;
    kill_all();
  }

  void kill_leftovers() {
    for (const auto& [thread, process] : processes_) {
      if (thread == process) ending_.leftovers.emplace_back(trim(proc_text(process, "comm")));
    }
    kill_all();
  }

  void kill_all() {
    is_killing_ = true;
    deadline_.reset();
    for (const auto& [thread, process] : processes_) kill(thread, SIGKILL);
  }

  Engine& engine_;
  Observer& observer_;
  Relay relay_;
  Events events_;
  std::map<pid_t, pid_t> processes_;  ///< by thread; 0 until its first stop
  Ending ending_;
  bool has_ended_ = false, is_killing_ = false;
  std::optional<Relay::Clock::time_point> deadline_;
  Relay::Clock::time_point next_tick_;
  std::exception_ptr failure_;
};

}  // namespace

Ending trace(const std::vector<std::string>& program, Engine& engine, Observer& observer,
             bool keeps_output_open) {
  return Tracer(engine, observer).run(program, keeps_output_open);
}

}  // namespace isakit::run
