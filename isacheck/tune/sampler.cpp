#include "isacheck/tune/sampler.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "formats/bytes.hpp"
#include "isacheck/run/trace/tracer.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace isakit::tune {
namespace {

using Clock = std::chrono::steady_clock;

double cpu_seconds_of_children() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         1e-6 * static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

int redirect(int stream, const char* path, int flags) {
  const int file = open(path, flags, S_IRUSR | S_IWUSR);
  if (file < 0 || dup2(file, stream) < 0) return errno;
  if (file != stream) close(file);
  return 0;
}

Printed read_printed(const std::string& path) {
  constexpr std::size_t longest = 1 << 20;
  const MappedFile file(path);
  return {std::string(file.bytes().substr(0, longest)), hex_digest(file.bytes())};
}

std::string last_lines(const std::string& path) {
  constexpr std::size_t most_lines = 8, longest = 1000;
  const MappedFile file(path);
  const std::string_view text = trim(file.bytes());
  const std::vector<std::string_view> lines =
      split(text.substr(text.size() - std::min(text.size(), longest)), '\n');
  std::string shown;
  for (std::size_t at = lines.size() - std::min(lines.size(), most_lines); at < lines.size(); ++at)
    shown += "\n  " + printable(lines[at]);
  return text.empty() ? "" : " It said:" + shown;
}

}  // namespace

class Workload::Sampler : public run::Engine, public run::Observer {
 public:
  Sampler(Workload& workload, const std::string& isa)
      : output(workload.folder_.path() / "output"),
        errors(workload.folder_.path() / "errors"),
        workload_(workload),
        isa_(isa) {}

  int prepare_process() const override {
    if (!isa_.empty()) setenv("ISAKIT_MAX_ISA", isa_.c_str(), 1);
    int failure = redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    if (workload_.input_ >= 0) {
      lseek(workload_.input_, workload_.input_start_, SEEK_SET);
      dup2(workload_.input_, STDIN_FILENO);
    }
    constexpr int anew = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND;
    if (failure == 0) failure = redirect(STDOUT_FILENO, output.c_str(), anew);
    return failure != 0 ? failure : redirect(STDERR_FILENO, errors.c_str(), anew);
  }

  void on_new_process(run::Tracee& tracee) override { memories_.erase(tracee.process()); }
  void on_exec(run::Tracee& tracee) override {
    memories_.erase(tracee.process());
    if (first_process_ != 0) return;
    first_process_ = tracee.process();
    start_ = Clock::now();
  }

  void on_process_end(pid_t process) override {
    memories_.erase(process);
    if (process == first_process_ && result.seconds == 0)
      result.seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  }

  bool on_illegal_signal(run::Tracee& /*tracee*/, const siginfo_t& /*info*/) override {
    return false;
  }
  bool on_failure(run::Tracee& /*tracee*/, int /*status*/) override { return false; }

  std::chrono::microseconds tick() const override { return std::chrono::milliseconds(1); }

  // Many threads take turns, which keeps a tick short.
  void on_tick(const std::map<pid_t, pid_t>& processes) override {
    constexpr std::size_t most_looks = 16;
    if (first_process_ == 0) return;
    auto next = processes.upper_bound(last_looked_at_);
    for (std::size_t looks = std::min(processes.size(), most_looks); looks != 0; --looks, ++next) {
      if (next == processes.end()) next = processes.begin();
      last_looked_at_ = next->first;
      if (next->second != 0 && !awaits_call(next->first) &&
          run::thread_state(next->first).is_running)
        ptrace(PTRACE_INTERRUPT, next->first, nullptr, nullptr);
    }
  }

  void on_interrupt(run::Tracee& tracee) override {
    if (!tracee.has_host_registers()) return;
    const run::HostRegisters host = tracee.registers();
    hide_the_stop(tracee, host);
    const run::Registers registers = run::portable(host);
    Memory& memory = memories_[tracee.process()];
    // A library may be unloaded, and another take its place.
    constexpr int samples_between_looks = 200;
    if (area_at(memory, registers.pc) == nullptr || ++memory.age == samples_between_looks)
      memory = memory_of(tracee.thread());
    Area* const area = area_at(memory, registers.pc);
    if (area == nullptr) return;
    const CodeFile* const file = &file_of(tracee, *area);
    Spot spot{file, variant_address(tracee, *area, registers.pc)};
    if (spot.address == 0) spot = find_caller(tracee, memory, registers, spot);
    ++result.samples[spot];
  }

  bool awaits_call(pid_t thread) const override { return short_writes_.count(thread) != 0; }

  void on_awaited_call(run::Tracee& tracee) override {
    const auto first = short_writes_.find(tracee.thread());
    const auto whole = first != short_writes_.end()
                           ? run::after_whole_write(first->second, tracee.registers())
                           : std::nullopt;
    if (!whole) return;
    short_writes_.erase(first);
    tracee.set_registers(*whole);
  }

  const std::string output, errors;
  Run result;

 private:
  struct Area {
    run::Mapping mapping;
    const CodeFile* file = nullptr;
  };
  struct Memory {
    std::vector<Area> areas;  // of code, in order
    int age = 0;
  };

  // A thread that runs may be in a system call, which the stop cuts short. Many programs take that
  // for a failure.
  void hide_the_stop(run::Tracee& tracee, run::HostRegisters registers) {
    if (const auto rest = run::rest_of_short_write(registers)) {
      short_writes_[tracee.thread()] = registers;
      tracee.set_registers(*rest);
    } else if (run::restart_interrupted_call(registers)) {
      tracee.set_registers(registers);
    }
  }

  static Memory memory_of(pid_t thread) {
    Memory memory;
    for (run::Mapping& each : run::mappings_of(thread)) {
      if (each.executable) memory.areas.push_back({std::move(each)});
    }
    return memory;
  }

  static Area* area_at(Memory& memory, std::uint64_t address) {
    const auto next =
        std::partition_point(memory.areas.begin(), memory.areas.end(),
                             [&](const Area& each) { return each.mapping.end <= address; });
    return next != memory.areas.end() && next->mapping.start <= address ? &*next : nullptr;
  }

  const CodeFile& file_of(const run::Tracee& tracee, Area& area) {
    if (area.file != nullptr) return *area.file;
    const std::string path = area.mapping.path.empty() ? "[generated code]" : area.mapping.path;
    const bool is_new = workload_.files_.count(path) == 0 && area.mapping.is_file();
    area.file =
        &workload_.files_
             .try_emplace(path, path, is_new ? path_to_open(tracee.thread(), area.mapping) : "")
             .first->second;
    return *area.file;
  }

  // 0 outside the variants.
  std::uint64_t variant_address(const run::Tracee& tracee, Area& area, std::uint64_t address) {
    const CodeFile& file = file_of(tracee, area);
    if (!file.is_fat()) return 0;
    address = file.address_of(address - area.mapping.start + area.mapping.offset);
    return file.variant_at(address) ? address : 0;
  }

  // The baseline calls libm or libgcc for what a higher ISA does in one instruction, such as
  // floor() or a count of bits. So such time is the caller's, which is known by a return address
  // close by.
  Spot find_caller(run::Tracee& tracee, Memory& memory, const run::Registers& registers,
                   Spot spot) {
    constexpr std::size_t deepest = 512;
    std::vector<std::uint64_t> words = registers.general;  // one may be the link register
    const std::string stack = tracee.read(registers.stack_pointer(), deepest);
    for (std::size_t at = 0; at + sizeof(std::uint64_t) <= stack.size();
         at += sizeof(std::uint64_t))
      words.push_back(load<std::uint64_t>(stack, at));
    for (const std::uint64_t word : words) {
      Area* const area = area_at(memory, word);
      const std::uint64_t address = area != nullptr ? variant_address(tracee, *area, word) : 0;
      if (address != 0 && area->file->follows_a_call(address))
        return {area->file, address - 1, spot.file};
    }
    return spot;
  }

  Workload& workload_;
  const std::string& isa_;
  std::map<pid_t, Memory> memories_;
  std::map<pid_t, run::HostRegisters> short_writes_;  // whose rest is being written
  pid_t first_process_ = 0, last_looked_at_ = 0;
  Clock::time_point start_;
};

Workload::Workload(Words command) : command_(std::move(command)), folder_("isacheck-") {
  struct stat input{};
  if (fstat(STDIN_FILENO, &input) != 0) return;
  has_piped_input_ = S_ISFIFO(input.st_mode);
  if (!S_ISREG(input.st_mode)) return;
  input_ = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  input_start_ = lseek(input_, 0, SEEK_CUR);
}

Workload::~Workload() {
  if (input_ >= 0) close(input_);
}

std::string Workload::remark_on_input() const {
  return has_piped_input_ ? " A pipe cannot be read again for each run, so it got no input: if it "
                            "needs some, redirect it from a file."
                          : "";
}

Run Workload::run(const std::string& isa) {
  Sampler sampler(*this, isa);
  const double cpu_before = cpu_seconds_of_children();
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, nullptr, &blocked);
  const run::Ending ending = run::trace(command_, sampler, sampler, true);
  sigprocmask(SIG_SETMASK, &blocked, nullptr);
  if (ending.was_told_to_end) throw Error("it was interrupted.");
  if (ending.status != 0) {
    const std::string how = WIFSIGNALED(ending.status)
                                ? fmt::format("died of signal {} ({})", WTERMSIG(ending.status),
                                              strsignal(WTERMSIG(ending.status)))
                                : fmt::format("failed with status {}", WEXITSTATUS(ending.status));
    throw Error(fmt::format("the workload {} {}{}. Give one that succeeds each time{}.{}{}",
                            quoted(command_.front()), how, isa.empty() ? "" : " at " + isa,
                            isa.empty() ? "" : ", and try it with ISAKIT_MAX_ISA=" + isa,
                            remark_on_input(), last_lines(sampler.errors)));
  }
  sampler.result.cpu_seconds = cpu_seconds_of_children() - cpu_before;
  sampler.result.printed = read_printed(sampler.output);
  return std::move(sampler.result);
}

}  // namespace isakit::tune
