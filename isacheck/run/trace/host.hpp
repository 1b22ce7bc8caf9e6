// The registers and system call convention of the machine that isacheck runs on.
#pragma once

#include <sys/user.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "isa/architecture.hpp"

namespace isakit::run {

using HostRegisters = user_regs_struct;
using SystemCallArguments = std::array<std::uint64_t, 6>;

/// Where a thread is, on any architecture.
struct Registers {
  Arch arch{};
  std::uint64_t pc = 0;
  std::vector<std::uint64_t> general;  ///< in DWARF's order

  std::uint64_t stack_pointer() const { return general[architecture(arch).dwarf_stack_pointer]; }
};

// Defined in the host's file in arch/.
extern const Arch host_arch;
extern const std::string_view system_call_instruction;
extern const std::uint32_t host_audit_arch;  ///< as seccomp tells it

struct SystemCall {
  long number = 0;
  SystemCallArguments arguments{};
};

/// At the start of a call.
SystemCall call_in(const HostRegisters& r);
/// With another first or second argument.
HostRegisters with_argument(HostRegisters r, std::size_t position, std::uint64_t value);

Registers portable(const HostRegisters& r);
HostRegisters about_to_call(HostRegisters r, std::uint64_t instruction, long number,
                            const SystemCallArguments& arguments);
std::int64_t result_of_call(const HostRegisters& r);
HostRegisters with_result(HostRegisters r, std::int64_t result);

/// Calls such as epoll_wait fail with EINTR when a tracer stops them. Gives whether `r` was changed
/// so that this one starts again.
bool restart_interrupted_call(HostRegisters& r);

/// A write to a pipe or a socket comes back short instead. Gives the registers that write the rest.
std::optional<HostRegisters> rest_of_short_write(const HostRegisters& r);

/// Those of that write, once the call for the rest has returned `rest`; nothing at any other stop.
std::optional<HostRegisters> after_whole_write(HostRegisters first, const HostRegisters& rest);

}  // namespace isakit::run
