// What the compiler said about each variant, said once.
#pragma once

#include <string>
#include <vector>

namespace isakit {

struct CompilerOutput {
  std::string isa;
  std::string text;
};

/// Each diagnostic once, after a line that names its ISAs if only some variants gave it.
std::string merge_diagnostics(const std::vector<CompilerOutput>& outputs);

}  // namespace isakit
