#pragma once

#include <string>
#include <variant>
#include <vector>

#include "isapack/exe.hpp"
#include "isapack/inputs.hpp"

namespace isakit {

constexpr int exit_refused = 1, exit_wrong_call = 2;

struct PackCommand {
  std::string output;
  std::vector<Input> inputs;
  bool strict = false;
  bool audit = true;
  bool quiet = false;
};

/// `isapack exe`
struct ExeCommand : PackCommand {
  ExeOptions options;
};

/// `isapack wheel`
struct WheelCommand : PackCommand {
  std::vector<std::string> from_baseline;
};

/// `isapack extract`
struct ExtractCommand {
  std::string file, folder;
};

/// `--help` or `--version`
struct PrintCommand {
  std::string text;
};

using Command = std::variant<ExeCommand, WheelCommand, ExtractCommand, PrintCommand>;

/// Throws Error for a wrong call.
Command parse_command_line(const std::vector<std::string>& arguments);

}  // namespace isakit
