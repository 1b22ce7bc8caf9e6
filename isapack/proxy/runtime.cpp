// What a merged wheel's proxies call. It is linked with no C library and takes the few functions
// that it needs from the process, without versions, so that it suits any glibc and musl.
#include <dlfcn.h>
#include <elf.h>
#include <isakit/detail/explain.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "formats/isakit/proxy_layout.hpp"

#pragma weak dlvsym  // musl has none

// Null in a process that is not CPython.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
[[gnu::weak]] extern void* PyExc_ImportError;
[[gnu::weak]] void PyErr_SetString(void* type, const char* message);
[[gnu::weak]] int PyGILState_Check();
[[gnu::weak]] int Py_IsInitialized();
[[gnu::weak]] int Py_AddPendingCall(int (*function)(void*), void* argument);
}
// NOLINTEND(readability-identifier-naming)

namespace isakit::proxy {
namespace {

constexpr int cannot_load = 127;  // the dynamic linker's exit status

const char* after_list(const char* lines) {
  while (*lines != '\0') lines = isakit_next_line(lines);
  return lines + 1;
}

/// A loaded proxy.
struct View {
  const char* set() const { return reinterpret_cast<const char*>(&header + 1); }
  const char* isas() const { return isakit_next_line(set()); }
  std::uintptr_t base() const { return reinterpret_cast<std::uintptr_t>(&header) - header.address; }
  template <class Item>
  Item* at(std::uint64_t address) const {
    return reinterpret_cast<Item*>(base() + address);
  }

  const char* file_for(int isa) const {
    const char* files = after_list(isas());
    for (; isa > 0; --isa) files = after_list(files);
    return files;
  }

  const char* path() const {
    Dl_info place{};
    dladdr(&header, &place);
    return place.dli_fname;
  }

  const Header& header;
};

struct Symbol {
  Kind kind() const { return static_cast<Kind>(*lines); }
  const char* name() const { return lines + 1; }
  const char* old_version() const { return lines + std::strlen(lines) + 1; }
  void advance() { lines = isakit_next_line(old_version()); }

  const char* lines;
};

void print_line(isakit_text& text) {
  text.bytes[text.size] = '\n';
  [[maybe_unused]] const auto written = write(STDERR_FILENO, text.bytes, text.size + 1);
  text.size = 0;
}

isakit_decision decide(const View& proxy) {
  const char* const cap = std::getenv(ISAKIT_CAP_VARIABLE);
  isakit_decision decision;
  isakit_cpu cpu;
  isakit_meet_cpu(&cpu, nullptr, nullptr);
  isakit_decide(&cpu, proxy.isas(), cap, &decision);
  if (decision.chosen < 0) return decision;

  isakit_text text;
  text.size = 0;
  if (decision.cap_understood == 0) {
    isakit_say_bad_cap(&text, cap);
    print_line(text);
  }
  if (isakit_is_verbose(std::getenv(ISAKIT_VERBOSE_VARIABLE)) != 0) {
    isakit_say_choice(&text, proxy.set(), proxy.isas(), &decision);
    print_line(text);
  }
  return decision;
}

/// A wheel's decision, followed by its name and ISAs. There may be several: a wheel that was loaded
/// with RTLD_GLOBAL lends its copy of this code to those that follow.
struct Choice {
  const Choice* next;
  isakit_decision decision;
  std::size_t key_size;
};
const Choice* choices = nullptr;

// Builds for different ISAs must not meet, even if the cap changes between two imports.
isakit_decision decide_once(const View& proxy) {
  const std::size_t size = after_list(proxy.isas()) - proxy.set();
  const Choice* const known = __atomic_load_n(&choices, __ATOMIC_ACQUIRE);
  for (const Choice* each = known; each != nullptr; each = each->next) {
    if (each->key_size == size && std::memcmp(each + 1, proxy.set(), size) == 0)
      return each->decision;
  }
  auto* const choice = static_cast<Choice*>(std::malloc(sizeof(Choice) + size));
  if (choice == nullptr) std::abort();
  *choice = {known, decide(proxy), size};
  std::memcpy(choice + 1, proxy.set(), size);
  while (!__atomic_compare_exchange_n(&choices, &choice->next, choice, true, __ATOMIC_RELEASE,
                                      __ATOMIC_RELAXED)) {
  }
  return choice->decision;
}

bool is_module(const View& proxy) {
  // isapack lists a module's entries first.
  return proxy.header.symbol_count > 0 &&
         Symbol{proxy.at<char>(proxy.header.names)}.kind() == Kind::module;
}

/// The selected build, or null and the reason.
void* open_build(const View& proxy, isakit_text& reason) {
  const isakit_decision decision = decide_once(proxy);
  reason.size = 0;
  if (decision.chosen < 0) {
    isakit_say_refusal(&reason, proxy.set(), proxy.isas(), &decision);
    return nullptr;
  }
  const char* const own_path = proxy.path();
  const char* const file = proxy.file_for(decision.chosen);
  isakit_say_subject(&reason, own_path);
  isakit_say(&reason, ": its build for ");
  isakit_say(&reason, isakit_line_at(proxy.isas(), decision.chosen));
  if (*file == '\0') {
    isakit_say(&reason, " does not exist: the wheel for that ISA had no such file");
    return nullptr;
  }

  const char* const slash = std::strrchr(own_path, '/');
  const std::size_t folder_size = slash != nullptr ? slash - own_path + 1 : 0;
  char path[PATH_MAX + NAME_MAX + 1];
  std::memcpy(path, own_path, folder_size);
  std::memcpy(path + folder_size, file, std::strlen(file) + 1);
  // Python binds a module at once. Other libraries may count on lazy binding.
  void* const build = dlopen(path, is_module(proxy) ? RTLD_NOW : RTLD_LAZY);
  isakit_say(&reason,
             build != nullptr ? " lacks the function that was called" : " cannot be loaded: ");
  if (build == nullptr) isakit_say(&reason, dlerror());
  return build;
}

void* raise_import_error(const View& proxy) {
  isakit_text reason;
  open_build(proxy, reason);
  reason.bytes[reason.size] = '\0';
  PyErr_SetString(PyExc_ImportError, reason.bytes);
  return nullptr;
}

// An initialiser cannot make dlopen() fail. But where Python's main thread is the one loading, as
// through ctypes or cffi during an import, it can be made to raise as soon as that call returns.
void raise_after_dlopen(const View& proxy) {
  if (Py_AddPendingCall == nullptr || PyGILState_Check == nullptr || Py_IsInitialized() == 0 ||
      PyGILState_Check() == 0 || syscall(SYS_gettid) != getpid()) {
    return;
  }
  const auto raise = [](void* header) {
    raise_import_error({*static_cast<const Header*>(header)});
    return -1;
  };
  Py_AddPendingCall(raise, const_cast<Header*>(&proxy.header));
}

std::uintptr_t find(void* build, const Symbol& symbol) {
  const char* const version = symbol.old_version();
  const bool versioned = *version != '\0' && dlvsym != nullptr;
  return reinterpret_cast<std::uintptr_t>(versioned ? dlvsym(build, symbol.name(), version)
                                                    : dlsym(build, symbol.name()));
}

void seal(const void* first, const void* end) {
  const auto start = reinterpret_cast<std::uintptr_t>(first) & -std::uintptr_t(getpagesize());
  mprotect(reinterpret_cast<void*>(start), reinterpret_cast<std::uintptr_t>(end) - start,
           PROT_READ);
}

void bind(const View& proxy) {
  const Header& header = proxy.header;
  auto* const records = proxy.at<Elf64_Sym>(header.symbols);
  auto* const slots = proxy.at<std::uintptr_t>(header.slots);
  // A value of 0 hides a symbol, so that the build does not bind to the proxy in place of itself.
  for (std::size_t at = 0; at < header.symbol_count; ++at) records[at].st_value = 0;
  isakit_text reason;
  void* const build = open_build(proxy, reason);

  Symbol symbol{proxy.at<char>(header.names)};
  for (std::size_t at = 0; at < header.symbol_count; ++at, symbol.advance()) {
    const std::uintptr_t address = build != nullptr ? find(build, symbol) : 0;
    const std::uint64_t failure =
        symbol.kind() == Kind::module ? header.failed_import : header.failed_call;
    slots[at] = address != 0 ? address : proxy.base() + failure;
    // The dynamic linker adds the proxy's base, so later lookups lead straight to the build.
    if (address != 0 || (build == nullptr && symbol.kind() != Kind::data)) {
      records[at].st_value = slots[at] - proxy.base();
    }
  }
  dlerror();  // or the caller would see the symbols that were not found as its own failure
  // musl's malloc uses the spare parts of a library's writable pages.
  if (dlvsym != nullptr) seal(records, slots + header.symbol_count);
  if (build == nullptr && !is_module(proxy)) raise_after_dlopen(proxy);
}

[[noreturn]] void refuse_call(const View& proxy) {
  isakit_text reason;
  open_build(proxy, reason);
  print_line(reason);
  std::fflush(nullptr);
  _exit(decide_once(proxy).chosen < 0 ? ISAKIT_REFUSAL_STATUS : cannot_load);
}

}  // namespace

[[gnu::visibility("default")]] void* enter(const Header& header,
                                           Event event) __asm__(ISAKIT_PROXY_ENTRY);

void* enter(const Header& header, Event event) {
  const View proxy{header};
  if (event == Event::import && PyErr_SetString != nullptr) return raise_import_error(proxy);
  if (event != Event::load) refuse_call(proxy);
  bind(proxy);
  return nullptr;
}

}  // namespace isakit::proxy
