// The registers and system call convention of the machine that isacheck runs on.
#pragma once

#include <sys/user.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <vector>

#include "isa/isa.hpp"

namespace isakit::run {

using HostRegisters = user_regs_struct;
using SystemCallArguments = std::array<std::uint64_t, 6>;

/// Where a thread is, on any architecture.
struct Registers {
  Arch arch = Arch::x86_64;
  std::uint64_t pc = 0;
  std::vector<std::uint64_t> general;  ///< in DWARF's order

  std::uint64_t stack_pointer() const { return general[arch == Arch::x86_64 ? 7 : 31]; }
};

#if defined(__x86_64__)

constexpr Arch host_arch = Arch::x86_64;
constexpr std::string_view system_call_instruction = "\x0F\x05";

inline Registers portable(const HostRegisters& r) {
  return {host_arch,
          r.rip,
          {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12,
           r.r13, r.r14, r.r15}};
}

inline HostRegisters about_to_call(HostRegisters r, std::uint64_t instruction, long number,
                                   const SystemCallArguments& arguments) {
  r.rip = instruction;
  r.rax = number;
  r.orig_rax = ~0ULL;  // or the kernel might restart the call that was interrupted
  std::tie(r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9) = std::tuple_cat(arguments);
  return r;
}

inline std::int64_t result_of_call(const HostRegisters& r) {
  return static_cast<std::int64_t>(r.rax);
}

#else

constexpr Arch host_arch = Arch::aarch64;
constexpr std::string_view system_call_instruction{"\x01\x00\x00\xD4", 4};

inline Registers portable(const HostRegisters& r) {
  Registers registers{host_arch, r.pc, {std::begin(r.regs), std::end(r.regs)}};
  registers.general.push_back(r.sp);
  return registers;
}

inline HostRegisters about_to_call(HostRegisters r, std::uint64_t instruction, long number,
                                   const SystemCallArguments& arguments) {
  r.pc = instruction;
  r.regs[8] = number;
  std::copy(arguments.begin(), arguments.end(), r.regs);
  return r;
}

inline std::int64_t result_of_call(const HostRegisters& r) {
  return static_cast<std::int64_t>(r.regs[0]);
}

#endif

}  // namespace isakit::run
