#include "isacheck/run/engines/cpuinfo_engine.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstring>
#include <filesystem>

#include "isacheck/run/trace/seccomp.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit::run {
namespace {

#ifdef SYS_open
constexpr long open_without_folder = SYS_open;
#else
constexpr long open_without_folder = -1;
#endif
constexpr long open_with_options = 437;  // openat2, which older headers lack

bool is_cpuinfo(pid_t thread, int folder, const std::string& path) {
  if (!ends_with(path, "cpuinfo")) return false;
  const std::string start = path.front() == '/'  ? "root"
                            : folder == AT_FDCWD ? "cwd"
                                                 : fmt::format("fd/{}", folder);
  std::error_code absent;
  return std::filesystem::equivalent(proc_path(thread, start) + "/" + path,
                                     proc_path(thread, "root/proc/cpuinfo"), absent);
}

}  // namespace

CpuinfoEngine::CpuinfoEngine(const Cpu& cpu) : file_(memfd_create("cpuinfo", MFD_CLOEXEC)) {
  const std::string text = cpuinfo_text(cpu);
  if (write(file_, text.data(), text.size()) != static_cast<ssize_t>(text.size()) ||
      fchmod(file_, S_IRUSR | S_IRGRP | S_IROTH) != 0) {
    throw Error(
        fmt::format("cannot make a file in memory for /proc/cpuinfo: {}.", std::strerror(errno)));
  }
}

CpuinfoEngine::~CpuinfoEngine() { close(file_); }

int CpuinfoEngine::prepare_process() const {
  std::array filter = {load_word(offsetof(seccomp_data, arch)),
                       skip(BPF_JEQ, host_audit_arch, 0, 5),
                       load_word(offsetof(seccomp_data, nr)),
                       skip(BPF_JEQ, SYS_openat, 2, 0),
                       skip(BPF_JEQ, open_with_options, 1, 0),
                       skip(BPF_JEQ, static_cast<std::uint32_t>(open_without_folder), 0, 1),
                       stop_call,
                       allow_call};
  return install_filter(filter.data(), filter.size());
}

void CpuinfoEngine::on_system_call(Tracee& tracee) {
  has_seen_calls_ = true;
  const HostRegisters registers = tracee.registers();
  const SystemCall call = call_in(registers);
  const bool has_folder = call.number == SYS_openat || call.number == open_with_options;
  if (!has_folder && call.number != open_without_folder) return;
  const std::size_t position = has_folder ? 1 : 0;
  std::string path = tracee.read(call.arguments[position], PATH_MAX);
  path.resize(std::strlen(path.c_str()));
  if (!is_cpuinfo(tracee.thread(), has_folder ? static_cast<int>(call.arguments[0]) : AT_FDCWD,
                  path))
    return;

  const std::string stand_in = proc_path(getpid(), fmt::format("fd/{}", file_)) + '\0';
  const std::uint64_t address = tracee.scratch(stand_in.size());
  // The program may have another user's rights by now, or another /proc.
  bool is_shown = tracee.write(address, stand_in);
  if (is_shown) {
    tracee.set_registers(with_argument(registers, position, address));
    is_shown = tracee.finish_system_call() >= 0;
    HostRegisters after = with_argument(tracee.registers(), position, call.arguments[position]);
    if (!is_shown) after = with_result(after, tracee.call(call.number, call.arguments));
    tracee.set_registers(after);
  }
  if (!is_shown) {
    note_gap(fmt::format("{} read this machine's /proc/cpuinfo.",
                         quoted(proc_link(tracee.thread(), "exe"))));
  }
}

}  // namespace isakit::run
