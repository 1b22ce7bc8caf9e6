#include "isacheck/run/trace/relay.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "isacheck/run/trace/procfs.hpp"

namespace isakit::run {
namespace {

sigset_t all_signals() {
  sigset_t signals;
  sigfillset(&signals);
  return signals;
}

void take_default_action(int signal) {
  sigset_t only, before;
  sigemptyset(&only);
  sigaddset(&only, signal);
  std::signal(signal, SIG_DFL);
  raise(signal);
  sigprocmask(SIG_UNBLOCK, &only, &before);
  sigprocmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace

Relay::Relay() {
  const sigset_t all = all_signals();
  sigprocmask(SIG_BLOCK, &all, &inherited_mask_);
  struct sigaction plain{};  // an ignored SIGCHLD would never wake wait()
  sigaction(SIGCHLD, &plain, &inherited_child_action_);
}

void Relay::restore_inherited() const {
  sigaction(SIGCHLD, &inherited_child_action_, nullptr);
  sigprocmask(SIG_SETMASK, &inherited_mask_, nullptr);
}

int Relay::wait(pid_t program, std::optional<Clock::time_point> deadline) {
  constexpr long per_second = 1'000'000'000;
  const long left = std::max<long>(
      0, std::chrono::nanoseconds(deadline.value_or(Clock::now()) - Clock::now()).count());
  const timespec timeout{left / per_second, left % per_second};
  const sigset_t all = all_signals();
  siginfo_t info{};
  received_.reset();
  if (sigtimedwait(&all, &info, deadline ? &timeout : nullptr) < 0) return 0;
  if (info.si_signo == SIGCHLD || (info.si_code <= 0 && info.si_pid == getpid())) return 0;
  received_ = info;
  // Read before the events, so that a signal on its way to the program shows in one of the two.
  was_pending_ = (pending_for_process(program) & signal_bit(info.si_signo)) != 0;
  return info.si_signo;
}

void Relay::note_delivery(const siginfo_t& info) {
  sigset_t pending;
  sigpending(&pending);
  if (sigismember(&pending, info.si_signo) == 1 ||
      (received_ && received_->si_signo == info.si_signo)) {
    twins_[info.si_signo] = info.si_pid;
  }
}

// A signal to the process group reaches both isacheck and the program, which must see it once.
bool Relay::has_reached_program(const siginfo_t& info) {
  const auto twin = twins_.extract(info.si_signo);
  if (info.si_signo == SIGCONT && stopped_by_ != 0) return false;
  // The terminal signals a whole group, except that a hang-up goes to the leader of the session.
  const bool is_from_terminal = info.si_code == SI_KERNEL && info.si_signo != SIGALRM &&
                                (info.si_signo != SIGHUP || getsid(0) != getpid());
  const bool would_merge = was_pending_ && info.si_signo < SIGRTMIN;
  return is_from_terminal || would_merge || (twin && twin.mapped() == info.si_pid);
}

void Relay::pass_on(pid_t program) {
  const std::optional<siginfo_t> info = std::exchange(received_, std::nullopt);
  if (info && !has_reached_program(*info)) {
    if (info->si_code == SI_QUEUE) {
      sigqueue(program, info->si_signo, info->si_value);
    } else {
      kill(program, info->si_signo);
    }
  }
  const auto forget_stop_signals = [&] {
    for (const int discarded : {SIGTSTP, SIGTTIN, SIGTTOU}) twins_.erase(discarded);
  };
  if (info && info->si_signo == SIGCONT) {
    stopped_by_ = 0;
    forget_stop_signals();
  }
  // Not for SIGSTOP: whoever sent that to the program will send SIGCONT there too, and a stopped
  // tracer would hold it back for ever.
  if (std::exchange(has_just_stopped_, false) && stopped_by_ != 0 && stopped_by_ != SIGSTOP) {
    take_default_action(stopped_by_);
    // The SIGCONT that ended this stop may never be seen: the next stop signal discards it.
    forget_stop_signals();
  }
}

void Relay::note_job_state(int signal) {
  has_just_stopped_ |= stopped_by_ == 0 && signal != 0;
  stopped_by_ = signal;
}

void die_by(int signal) {
  const rlimit none{0, 0};
  setrlimit(RLIMIT_CORE, &none);
  take_default_action(signal);
  _exit(128 + signal);
}

}  // namespace isakit::run
