#include "dispatch/compilers/job_slots.hpp"

#ifdef __linux__
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "dispatch/compilers/dump_text.hpp"
#include "support/process.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t no_limit = ~std::size_t{0};

// Empty if it cannot be read: a process can end at any time.
std::string system_file(const std::string& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\4');
  return text;
}

std::size_t number_in(std::string_view text) {
  return static_cast<std::size_t>(std::max(take_number(text), 0));
}

// This process, its parent and so on, as folders of /proc.
Words ancestors() {
  Words folders;
  for (auto id = static_cast<std::size_t>(getpid()); id != 0;) {
    folders.push_back("/proc/" + std::to_string(id));
    id = number_in(between(system_file(folders.back() + "/status"), "\nPPid:\t", "\n"));
  }
  return folders;
}

// Before 4.4, make closes its pipe for a rule without '+', and the numbers may then stand for other
// files. The pipe is opened anew in any case, so that not waiting for it changes nothing for
// others.
int open_jobserver(std::string_view address) {
  constexpr int flags = O_RDWR | O_NONBLOCK | O_CLOEXEC;
  if (starts_with(address, "fifo:")) return open(std::string(address.substr(5)).c_str(), flags);
  const std::vector<std::string_view> ends = split(address, ',');
  for (const std::string& process : ancestors()) {
    std::error_code ignored;
    const std::string reading = process + "/fd/" + std::string(ends.front());
    const fs::path pipe = fs::read_symlink(reading, ignored);
    if (ends.size() == 2 && starts_with(pipe.native(), "pipe:") &&
        pipe == fs::read_symlink(process + "/fd/" + std::string(ends.back()), ignored)) {
      return open(reading.c_str(), flags);
    }
  }
  return -1;
}

// Ninja may have no jobserver. Its jobs then share what is left of its -j.
std::size_t share_of_ninja() {
  for (const std::string& process : ancestors()) {
    if (!starts_with(system_file(process + "/comm"), "ninja")) continue;
    std::string line = system_file(process + "/cmdline");
    std::replace(line.begin(), line.end(), '\0', ' ');
    const std::size_t option = line.rfind(" -j");
    const std::size_t jobs =
        option == nowhere ? 0 : number_in(trim(std::string_view(line).substr(option + 3)));
    const std::string children =
        system_file(process + "/task/" + fs::path(process).filename().native() + "/children");
    return jobs == 0 ? no_limit : jobs / split(trim(children), ' ').size();
  }
  return no_limit;
}

std::size_t usable_cores() {
  cpu_set_t cores;
  std::size_t count = sched_getaffinity(0, sizeof cores, &cores) == 0
                          ? static_cast<std::size_t>(CPU_COUNT(&cores))
                          : 1;
  const std::string quota = system_file("/sys/fs/cgroup/cpu.max");
  const std::size_t time = number_in(quota), period = number_in(between(quota, " ", "\n"));
  if (time != 0 && period != 0) count = std::min(count, (time + period - 1) / period);
  return count;
}

// The count of tasks that can run includes this one, which is about to wait.
bool has_idle_core() {
  const std::string load = system_file("/proc/loadavg");
  const std::vector<std::string_view> fields = split(load, ' ');
  return fields.size() > 3 &&
         number_in(fields[3]) <= static_cast<std::size_t>(sysconf(_SC_NPROCESSORS_ONLN));
}

}  // namespace

JobSlots::JobSlots(std::size_t limit) : limit_(limit == 0 ? no_limit : limit) {
  const std::string flags =
      path_in_variable("MAKEFLAGS").native() + " " + path_in_variable("CARGO_MAKEFLAGS").native();
  std::string_view address;
  bool is_unlimited = path_in_variable("MAKELEVEL").empty();
  for (const std::string_view word : split(flags, ' ')) {
    if (starts_with(word, "--jobserver-auth=") || starts_with(word, "--jobserver-fds="))
      address = word.substr(word.find('=') + 1);
    is_unlimited |= word == "-j";
  }
  if (!address.empty()) jobserver_ = open_jobserver(address);
  if (jobserver_ == -1 && (!address.empty() || !is_unlimited)) limit_ = 1;
}

JobSlots::~JobSlots() {
  keep_for(0);
  if (jobserver_ != -1) close(jobserver_);
}

bool JobSlots::try_take(std::size_t running) {
  if (running >= limit_) return false;
  if (jobserver_ == -1)
    return running < usable_cores() && has_idle_core() && running < share_of_ninja();
  char token = 0;
  if (read(jobserver_, &token, 1) != 1) return false;
  tokens_ += token;
  return true;
}

void JobSlots::keep_for(std::size_t running) {
  while (!tokens_.empty() && tokens_.size() >= running &&
         write(jobserver_, &tokens_.back(), 1) == 1)
    tokens_.pop_back();
}

}  // namespace isakit

#else

namespace isakit {

JobSlots::JobSlots(std::size_t limit) : limit_(limit) {}
JobSlots::~JobSlots() = default;
bool JobSlots::try_take(std::size_t /*running*/) { return false; }
void JobSlots::keep_for(std::size_t /*running*/) {}

}  // namespace isakit

#endif

namespace isakit {

void run_side_by_side(std::size_t count, std::size_t limit, const std::filesystem::path& input,
                      const std::function<Words(std::size_t)>& command_at,
                      const std::function<bool(std::size_t, Outcome)>& finish) {
  JobSlots slots(limit);
  Children children;
  for (std::size_t next = 0; next < count || children.count() != 0;) {
    if (next < count && (children.count() == 0 || slots.try_take(children.count()))) {
      children.start(next, command_at(next), input);
      ++next;
    } else if (auto ended = children.next()) {
      slots.keep_for(children.count());
      if (!finish(ended->first, std::move(ended->second))) next = count;
    }
  }
}

}  // namespace isakit
