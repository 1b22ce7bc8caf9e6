// What /proc tells of a thread. Once the thread is gone, every answer is empty.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace isakit::run {

/// One bit for each signal, as the kernel lays them out.
using SignalSet = std::uint64_t;

constexpr SignalSet signal_bit(int signal) { return SignalSet{1} << (signal - 1); }

std::string proc_path(pid_t thread, std::string_view entry);
std::string proc_text(pid_t thread, std::string_view entry);
std::string proc_link(pid_t thread, std::string_view entry);

/// The NUL-separated words of "cmdline" or "environ".
std::vector<std::string> proc_words(pid_t thread, std::string_view entry);

/// The sets hold signals below 32 only.
struct ThreadState {
  bool is_held = false;     ///< in a stop for its tracer
  bool is_running = false;  ///< or waiting for a core
  int threads = 0;          ///< of its process
  int core = -1;            ///< on which it last ran
  SignalSet pending = 0, blocked = 0, ignored = 0, caught = 0;
};

ThreadState thread_state(pid_t thread);
pid_t process_of(pid_t thread);
std::vector<pid_t> threads_of(pid_t process);
SignalSet pending_for_process(pid_t process);

struct Mapping {
  std::uint64_t start = 0, end = 0, offset = 0;
  bool writable = false, executable = false;
  std::string path;  ///< or a name such as "[vdso]"; empty for anonymous memory

  bool is_file() const { return !path.empty() && path.front() == '/'; }
};

std::vector<Mapping> mappings_of(pid_t thread);
const Mapping* mapping_at(const std::vector<Mapping>& mappings, std::uint64_t address);

/// A path by which this process can open a mapping's file, even one that is deleted or lies in
/// another mount namespace. Empty if there is none.
std::string path_to_open(pid_t thread, const Mapping& mapping);

}  // namespace isakit::run
