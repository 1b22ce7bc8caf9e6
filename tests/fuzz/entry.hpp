// libFuzzer's entry point, for a file that defines isakit::try_input().
#pragma once

#include <cstddef>
#include <string_view>

#include "support/error.hpp"

namespace isakit {
void try_input(std::string_view bytes);
}

// NOLINTNEXTLINE(misc-definitions-in-headers, readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    isakit::try_input({data, size});
  } catch (const isakit::Error&) {
    return 0;  // a refusal with a message is the right answer to bad input
  }
  return 0;
}
