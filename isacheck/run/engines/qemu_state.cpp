// qemu's own way to show registers, its gdb server, does not survive a fork. But each of its
// threads passes a pointer to the emulated CPU's state down the stack, and that state starts with
// the registers. A candidate counts only if its values are those of a running program.
#include "formats/bytes.hpp"
#include "isacheck/run/engines/qemu_engine.hpp"

namespace isakit::run {

std::optional<Registers> emulated_registers(Tracee& tracee, Arch arch) {
  constexpr std::size_t stack_depth = 16384, state_size = 512;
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
    auto registers = target_of(arch).qemu_state(bytes);
    if (registers && mapping_at(mappings, registers->pc) != nullptr &&
        is_writable(registers->stack_pointer())) {
      return registers;
    }
  }
  return std::nullopt;
}

}  // namespace isakit::run
