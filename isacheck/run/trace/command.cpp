#include "isacheck/run/trace/command.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

namespace isakit::run {

std::vector<char*> argument_vector(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::string output_of(const std::vector<std::string>& command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return "";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
  }
  // No locale, since the output is parsed, and nothing that was meant for the program.
  const std::vector<std::string> environment = {"LC_ALL=C"};
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, command.front().c_str(), &actions, nullptr,
                   argument_vector(command).data(), argument_vector(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string output;
  std::array<char, 4096> block{};
  for (ssize_t count = 0; (count = read(ends[0], block.data(), block.size())) > 0;) {
    output.append(block.data(), count);
  }
  close(ends[0]);
  if (failure == 0) waitpid(child, nullptr, 0);
  return output;
}

}  // namespace isakit::run
