#include <fcntl.h>
#include <poll.h>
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

[[noreturn]] void cannot_run(const Words& command, int failure) {
  throw Error("cannot run " + quoted(command.front()) + ": " + std::strerror(failure) +
              ". Install it, or give its full path.");
}

// Both of its outputs go to `output`, unless that is -1.
pid_t spawn(const Words& command, const std::filesystem::path& input, int output,
            const Words& environment = {}) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (output != -1) posix_spawn_file_actions_adddup2(&actions, output, stream);
  }
  if (!input.empty())
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input.c_str(), O_RDONLY, 0);
  pid_t child = 0;
  const int failure = posix_spawnp(
      &child, command.front().c_str(), &actions, nullptr, argument_vector(command).data(),
      environment.empty() ? environ : argument_vector(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) cannot_run(command, failure);
  return child;
}

int wait_for(pid_t child) {
  running_child = child;
  if (pending_signal != 0) kill(child, pending_signal);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  running_child = 0;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

Outcome capture(const Words& command, const std::filesystem::path& input, Words environment) {
  Children child(std::move(environment));
  child.start(0, command, input);
  for (;;) {
    if (auto ended = child.next()) return std::move(ended->second);
  }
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

Children::~Children() {
  for (const Running& each : running_) {
    kill(each.process, pending_signal != 0 ? pending_signal : SIGTERM);
    close(each.pipe);
  }
  for (const Running& each : running_) wait_for(each.process);
}

void Children::start(std::size_t id, const Words& command, const std::filesystem::path& input) {
  throw_if_interrupted();
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) cannot_run(command, errno);
  try {
    running_.push_back({id,
                        spawn(command, input.empty() ? null_device : input, ends[1], environment_),
                        ends[0],
                        {}});
  } catch (const Error&) {
    close(ends[0]);
    close(ends[1]);
    throw;
  }
  close(ends[1]);
}

std::optional<std::pair<std::size_t, Outcome>> Children::next() {
  constexpr int milliseconds = 25;
  std::vector<pollfd> pipes;
  pipes.reserve(running_.size());
  for (const Running& each : running_) pipes.push_back({each.pipe, POLLIN, 0});
  poll(pipes.data(), pipes.size(), milliseconds);
  throw_if_interrupted();
  for (std::size_t at = 0; at < pipes.size(); ++at) {
    if (pipes[at].revents == 0) continue;
    std::array<char, 16384> block;
    const ssize_t count = read(pipes[at].fd, block.data(), block.size());
    if (count > 0)
      running_[at].outcome.output.append(block.data(), static_cast<std::size_t>(count));
    if (count > 0 || (count < 0 && errno == EINTR)) continue;
    Running ended = std::move(running_[at]);
    running_.erase(running_.begin() + static_cast<std::ptrdiff_t>(at));
    close(ended.pipe);
    ended.outcome.status = wait_for(ended.process);
    throw_if_interrupted();
    return std::pair(ended.id, std::move(ended.outcome));
  }
  return std::nullopt;
}

Outcome run_captured(const Words& command, const std::filesystem::path& input) {
  return capture(command, input, {});
}

std::string output_of(const Words& command) {
  try {
    return capture(command, {}, {"LC_ALL=C"}).output;
  } catch (const Error&) {
    return "";
  }
}

int run_attached(const Words& command, const std::filesystem::path& input) {
  throw_if_interrupted();
  const int status = wait_for(spawn(command, input, -1));
  throw_if_interrupted();
  return status;
}

std::filesystem::path own_program() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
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
  return {arguments, arguments + count};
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

std::filesystem::path parent_program() {
  std::error_code unknown;
  return std::filesystem::read_symlink("/proc/" + std::to_string(getppid()) + "/exe", unknown);
}

}  // namespace isakit
