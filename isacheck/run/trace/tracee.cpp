#include "isacheck/run/trace/tracee.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "support/error.hpp"

namespace isakit::run {
namespace {

// ptrace() reads both arguments as whole words, so an int will not do.
template <class Request, class Address, class Data>
void request(Request what, pid_t thread, Address address, Data data) {
  if (ptrace(what, thread, address, data) != 0) throw ThreadGone();
}

constexpr long general_registers = NT_PRSTATUS;

}  // namespace

Tracee::~Tracee() {
  if (memory_ >= 0) close(memory_);
}

bool Tracee::has_host_registers() const {
  HostRegisters registers{};
  iovec buffer{&registers, sizeof registers};
  request(PTRACE_GETREGSET, thread_, general_registers, &buffer);
  return buffer.iov_len == sizeof registers;
}

HostRegisters Tracee::registers() const {
  HostRegisters registers{};
  iovec buffer{&registers, sizeof registers};
  request(PTRACE_GETREGSET, thread_, general_registers, &buffer);
  return registers;
}

void Tracee::set_registers(HostRegisters registers) {
  iovec buffer{&registers, sizeof registers};
  request(PTRACE_SETREGSET, thread_, general_registers, &buffer);
}

SignalSet Tracee::blocked_signals() const {
  SignalSet signals = 0;
  request(PTRACE_GETSIGMASK, thread_, sizeof signals, &signals);
  return signals;
}

void Tracee::set_blocked_signals(SignalSet signals) {
  request(PTRACE_SETSIGMASK, thread_, sizeof signals, &signals);
}

siginfo_t Tracee::signal_info() const {
  siginfo_t info{};
  request(PTRACE_GETSIGINFO, thread_, nullptr, &info);
  return info;
}

unsigned long Tracee::event_message() const {
  unsigned long message = 0;
  request(PTRACE_GETEVENTMSG, thread_, nullptr, &message);
  return message;
}

int Tracee::memory() {
  if (memory_ < 0) memory_ = open(proc_path(thread_, "mem").c_str(), O_RDWR | O_CLOEXEC);
  return memory_;
}

std::string Tracee::read(std::uint64_t address, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(
      std::max<ssize_t>(0, pread(memory(), bytes.data(), size, static_cast<off_t>(address))));
  return bytes;
}

bool Tracee::write(std::uint64_t address, std::string_view bytes) {
  return pwrite(memory(), bytes.data(), bytes.size(), static_cast<off_t>(address)) ==
         static_cast<ssize_t>(bytes.size());
}

void Tracee::run_to_system_call(int signal) {
  for (;;) {
    request(PTRACE_SYSCALL, thread_, nullptr, long{signal});
    const Event event = events_.wait_for(thread_);
    if (event.is_system_call()) return;
    if (!event.is_stop() || event.kind() == PTRACE_EVENT_EXIT ||
        event.kind() == PTRACE_EVENT_EXEC) {
      events_.put_back(event);
      throw ThreadGone();
    }
    signal = event.kind() == 0 ? WSTOPSIG(event.status) : 0;  // SIGSTOP cannot be blocked
    missed_a_group_stop_ |= event.kind() == PTRACE_EVENT_STOP;
  }
}

std::int64_t Tracee::finish_system_call() {
  run_to_system_call(0);
  return result_of_call(registers());
}

// An instruction that is already there, since other threads would run into one that was written.
std::uint64_t Tracee::find_system_call_instruction(std::uint64_t near) {
  const std::size_t size = system_call_instruction.size();
  if (read(near - size, size) == system_call_instruction) return near - size;
  std::vector<Mapping> mappings = mappings_of(thread_);
  std::partition(mappings.begin(), mappings.end(),
                 [](const Mapping& mapping) { return mapping.path == "[vdso]"; });
  for (const Mapping& mapping : mappings) {
    if (!mapping.executable) continue;
    const std::string code = read(mapping.start, mapping.end - mapping.start);
    for (std::size_t at = 0; (at = code.find(system_call_instruction, at)) != std::string::npos;
         ++at) {
      if (at % architecture(host_arch).instruction_alignment == 0) return mapping.start + at;
    }
  }
  fail_for_lack_of_access();
}

void Tracee::fail_for_lack_of_access() const {
  registers();  // throws if the reason is that the thread has died
  throw Error(
      "cannot read the program's memory: it is not readable, or has called "
      "prctl(PR_SET_DUMPABLE, 0). Run it as root, or without --cpu.");
}

std::int64_t Tracee::call(long number, const SystemCallArguments& arguments, int signal) {
  const HostRegisters saved = registers();
  const SignalSet blocked = blocked_signals();
  const std::uint64_t instruction = find_system_call_instruction(portable(saved).pc);
  set_blocked_signals(~SignalSet{0});  // the kernel queues a blocked signal again
  set_registers(about_to_call(saved, instruction, number, arguments));
  run_to_system_call(signal);
  set_blocked_signals(blocked);  // already, for an execve that does not come back
  const std::int64_t result = finish_system_call();
  set_registers(saved);
  return result;
}

std::uint64_t Tracee::scratch(std::size_t size) const {
  constexpr std::uint64_t red_zone = 128;
  return (portable(registers()).stack_pointer() - red_zone - size) & ~std::uint64_t{15};
}

void Tracee::resume(int signal, bool to_system_call) {
  if (missed_a_group_stop_) request(PTRACE_INTERRUPT, thread_, nullptr, nullptr);
  request(to_system_call ? PTRACE_SYSCALL : PTRACE_CONT, thread_, nullptr, long{signal});
}

void Tracee::listen() { request(PTRACE_LISTEN, thread_, nullptr, nullptr); }

}  // namespace isakit::run
