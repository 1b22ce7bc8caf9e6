// qemu's own way to show registers, its gdb server, does not survive a fork. But each of its
// threads passes a pointer to the emulated CPU's state down the stack, and that state starts with
// the registers. A candidate counts only if its values are those of a running program.
#include "formats/bytes.hpp"
#include "isacheck/run/engines/qemu_engine.hpp"

namespace isakit::run {
namespace {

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

/// The start of qemu's CPUARMState.
struct ArmState {
  std::array<std::uint32_t, 16> aarch32;
  std::array<std::uint64_t, 32> general;
  std::uint64_t pc;
  std::uint32_t pstate;
  std::uint8_t is_aarch64;
};

std::optional<Registers> x86_registers(std::string_view bytes) {
  constexpr std::uint32_t user_code = 0x33, user_data = 0x2B;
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

std::optional<Registers> arm_registers(std::string_view bytes) {
  const auto state = load<ArmState>(bytes, 0);
  if (state.aarch32 != decltype(state.aarch32){} || state.is_aarch64 != 1) return std::nullopt;
  return Registers{Arch::aarch64, state.pc, {state.general.begin(), state.general.end()}};
}

}  // namespace

std::optional<Registers> emulated_registers(Tracee& tracee, Arch arch) {
  constexpr std::size_t stack_depth = 16384,
                        state_size = std::max(sizeof(X86State), sizeof(ArmState));
  const std::vector<Mapping> mappings = mappings_of(tracee.thread());
  const auto is_writable = [&](std::uint64_t address) {
    const Mapping* mapping = mapping_at(mappings, address);
    return mapping != nullptr && mapping->writable;
  };
  const Registers host = portable(tracee.registers());
  std::vector<std::uint64_t> candidates = host.general;
  const std::string stack = tracee.read(host.stack_pointer(), stack_depth);
  for (std::size_t at = 0; at + 8 <= stack.size(); at += 8) {
    candidates.push_back(load<std::uint64_t>(stack, at));
  }
  for (const std::uint64_t candidate : candidates) {
    const std::string bytes = is_writable(candidate) ? tracee.read(candidate, state_size) : "";
    if (bytes.size() < state_size) continue;
    auto registers = arch == Arch::x86_64 ? x86_registers(bytes) : arm_registers(bytes);
    if (registers && mapping_at(mappings, registers->pc) != nullptr &&
        is_writable(registers->stack_pointer())) {
      return registers;
    }
  }
  return std::nullopt;
}

}  // namespace isakit::run
