// The members of a static library, as GNU's and LLVM's ar write it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace isakit {

bool is_static_library(std::string_view bytes);

/// The contents of each, in order. A thin library's are read from the files that it names, beside
/// `path`. Throws FormatError on damage.
std::vector<std::string> read_members(std::string_view bytes, const std::filesystem::path& path);

}  // namespace isakit
