// The check of the packed file, which the kernel has mapped whole.
#pragma once

#include "formats/isakit/packed_layout.hpp"

namespace isakit::launcher {

/// The exit status when no build could be started, as the dynamic linker's.
constexpr int cannot_start = 127;

/// The first byte of the file.
extern "C" const char isapack_file[];  // NOLINT(bugprone-dynamic-static-initializers)

/// Runs once every byte is known to be sound.
[[noreturn]] void launch(std::uintptr_t* stack, const packed::Header& header);

[[noreturn]] void damaged(int signal = 0);

}  // namespace isakit::launcher
