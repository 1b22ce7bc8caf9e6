// The command line of link.exe and lld-link.
#pragma once

#include <filesystem>

#include "support/words.hpp"

namespace isakit {

/// What such a command writes, also behind CMake's wrapper. Empty for any other command.
std::filesystem::path output_of_microsoft_link(const Words& command);

}  // namespace isakit
