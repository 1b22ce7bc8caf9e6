#include "isapack/launcher/system.hpp"

#include <sys/mman.h>

#include "isapack/launcher/guard.hpp"

namespace isakit::launcher {
namespace {

std::uintptr_t* find_auxiliary(char** environment, std::uintptr_t type) {
  while (*environment != nullptr) ++environment;
  for (auto* entry = reinterpret_cast<std::uintptr_t*>(environment + 1); *entry != 0; entry += 2) {
    if (*entry == type) return entry + 1;
  }
  return nullptr;
}

}  // namespace

Process::Process(std::uintptr_t* start)
    : stack(start),
      arguments(reinterpret_cast<char**>(start + 1)),
      environment(arguments + *start + 1) {
  for (const char* at = arguments[0]; at != nullptr && *at != '\0'; ++at) {
    if (at == arguments[0] || at[-1] == '/') name = at;
  }
}

const char* Process::variable(const char* wanted) const {
  for (char** entry = environment; *entry != nullptr; ++entry) {
    std::size_t at = 0;
    while (wanted[at] != '\0' && wanted[at] == (*entry)[at]) ++at;
    if (wanted[at] == '\0' && (*entry)[at] == '=') return *entry + at + 1;
  }
  return nullptr;
}

std::uintptr_t Process::auxiliary(std::uintptr_t type) const {
  const std::uintptr_t* const value = find_auxiliary(environment, type);
  return value != nullptr ? *value : 0;
}

void Process::set_auxiliary(std::uintptr_t type, std::uintptr_t value) const {
  if (std::uintptr_t* const entry = find_auxiliary(environment, type)) *entry = value;
}

void print_line(isakit_text& text) {
  text.bytes[text.size] = '\n';
  call(SYS_write, 2, text.bytes, text.size + 1);
  text.size = 0;
}

void fail(const char* first, const char* second, const char* third) {
  isakit_text text;
  text.size = 0;
  const char* const pieces[] = {"isapack: ", first, second, third};
  for (const char* piece : pieces) isakit_say(&text, piece);
  print_line(text);
  for (;;) call(SYS_exit_group, cannot_start);
}

Bytes allocate(std::size_t size) {
  const long address =
      call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address < 0) fail("there is too little memory to unpack this program.");
  return {reinterpret_cast<char*>(address), size};
}

void release(Bytes memory) { call(SYS_munmap, memory.data, memory.size); }

void populate(std::uintptr_t start, std::size_t size) {
  constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, which kernels before 5.14 reject
  call(SYS_madvise, start, size, populate_write);
}

}  // namespace isakit::launcher
