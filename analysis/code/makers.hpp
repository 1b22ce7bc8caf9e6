#pragma once

#include "analysis/code/image.hpp"

namespace isakit {

/// By the texts that run times leave in a file's constants, which stripping keeps.
Makers find_makers(const Image& image);

/// Whether the file's constants have one of the words.
bool mentions_any(const Image& image, const std::vector<std::string_view>& words);

/// Code that has one of these may choose among builds of a module by the CPU.
inline std::vector<std::string_view> words_of_choosers() {
  return {"avx", "AVX", "SVE", "x86_64_v", "X86_64_V", "x86-64-v"};
}

}  // namespace isakit
