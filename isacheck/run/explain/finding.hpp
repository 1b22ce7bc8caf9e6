// An illegal instruction: where it lies, how the program got there, and why it is illegal.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isacheck/cpu/cpu.hpp"
#include "isacheck/run/explain/owner.hpp"

namespace isakit::run {

struct Frame {
  std::string file;           ///< empty for generated code
  std::uint64_t address = 0;  ///< as the file has it, which is what objdump shows
  std::string function;       ///< demangled; empty without a symbol
  std::string source;         ///< "file:line", given debug information
};

enum class Fault : std::uint8_t {
  missing,        ///< the CPU lacks a feature
  disabled,       ///< the OS has not enabled a feature
  not_provided,   ///< the CPU has the feature, but the engine does not
  not_requested,  ///< AMX, without asking Linux first
  trap,           ///< put there on purpose
  unknown,        ///< no instruction that isacheck knows, or not valid there
  sent,           ///< SIGILL came from kill() or raise()
};

struct Diagnosis {
  Fault fault = Fault::sent;
  FeatureSet features = {};  ///< that are to blame
  bool is_silent = false;    ///< a real CPU goes on, with a wrong result
};

/// Why the instruction at the start of `code` is illegal on `cpu`, given the features that the
/// engine has provided. Nothing if no reason shows.
std::optional<Diagnosis> diagnose(Arch arch, std::string_view code, const CpuFeatures& cpu,
                                  FeatureSet provided);

/// Those of `environment`, as NAME=value, that force the library `file` to one CPU's code.
std::vector<std::string> overrides_for(const std::string& file,
                                       const std::vector<std::string>& environment);

struct Finding : Diagnosis {
  Arch arch{};
  int process = 0;
  std::string program;
  std::string instruction;
  std::vector<Frame> backtrace;  ///< from the instruction outwards; empty if that was not found
  std::optional<Owner> owner;
  std::vector<std::string> overrides;  ///< variables that make its library skip the CPU test
  bool was_handled = false;            ///< the program's own handler ran, and ended it
};

}  // namespace isakit::run
