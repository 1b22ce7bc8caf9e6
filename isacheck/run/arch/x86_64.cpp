// x86-64 programs under `isacheck run`, and such a machine as its host. The ptrace engine, which
// only this architecture has, is in x86_64/.
#include <fmt/format.h>
#include <linux/audit.h>
#include <sys/syscall.h>

#include <tuple>

#include "formats/bytes.hpp"
#include "isacheck/cpu/pasted_text.hpp"
#include "isacheck/run/arch/x86_64/breakpoints.hpp"
#include "isacheck/run/arch/x86_64/cpuid_emulation.hpp"
#include "isacheck/run/arch/x86_64/ptrace_engine.hpp"
#include "isacheck/run/target.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace isakit::run {
namespace {

/// The kernel's struct sigcontext.
struct X86Context {
  std::array<std::uint64_t, 8> r8_to_r15;
  std::uint64_t rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip, flags;
  std::uint16_t cs, gs, fs, ss;
  std::uint64_t error, trap, old_mask, fault_address, float_state;
};

/// The start of qemu's CPUX86State.
struct X86State {
  struct Segment {
    std::uint64_t selector, base, limit_and_flags;
  };

  std::array<std::uint64_t, 16> general;  ///< in the order of their encoding
  std::uint64_t pc;
  std::array<std::uint64_t, 6> flags;
  Segment es, cs, ss;
};

std::string identity_options(const Cpu& cpu) {
  const ModelNumbers numbers = model_numbers(cpu.signature);
  const auto words = [](const std::string& text) { return join(words_of(text, "+.-"), " "); };
  const bool is_plain = std::all_of(cpu.vendor.begin(), cpu.vendor.end(), isalpha);
  return fmt::format("vendor={},family={},model={},stepping={},model-id={}",
                     is_plain && cpu.vendor.size() == 12 ? cpu.vendor : "GenuineIntel",
                     numbers.family, numbers.model, numbers.stepping, words(cpu.name));
}

class X86 : public Target {
 public:
  std::optional<Registers> signal_context(std::string_view bytes,
                                          std::uint64_t address) const override {
    constexpr std::uint64_t user_code = 0x33, largest_frame = 4096;
    if (bytes.size() < sizeof(X86Context)) return std::nullopt;
    const auto saved = load<X86Context>(bytes, 0);
    if (saved.cs != user_code || saved.float_state - address > largest_frame) return std::nullopt;
    Registers registers{
        Arch::x86_64,
        saved.rip,
        {saved.rax, saved.rdx, saved.rcx, saved.rbx, saved.rsi, saved.rdi, saved.rbp, saved.rsp}};
    registers.general.insert(registers.general.end(), saved.r8_to_r15.begin(),
                             saved.r8_to_r15.end());
    return registers;
  }

  std::optional<Registers> qemu_state(std::string_view bytes) const override {
    constexpr std::uint32_t user_code = 0x33, user_data = 0x2B;
    if (bytes.size() < sizeof(X86State)) return std::nullopt;
    const auto state = load<X86State>(bytes, 0);
    if (static_cast<std::uint32_t>(state.cs.selector) != user_code ||
        static_cast<std::uint32_t>(state.ss.selector) != user_data) {
      return std::nullopt;
    }
    Registers registers{Arch::x86_64, state.pc, {}};
    for (const int encoding : {0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15}) {
      registers.general.push_back(state.general[encoding]);
    }
    return registers;
  }

  // Versions of qemu differ in what they know and in what they emulate, so the installed one is
  // asked.
  QemuModel qemu_model(const std::string& emulator, const Cpu& cpu) const override {
    std::vector<std::pair<std::string, FeatureSet>> flags;
    for (const std::string& word : words_of(output_of({emulator, "-cpu", "help"}), ".-")) {
      const Feature* feature = find_feature(Arch::x86_64, word);
      if (feature != nullptr && includes(cpu.features.likely(), feature->bit)) {
        flags.emplace_back(word, feature->bit);
      }
    }
    const auto model_with_flags = [&] {
      QemuModel model{emulator, "qemu64," + identity_options(identified(cpu)) +
                                    ",pni=off,cx16=off,lahf-lm=off,svm=off"};
      for (const auto& [name, bit] : flags) {
        model.option += "," + name + "=on";
        model.features |= bit;
      }
      return model;
    };
    // It warns of each feature as in "CPUID.07H:EBX.avx512f [bit 16]", before it reads the program.
    const std::string warnings =
        output_of({emulator, "-cpu", model_with_flags().option, "/dev/null"});
    const auto is_refused = [&](const auto& flag) {
      return contains(warnings, "." + flag.first + " [");
    };
    flags.erase(std::remove_if(flags.begin(), flags.end(), is_refused), flags.end());
    return model_with_flags();
  }

  std::vector<std::string> qemu_limits() const override {
    return {"It has no AVX-512, and lets a few instructions pass, such as LZCNT."};
  }

  Cpu identified(const Cpu& cpu) const override { return with_identity(cpu); }

  bool has_ptrace_engine() const override { return true; }
  bool may_be_breakpoint(char first_byte) const override { return first_byte == breakpoint_byte; }
#if defined(__x86_64__)
  bool has_cpuid_faulting() const override { return cpuid_can_fault(); }
  std::unique_ptr<Engine> ptrace_engine(const Cpu& cpu) const override {
    return make_ptrace_engine(cpu);
  }
#endif
};

}  // namespace

const Target& x86_64_target() {
  static const X86 instance;
  return instance;
}

#if defined(__x86_64__)

const Arch host_arch = Arch::x86_64;
const std::string_view system_call_instruction = "\x0F\x05";
const std::uint32_t host_audit_arch = AUDIT_ARCH_X86_64;

SystemCall call_in(const HostRegisters& r) {
  return {static_cast<long>(r.orig_rax), {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}};
}

HostRegisters with_argument(HostRegisters r, std::size_t position, std::uint64_t value) {
  (position == 0 ? r.rdi : r.rsi) = value;
  return r;
}

Registers portable(const HostRegisters& r) {
  return {host_arch,
          r.rip,
          {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12,
           r.r13, r.r14, r.r15}};
}

HostRegisters about_to_call(HostRegisters r, std::uint64_t instruction, long number,
                            const SystemCallArguments& arguments) {
  r.rip = instruction;
  r.rax = number;
  r.orig_rax = ~0ULL;  // or the kernel might restart the call that was interrupted
  std::tie(r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9) = std::tuple_cat(arguments);
  return r;
}

std::int64_t result_of_call(const HostRegisters& r) { return static_cast<std::int64_t>(r.rax); }

HostRegisters with_result(HostRegisters r, std::int64_t result) {
  r.rax = static_cast<std::uint64_t>(result);
  return r;
}

bool restart_interrupted_call(HostRegisters& r) {
  constexpr std::int64_t restart_unless_handled = -514;  // the kernel's ERESTARTNOHAND
  if (static_cast<std::int64_t>(r.orig_rax) < 0 || result_of_call(r) != -EINTR) return false;
  r.rax = static_cast<std::uint64_t>(restart_unless_handled);
  return true;
}

std::optional<HostRegisters> rest_of_short_write(const HostRegisters& r) {
  if ((r.orig_rax != SYS_write && r.orig_rax != SYS_sendto) || result_of_call(r) <= 0 ||
      r.rax >= r.rdx)
    return std::nullopt;
  return about_to_call(r, r.rip - system_call_instruction.size(), static_cast<long>(r.orig_rax),
                       {r.rdi, r.rsi + r.rax, r.rdx - r.rax, r.r10, r.r8, r.r9});
}

std::optional<HostRegisters> after_whole_write(HostRegisters first, const HostRegisters& rest) {
  // A signal's handler has another stack pointer, and at a call's start there is no result yet.
  if (rest.rsp != first.rsp || result_of_call(rest) == -ENOSYS) return std::nullopt;
  first.rax += static_cast<std::uint64_t>(std::max<std::int64_t>(result_of_call(rest), 0));
  return first;
}

#endif

}  // namespace isakit::run
