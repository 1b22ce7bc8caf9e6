// Filters that make a few system calls stop for the tracer, and let all others run at full speed.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <cstddef>
#include <cstdint>

namespace isakit::run {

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

constexpr sock_filter stop_call = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE);
constexpr sock_filter allow_call = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

/// For this process and all that it starts. Gives 0 or an errno value.
int install_filter(sock_filter* instructions, std::uint16_t count);

}  // namespace isakit::run
