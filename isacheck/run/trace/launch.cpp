#include "isacheck/run/trace/launch.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace isakit::run {
namespace {

// EXITKILL: the program cannot outlive isacheck, however that ends.
constexpr long trace_options = PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC |
                               PTRACE_O_TRACEEXIT | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                               PTRACE_O_TRACEVFORK | PTRACE_O_TRACESECCOMP;

struct Failure {
  int of_engine = 0, of_exec = 0;
};

std::string why_not_run(const std::string& program, int reason) {
  if (reason != ENOENT) return std::string(std::strerror(reason)) + ".";
  if (!contains(program, "/")) return "there is no such program on PATH.";
  return access(program.c_str(), F_OK) == 0 ? "the interpreter that it names does not exist."
                                            : "there is no such file.";
}

std::string cure_for_refused_ptrace() {
  if (!contains(proc_text(getpid(), "status"), "TracerPid:\t0\n")) {
    return "isacheck is itself being traced, and a process can have only one tracer: start it "
           "outside strace, gdb or another isacheck run.";
  }
  const char* const yama = "/proc/sys/kernel/yama/ptrace_scope";
  if (access(yama, R_OK) == 0 && read_file(yama) >= "2") {
    return "Enable it with `sysctl kernel.yama.ptrace_scope=1` (from 3, that takes a reboot).";
  }
  return "Enable it: start a container with `--cap-add=SYS_PTRACE`, or allow ptrace in the "
         "seccomp, AppArmor or SELinux policy. `isacheck --cpu CPU FILE` works without it.";
}

[[noreturn]] void become(const std::vector<std::string>& command, const Engine& engine,
                         const Relay& relay, int channel) {
  char traced = 0;
  if (read(channel, &traced, 1) != 1) _exit(1);
  Failure failure;
  failure.of_engine = engine.prepare_process();
  if (failure.of_engine == 0) {
    relay.restore_inherited();
    execvp(command.front().c_str(), argument_vector(command).data());
    failure.of_exec = errno;
  }
  send(channel, &failure, sizeof failure, MSG_NOSIGNAL);
  _exit(1);
}

}  // namespace

LaunchError::LaunchError(const std::string& program, int reason)
    : Error(fmt::format("cannot run {}: {}", quoted(program), why_not_run(program, reason))),
      status_(reason == ENOENT || reason == ENOTDIR ? 127 : 126) {}

std::string program_file(const std::string& name) {
  int reason = 0;
  if (const auto file = find_program(name, reason)) return *file;
  throw LaunchError(name, reason);
}

Launch::Launch(const std::vector<std::string>& command, const Engine& engine, const Relay& relay)
    : program_(command.front()) {
  std::array<int, 2> ends{};
  // Orphans become children of isacheck, which leaves no zombie where PID 1 reaps none.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  process_ = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? fork() : -1;
  if (process_ < 0) {
    throw Error(fmt::format("cannot start a process: {}.", std::strerror(errno)));
  }
  close(ends[process_ == 0 ? 0 : 1]);
  if (process_ == 0) become(command, engine, relay, ends[1]);
  channel_ = ends[0];
  if (ptrace(PTRACE_SEIZE, process_, nullptr, trace_options) != 0) {
    const std::string reason = std::strerror(errno);
    close(channel_);
    waitpid(process_, nullptr, 0);
    throw Error(fmt::format("cannot watch {}: ptrace was refused ({}). {}", quoted(program_),
                            reason, cure_for_refused_ptrace()));
  }
  send(channel_, "t", 1, MSG_NOSIGNAL);
}

Launch::~Launch() { close(channel_); }

void Launch::check() const {
  Failure failure;
  if (recv(channel_, &failure, sizeof failure, MSG_DONTWAIT) != sizeof failure) return;
  if (failure.of_exec != 0) throw LaunchError(program_, failure.of_exec);
  throw Error(fmt::format(
      "cannot watch {}: seccomp was refused ({}). Allow seccomp filters, or use --engine qemu.",
      quoted(program_), std::strerror(failure.of_engine)));
}

}  // namespace isakit::run
