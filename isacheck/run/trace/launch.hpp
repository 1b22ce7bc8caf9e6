#pragma once

#include "isacheck/run/trace/engine.hpp"
#include "isacheck/run/trace/relay.hpp"
#include "support/error.hpp"

namespace isakit::run {

/// The program could not be executed.
class LaunchError : public Error {
 public:
  LaunchError(const std::string& program, int reason);

  /// As shells have it: 127 for a missing program, else 126.
  int status() const { return status_; }

 private:
  int status_;
};

/// The file that execvp() would run. Throws LaunchError.
std::string program_file(const std::string& name);

/// A new process under ptrace, on its way to exec.
class Launch {
 public:
  /// Throws Error where ptrace is refused.
  Launch(const std::vector<std::string>& command, const Engine& engine, const Relay& relay);
  ~Launch();
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  pid_t process() const { return process_; }

  /// Once the process has ended: throws if it never got to run the program.
  void check() const;

 private:
  std::string program_;
  pid_t process_ = 0;
  int channel_ = -1;
};

}  // namespace isakit::run
