#include "isacheck/run/arch/x86_64/ptrace_engine.hpp"

#if defined(__x86_64__)

#include <asm/prctl.h>
#include <fmt/format.h>
#include <linux/audit.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/decoding.hpp"
#include "isacheck/run/arch/x86_64/breakpoints.hpp"
#include "isacheck/run/arch/x86_64/cpuid_emulation.hpp"
#include "isacheck/run/arch/x86_64/segv_keeper.hpp"
#include "isacheck/run/engines/cpuinfo_engine.hpp"
#include "isacheck/run/trace/seccomp.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit::run {
namespace {

// Two more kinds of system call stop: a private mapping of a file's code, and SIGSEGV's sigaction.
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
    stop_call,
    allow_call,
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

class PtraceEngine : public CpuinfoEngine {
 public:
  explicit PtraceEngine(const Cpu& cpu)
      : CpuinfoEngine(cpu), cpu_(cpu), breakpoints_(~cpu.features.likely() & ~unknown_feature) {}

  int prepare_process() const override {
    std::array<sock_filter, stopping_calls.size()> filter = stopping_calls;
    const int failure = install_filter(filter.data(), filter.size());
    return failure != 0 ? failure : CpuinfoEngine::prepare_process();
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
    } else {
      CpuinfoEngine::on_system_call(tracee);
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
