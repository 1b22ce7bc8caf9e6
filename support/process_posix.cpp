#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "support/error.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

volatile std::sig_atomic_t pending_signal = 0;
volatile std::sig_atomic_t running_child = 0;

extern "C" void note_signal(int signal) {
  pending_signal = signal;
  if (running_child != 0) kill(running_child, signal);
}

extern "C" void let_the_write_fail(int /*signal*/) {}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() { close(number_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

 private:
  int number_;
};

// Returns 0, or the reason for failing.
int spawn(const Words& command, const posix_spawn_file_actions_t* actions, char** environment) {
  pid_t child = 0;
  const int failure = posix_spawnp(&child, command.front().c_str(), actions, nullptr,
                                   argument_vector(command).data(), environment);
  if (failure != 0) return failure;
  running_child = child;
  if (pending_signal != 0) kill(child, pending_signal);
  return 0;
}

void check_started(const Words& command, int failure) {
  if (failure == 0) return;
  throw Error("cannot run " + quoted(command.front()) + ": " + std::strerror(failure) +
              ". Install it, or give its full path.");
}

int wait_for_child() {
  int status = 0;
  while (waitpid(running_child, &status, 0) < 0 && errno == EINTR) {
  }
  running_child = 0;
  throw_if_interrupted();
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

Outcome capture(const Words& command, const std::filesystem::path& input, char** environment) {
  throw_if_interrupted();
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) check_started(command, errno);
  Outcome outcome;
  {
    const Descriptor reading_end(ends[0]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO,
                                     input.empty() ? null_device : input.c_str(), O_RDONLY, 0);
    const int failure = spawn(command, &actions, environment);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    check_started(command, failure);

    std::array<char, 16384> block;
    while (pending_signal == 0) {
      const ssize_t count = read(ends[0], block.data(), block.size());
      if (count > 0) outcome.output.append(block.data(), static_cast<std::size_t>(count));
      if (count == 0 || (count < 0 && errno != EINTR)) break;
    }
  }
  outcome.status = wait_for_child();
  return outcome;
}

}  // namespace

const char* const null_device = "/dev/null";

std::vector<char*> argument_vector(const Words& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

Outcome run_captured(const Words& command, const std::filesystem::path& input) {
  return capture(command, input, environ);
}

std::string output_of(const Words& command) {
  try {
    return capture(command, {}, argument_vector({"LC_ALL=C"}).data()).output;
  } catch (const Error&) {
    return "";
  }
}

int run_attached(const Words& command) {
  throw_if_interrupted();
  check_started(command, spawn(command, nullptr, environ));
  return wait_for_child();
}

std::optional<std::filesystem::path> find_program(const std::string& name, int& reason) {
  const bool is_path = contains(name, "/");
  const char* const folders = is_path ? "" : std::getenv("PATH");
  reason = ENOENT;
  for (const std::string_view folder : split(folders != nullptr ? folders : "/bin:/usr/bin", ':')) {
    std::filesystem::path file = std::filesystem::path(folder) / name;
    std::error_code absent;
    const bool is_regular = std::filesystem::is_regular_file(file, absent);
    if (is_regular && access(file.c_str(), X_OK) == 0) return file;
    if (is_regular || (is_path && !absent)) reason = EACCES;
  }
  return std::nullopt;
}

std::optional<std::filesystem::path> find_program(const std::string& name) {
  int reason = 0;
  return find_program(name, reason);
}

std::filesystem::path path_in_variable(const std::string& name) {
  const char* const value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

std::string as_utf8(std::string text) { return text; }

void set_variable(const std::string& name, const std::string& value) {
  setenv(name.c_str(), value.c_str(), 1);
}

Words start_process(int count, char** arguments) {
  const auto handle = [](int signal, void (*handler)(int)) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) return;
    action = {};
    action.sa_handler = handler;
    sigaction(signal, &action, nullptr);
  };
  for (const int signal : {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM}) handle(signal, note_signal);
  handle(SIGXFSZ, let_the_write_fail);
  std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, the compiler's status is lost
  return {arguments + 1, arguments + count};
}

void throw_if_interrupted() {
  if (pending_signal != 0) throw Interrupted{pending_signal};
}

void end_by(Interrupted interruption) {
  std::signal(interruption.signal, SIG_DFL);
  std::raise(interruption.signal);
  std::_Exit(128 + interruption.signal);
}

bool is_terminal(Stream stream) { return isatty(static_cast<int>(stream)) != 0; }

}  // namespace isakit
