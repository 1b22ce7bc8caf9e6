// A thread that is stopped under ptrace.
#pragma once

#include <array>
#include <csignal>
#include <cstdint>
#include <exception>
#include <string>

#include "isacheck/run/trace/events.hpp"
#include "isacheck/run/trace/host.hpp"
#include "isacheck/run/trace/procfs.hpp"

namespace isakit::run {

/// The thread was killed while it was being handled, which may happen at any time.
class ThreadGone : public std::exception {};

class Tracee {
 public:
  Tracee(pid_t thread, pid_t process, Events& events)
      : thread_(thread), process_(process), events_(events) {}
  ~Tracee();
  Tracee(const Tracee&) = delete;
  Tracee& operator=(const Tracee&) = delete;

  pid_t thread() const { return thread_; }
  pid_t process() const { return process_; }

  /// False for a 32-bit program, whose registers have another layout.
  bool has_host_registers() const;
  HostRegisters registers() const;
  void set_registers(HostRegisters registers);
  SignalSet blocked_signals() const;
  void set_blocked_signals(SignalSet signals);
  siginfo_t signal_info() const;
  unsigned long event_message() const;

  /// Shorter than `size` where the memory ends.
  std::string read(std::uint64_t address, std::size_t size);
  /// Also writes to code, through a private copy of its page.
  bool write(std::uint64_t address, std::string_view bytes);

  [[noreturn]] void fail_for_lack_of_access() const;

  /// From a stop inside a system call to its end. Gives the result, or -errno.
  std::int64_t finish_system_call();

  /// Has the thread make a system call, and leaves it as it was. A `signal` whose delivery it is
  /// stopped at comes again afterwards. After a successful execve it throws ThreadGone, and the
  /// event is told in the usual way.
  std::int64_t call(long number, const SystemCallArguments& arguments, int signal = 0);

  /// Memory below the stack that call()'s arguments may point to.
  std::uint64_t scratch(std::size_t size) const;

  /// With `to_system_call`, it also stops where the next one starts or ends.
  void resume(int signal = 0, bool to_system_call = false);
  /// Leaves it stopped as job control wants, until SIGCONT.
  void listen();

 private:
  int memory();
  std::uint64_t find_system_call_instruction(std::uint64_t near);
  void run_to_system_call(int signal);

  pid_t thread_, process_;
  Events& events_;
  int memory_ = -1;
  bool missed_a_group_stop_ = false;
};

}  // namespace isakit::run
