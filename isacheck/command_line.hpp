#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace isakit {

constexpr int exit_wrong_call = 2;

/// `isacheck [PATH...]`
struct CheckCommand {
  std::optional<std::string> cpu;
  bool json = false;
  bool strict = false;
  bool matrix = false;
  std::optional<std::string> accept, os;
  std::vector<std::string> paths;
};

/// `isacheck run`
struct RunCommand {
  std::optional<std::string> cpu;
  std::string engine = "auto";
  std::optional<std::string> json_file;
  bool keep_going = false;
  bool quiet = false;
  std::vector<std::string> program;
};

/// `isacheck tune`
struct TuneCommand {
  std::optional<std::string> plan;
  std::optional<int> rounds;
  bool json = false;
  std::vector<std::string> program;
};

/// `--help`, `--version` or `--list-cpus`
struct PrintCommand {
  std::string text;
};

using Command = std::variant<CheckCommand, RunCommand, TuneCommand, PrintCommand>;

/// Throws Error for a wrong call.
Command parse_command_line(const std::vector<std::string>& arguments);

}  // namespace isakit
