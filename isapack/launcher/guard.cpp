// Runs before the checksum is known to be right, so it is small, calls nothing outside this file
// until then, and lies at the start of the packed file.
#include "isapack/launcher/guard.hpp"

#include <csignal>

#include "isapack/launcher/machine.hpp"

namespace isakit::launcher {
namespace {

struct Note {
  std::uint32_t owner_size, size, type;
  char owner[sizeof packed::note_owner];
  packed::Header header;  ///< isapack fills it in
};

[[gnu::section(".note.isapack"), gnu::used, gnu::aligned(4)]] const Note own_note{
    sizeof packed::note_owner, sizeof(packed::Header), packed::version, "isapack", {}};

struct SignalAction {
  void (*handler)(int);
  unsigned long flags;
  void (*restorer)(int);
  std::uint64_t mask;
};

// Reading beyond the end of a truncated file raises a signal, and so may an altered size.
constexpr int faults[] = {SIGBUS, SIGSEGV, SIGILL};
constexpr std::size_t fault_count = sizeof faults / sizeof *faults;

[[gnu::noinline]] bool is_sound(const packed::Header& header) {
  std::uint64_t expected = 0;
  __builtin_memcpy(&expected, isapack_file + header.end, sizeof expected);
  return packed::checksum({isapack_file, header.end}) == expected;
}

}  // namespace

[[gnu::section(".text.damaged")]] void damaged(int /*signal*/) {
  [[gnu::section(".rodata.damaged")]] static constexpr char message[] =
      "isapack: this packed executable is truncated or damaged, so nothing was run. "
      "Install or download it again.\n";
  call(SYS_write, 2, message, sizeof message - 1);
  for (;;) call(SYS_exit_group, cannot_start);
}

extern "C" [[gnu::section(".text.guard")]] void isapack_start(std::uintptr_t* stack) {
  constexpr unsigned long has_restorer = 0x04000000;  // required, though the handler never returns
  const SignalAction trap{damaged, has_restorer, damaged, 0};
  SignalAction inherited[fault_count];
#pragma GCC unroll fault_count
  for (std::size_t at = 0; at < fault_count; ++at) {
    call(SYS_rt_sigaction, faults[at], &trap, &inherited[at], sizeof trap.mask);
  }
  const packed::Header* header = &own_note.header;
  __asm__("" : "+r"(header));  // or the compiler would use the zeros that it saw
  if (!is_sound(*header)) damaged();
  for (std::size_t at = 0; at < fault_count; ++at) {
    call(SYS_rt_sigaction, faults[at], &inherited[at], 0, sizeof trap.mask);
  }
  launch(stack, *header);
}

}  // namespace isakit::launcher
