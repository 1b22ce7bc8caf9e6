// Other programs that isacheck asks questions of.
#pragma once

#include <string>
#include <vector>

namespace isakit::run {

/// For exec: pointers into `words`, and a null one.
std::vector<char*> argument_vector(const std::vector<std::string>& words);

/// What a command prints on both of its streams; empty if it cannot be run.
std::string output_of(const std::vector<std::string>& command);

}  // namespace isakit::run
