#include "isacheck/run/arch/x86_64/ptrace_engine.hpp"

#if defined(__x86_64__)

#include <asm/prctl.h>
#include <fmt/core.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "analysis/decoding.hpp"
#include "isacheck/run/arch/x86_64/breakpoints.hpp"
#include "isacheck/run/arch/x86_64/cpuid_emulation.hpp"
#include "isacheck/run/arch/x86_64/segv_keeper.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit::run {
namespace {

constexpr sock_filter load_word(std::uint32_t offset) {
  return BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset);
}

constexpr sock_filter load_argument(std::uint32_t position) {
  return load_word(offsetof(seccomp_data, args) + 8 * position);
}

constexpr sock_filter skip(std::uint16_t test, std::uint32_t value, std::uint8_t if_true,
                           std::uint8_t if_false) {
  return BPF_JUMP(static_cast<std::uint16_t>(BPF_JMP | test | BPF_K), value, if_true, if_false);
}

// Only two kinds of system call stop: a private mapping of a file's code, and SIGSEGV's sigaction.
constexpr std::array<sock_filter, 13> stopping_calls = {{
    load_word(offsetof(seccomp_data, arch)),
    skip(BPF_JEQ, AUDIT_ARCH_X86_64, 0, 10),
    load_word(offsetof(seccomp_data, nr)),
    skip(BPF_JEQ, SYS_rt_sigaction, 0, 2),
    load_argument(0),
    skip(BPF_JEQ, SIGSEGV, 5, 6),
    skip(BPF_JEQ, SYS_mmap, 0, 5),
    load_argument(2),
    skip(BPF_JSET, PROT_EXEC, 0, 3),
    load_argument(3),
    skip(BPF_JSET, MAP_ANONYMOUS | MAP_SHARED, 1, 0),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
}};

/// Asks on the core that the program ran on, since some leaves hold that core's number.
CpuidAnswer host_cpuid_on(int core, std::uint32_t leaf, std::uint32_t subleaf) {
  cpu_set_t before, only;
  CPU_ZERO(&only);
  if (core >= 0) CPU_SET(core, &only);
  const bool moved = sched_getaffinity(0, sizeof before, &before) == 0 &&
                     sched_setaffinity(0, sizeof only, &only) == 0;
  const CpuidAnswer answer = host_cpuid(leaf, subleaf);
  if (moved) sched_setaffinity(0, sizeof before, &before);
  return answer;
}

class PtraceEngine : public Engine {
 public:
  explicit PtraceEngine(const Cpu& cpu)
      : cpu_(with_identity(cpu)), breakpoints_(~cpu.features.usable & ~unknown_feature) {}

  int prepare_process() const override {
    std::array<sock_filter, stopping_calls.size()> filter = stopping_calls;
    const sock_fprog program{filter.size(), filter.data()};
    // Without SPEC_ALLOW, older kernels slow every filtered process down with mitigations.
    const auto install = [&] {
      return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                     &program) == 0;
    };
    // Only a privileged process may have a filter and still gain privileges.
    return install() || (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && install()) ? 0 : errno;
  }

  void on_new_process(Tracee& tracee) override {
    if (tracee.has_host_registers()) keeper_.adopt(tracee);
  }

  void on_exec(Tracee& tracee) override {
    keeper_.forget(tracee.process());
    if (!tracee.has_host_registers()) {
      return note_gap(fmt::format("{} is a 32-bit program, and saw this machine's CPU.",
                                  quoted(proc_link(tracee.thread(), "exe"))));
    }
    tracee.finish_system_call();
    if (tracee.call(SYS_arch_prctl, {ARCH_SET_CPUID, 0}) != 0) {
      throw Error("a seccomp filter in the program refuses CPUID faulting. Use --engine qemu.");
    }
    keeper_.adopt(tracee);
    for (const Mapping& mapping : mappings_of(tracee.thread())) {
      if (mapping.executable && mapping.is_file()) {
        plant(tracee, mapping, path_to_open(tracee.thread(), mapping));
      }
    }
  }

  void on_system_call(Tracee& tracee) override {
    const HostRegisters call = tracee.registers();
    if (call.orig_rax == SYS_rt_sigaction && call.rdi == SIGSEGV) {
      keeper_.follow_sigaction(tracee, call.rsi, call.rdx);
    } else if (call.orig_rax == SYS_mmap && (call.r10 & (MAP_ANONYMOUS | MAP_SHARED)) == 0) {
      const std::int64_t result = tracee.finish_system_call();
      if (result < 0) return;
      const auto start = static_cast<std::uint64_t>(result);
      const std::string descriptor = fmt::format("fd/{}", static_cast<int>(call.r8));
      plant(tracee,
            {start, start + call.rsi, call.r9, false, true, proc_link(tracee.thread(), descriptor)},
            proc_path(tracee.thread(), descriptor));
    }
  }

  int on_signal(Tracee& tracee, const siginfo_t& info) override {
    if (info.si_signo != SIGSEGV) return info.si_signo;
    return info.si_code == SI_KERNEL && answer_cpuid(tracee) ? 0 : keeper_.let_through(tracee);
  }

  void on_process_end(pid_t process) override { keeper_.forget(process); }

 private:
  void plant(Tracee& tracee, const Mapping& mapping, const std::string& file) {
    try {
      breakpoints_.plant(tracee, mapping, file);
    } catch (const Error& error) {
      note_gap(
          fmt::format("The code of {} was not watched: {}.", quoted(mapping.path), error.what()));
    }
  }

  /// False if the fault was not that of a CPUID.
  bool answer_cpuid(Tracee& tracee) {
    if (!tracee.has_host_registers()) return false;
    HostRegisters registers = tracee.registers();
    const std::string code = tracee.read(registers.rip, longest_instruction);
    if (code.empty()) tracee.fail_for_lack_of_access();
    const Instruction instruction = decode_instruction(host_arch, code, registers.rip);
    if (!instruction.is(Instruction::identifies_cpu)) return false;
    const ThreadState state = thread_state(tracee.thread());
    const auto host = [&](std::uint32_t leaf, std::uint32_t subleaf) {
      const auto [known, is_new] = host_answers_.try_emplace({state.core, leaf, subleaf});
      if (is_new) known->second = host_cpuid_on(state.core, leaf, subleaf);
      return known->second;
    };
    const CpuidAnswer answer =
        emulated_answer(cpu_, host, static_cast<std::uint32_t>(registers.rax),
                        static_cast<std::uint32_t>(registers.rcx));
    std::tie(registers.rax, registers.rbx, registers.rcx, registers.rdx) = std::tuple_cat(answer);
    registers.rip = instruction.end();
    tracee.set_registers(registers);
    keeper_.undo_forced_signal(tracee, state);
    return true;
  }

  Cpu cpu_;
  Breakpoints breakpoints_;
  SegvKeeper keeper_;
  std::map<std::tuple<int, std::uint32_t, std::uint32_t>, CpuidAnswer> host_answers_;
};

}  // namespace

// By trying it, since some hypervisors accept the request and then ignore it.
bool cpuid_can_fault() {
  constexpr int faulted = 42;
  struct sigaction plain{}, inherited{};  // an ignored SIGCHLD would lose the child's status
  sigaction(SIGCHLD, &plain, &inherited);
  const pid_t child = fork();
  if (child == 0) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    std::signal(SIGSEGV, [](int) { _exit(faulted); });
    if (syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0) == 0) host_cpuid(0, 0);
    _exit(0);
  }
  int status = 0;
  if (child > 0) waitpid(child, &status, 0);
  sigaction(SIGCHLD, &inherited, nullptr);
  return WIFEXITED(status) && WEXITSTATUS(status) == faulted;
}

std::unique_ptr<Engine> make_ptrace_engine(const Cpu& cpu) {
  return std::make_unique<PtraceEngine>(cpu);
}

}  // namespace isakit::run

#endif
