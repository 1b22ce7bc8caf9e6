#include "isacheck/run/engines/qemu_engine.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <set>

#include "formats/bytes.hpp"
#include "isacheck/run/engines/cpuinfo_engine.hpp"
#include "isacheck/run/trace/launch.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace isakit::run {
namespace {

/// Lays out text and lists of pointers for a system call, to be written at `address`.
class CallMemory {
 public:
  explicit CallMemory(std::uint64_t address) : address_(address) {}

  std::uint64_t add(const std::string& text) {
    const std::uint64_t start = address_ + bytes_.size();
    bytes_.append(text).resize(align_up(bytes_.size() + 1, sizeof(std::uint64_t)));
    return start;
  }

  std::uint64_t add(const std::vector<std::string>& words) {
    std::string pointers;
    for (const std::string& word : words) append(pointers, add(word));
    return add(pointers);  // whose padding is the null pointer
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::uint64_t address_;
  std::string bytes_;
};

class QemuEngine : public CpuinfoEngine {
 public:
  QemuEngine(const Cpu& cpu, QemuModel model)
      : CpuinfoEngine(cpu), arch_(cpu.features.arch), model_(std::move(model)) {}

  // This is the engine for machines that refuse seccomp, so it goes on without.
  int prepare_process() const override {
    CpuinfoEngine::prepare_process();
    return 0;
  }

  std::vector<std::string> first_command(const std::vector<std::string>& program) override {
    if (arch_ == host_arch) return program;
    const std::string libraries = architecture(arch_).cross_root();
    std::vector<std::string> options;
    if (std::getenv("QEMU_LD_PREFIX") == nullptr && access(libraries.c_str(), F_OK) == 0) {
      options = {"-L", libraries};
    }
    return command(options, program_file(program.front()), program);
  }

  void on_exec(Tracee& tracee) override {
    const std::string program = proc_link(tracee.thread(), "exe");
    if (entering_.erase(tracee.process()) != 0 || (arch_ != host_arch && !has_started_)) {
      has_started_ = true;
    } else if (arch_ != host_arch || !tracee.has_host_registers() || emulates(tracee)) {
      note_gap(fmt::format("{} is not a program that this qemu can run, and ran as it is.",
                           quoted(program)));
    } else {
      tracee.finish_system_call();
      enter_emulator(tracee, program);
    }
  }

  void on_process_end(pid_t process) override {
    entering_.erase(process);
    // qemu itself opens files, so a filter would have stopped it.
    if (has_started_ && !has_seen_calls())
      note_gap("Seccomp was refused, so /proc/cpuinfo showed this machine.");
  }

  bool emulates(const Tracee& tracee) const override {
    std::error_code gone;
    return std::filesystem::equivalent(proc_path(tracee.thread(), "exe"), model_.emulator, gone);
  }

  std::optional<Registers> program_registers(Tracee& tracee) const override {
    return emulates(tracee) ? emulated_registers(tracee, arch_) : Engine::program_registers(tracee);
  }

 private:
  std::vector<std::string> command(const std::vector<std::string>& options, const std::string& file,
                                   const std::vector<std::string>& arguments) const {
    std::vector<std::string> words = {model_.emulator, "-cpu", model_.option};
    words.insert(words.end(), options.begin(), options.end());
    words.insert(words.end(), {"-0", arguments.empty() ? "" : arguments.front(), "--", file});
    if (!arguments.empty()) words.insert(words.end(), arguments.begin() + 1, arguments.end());
    return words;
  }

  /// A file without a name, such as a memfd, is reached through a descriptor that stays open.
  static std::string reachable_path(Tracee& tracee, const std::string& program) {
    if (!ends_with(program, " (deleted)")) return program;
    const std::string self("/proc/self/exe\0", 15);
    const std::uint64_t address = tracee.scratch(self.size());
    tracee.write(address, self);
    return fmt::format("/proc/self/fd/{}",
                       tracee.call(SYS_openat, {static_cast<std::uint64_t>(AT_FDCWD), address}));
  }

  void enter_emulator(Tracee& tracee, const std::string& program) {
    std::vector<std::string> options, environment;
    for (const std::string& variable : proc_words(tracee.thread(), "environ")) {
      // What steers the program's dynamic loader must not steer qemu's. -E splits at commas.
      if (starts_with(variable, "LD_") && !contains(variable, ",")) {
        options.insert(options.end(), {"-E", variable});
      } else {
        environment.push_back(variable);
      }
    }
    const std::vector<std::string> arguments =
        command(options, reachable_path(tracee, program), proc_words(tracee.thread(), "cmdline"));
    const auto lay_out = [&](CallMemory& memory) {
      return SystemCallArguments{memory.add(model_.emulator), memory.add(arguments),
                                 memory.add(environment)};
    };
    CallMemory trial(0);
    lay_out(trial);
    std::int64_t result = tracee.call(SYS_mmap, {0, trial.bytes().size(), PROT_READ | PROT_WRITE,
                                                 MAP_PRIVATE | MAP_ANONYMOUS, ~std::uint64_t{0}});
    if (result > 0) {
      CallMemory memory(result);
      const SystemCallArguments call = lay_out(memory);
      if (!tracee.write(result, memory.bytes())) tracee.fail_for_lack_of_access();
      entering_.insert(tracee.process());
      result = tracee.call(SYS_execve, call);
    }
    throw Error(fmt::format("cannot start {} for {}: {}.", quoted(model_.emulator), quoted(program),
                            std::strerror(static_cast<int>(-result))));
  }

  Arch arch_;
  QemuModel model_;
  bool has_started_ = false;
  std::set<pid_t> entering_;
};

}  // namespace

std::string emulator_name(Arch arch) {
  return fmt::format("qemu-{}", architecture(arch).identifier);
}

std::optional<QemuModel> find_qemu_model(const Cpu& cpu) {
  for (const char* const suffix : {"", "-static"}) {
    if (const auto emulator = find_program(emulator_name(cpu.features.arch) + suffix)) {
      return target_of(cpu.features.arch).qemu_model(std::filesystem::absolute(*emulator), cpu);
    }
  }
  return std::nullopt;
}

std::unique_ptr<Engine> make_qemu_engine(const Cpu& cpu, const QemuModel& model) {
  return std::make_unique<QemuEngine>(cpu, model);
}

}  // namespace isakit::run
