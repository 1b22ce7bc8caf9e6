#include "dispatch/compilers/modules.hpp"

#include <algorithm>
#include <filesystem>

#include "dispatch/compilers/flags.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// `export module name;` or `module name:partition;`, which no macro may produce.
bool declares_interface(std::string_view line) {
  std::string packed;
  for (const char letter : line.substr(0, line.find(';'))) {
    if (letter != ' ' && letter != '\t') packed += letter;
  }
  return starts_with(packed, "exportmodule") ||
         (starts_with(trim(line), "module ") && contains(packed, ":") && !contains(packed, "::"));
}

}  // namespace

bool is_module_interface(const Argument& source, const std::vector<Words>& options) {
  const auto file = std::filesystem::u8path(source.text());
  if (source.language == "c++-module") return true;
  for (const char* extension : {".cppm", ".ccm", ".cxxm", ".c++m"}) {
    if (file.extension() == extension) return true;
  }
  // To GCC, any C++ source may be one.
  std::error_code ignored;
  if (!has_option(options, "-fmodules") || !std::filesystem::is_regular_file(file, ignored)) {
    return false;
  }
  const std::string text = read_file(file);
  const std::vector<std::string_view> lines = split(text, '\n');
  return std::any_of(lines.begin(), lines.end(), declares_interface);
}

}  // namespace isakit
