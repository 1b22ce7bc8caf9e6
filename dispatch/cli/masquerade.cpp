#include "dispatch/cli/masquerade.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/glob.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

bool is_isacc(const std::string& program) {
  std::error_code ignored;
  return fs::equivalent(find_program(program).value_or(fs::path()), own_program(), ignored);
}

}  // namespace

bool is_named_as_compiler(const std::string& program) {
  const std::string name = fs::u8path(program).filename().u8string();
  return !contains(name, "isacc") &&
         matches_any({"*cc*", "*++*", "*clang*", "*fortran*", "[cf][0-9][0-9]"}, name);
}

std::string real_compiler(const std::string& program) {
  std::string name = fs::u8path(program).filename().u8string();
  if (!is_named_as_compiler(program)) return program;
  const bool leads_here = is_isacc(program);
  const char separator = fs::path::preferred_separator == '/' ? ':' : ';';
  const std::string path = path_in_variable("PATH").u8string();
  const std::vector<std::string_view> listed = split(path, separator);
  Words folders(listed.begin(), listed.end());
  const auto links =
      std::stable_partition(folders.begin(), folders.end(), [&](const std::string& folder) {
        return !is_isacc((fs::u8path(folder.empty() ? "." : folder) / fs::u8path(name)).u8string());
      });
  if (links != folders.end()) set_variable("PATH", join(folders, std::string(1, separator)));
  if (!leads_here) return program;
  if (is_isacc(name) || !find_program(name)) {
    throw Error("it was called as " + quoted(name) + ", and PATH has no other " + printable(name) +
                ". Install that compiler, or put its folder on PATH.");
  }
  return name;
}

}  // namespace isakit
